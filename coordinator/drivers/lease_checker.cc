#include "coordinator/drivers/lease_checker.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/salvage.h"

namespace seedbed {

void LeaseChecker::Observe(const core::Effects& effects) {
  // A check that a later one displaces is asked for again; this bounds the threads a run takes.
  constexpr int kThreadsPerRun = 16;
  std::map<std::string, std::vector<core::LeaseCheck>> groups;
  for (const core::LeaseCheck& check : effects.lease_checks) {
    groups[absl::StrCat(check.key.run_id(), check.key.task() % kThreadsPerRun)].push_back(check);
  }
  for (auto& [name, group] : groups) {
    executor_.Schedule(name, 0, [this, checks = std::move(group)] {
      for (const core::LeaseCheck& check : checks) Check(check);
    });
  }
}

void LeaseChecker::Check(const core::LeaseCheck& check) {
  core::LeaseChecked answer{.key = check.key};
  if (check.revoke) {
    const absl::Status made =
        OpenFile(RevocationPath(check.run_dir, check.key), O_WRONLY | O_CREAT).status();
    // Where the directory has been deleted there is nothing left to protect.
    answer.revoked = made.ok() || absl::IsNotFound(made);
  }
  const absl::StatusOr<std::string> lease = ReadFile(LeasePath(check.run_dir, check.key), 4096);
  // A file system that fails says nothing about the keeper.
  if (!lease.ok() && !absl::IsNotFound(lease.status())) return;
  answer.content = lease.value_or("");
  answer.exit_record = ReadExitRecord(check.run_dir, check.key);
  engine_.Post(std::move(answer));
}

}  // namespace seedbed
