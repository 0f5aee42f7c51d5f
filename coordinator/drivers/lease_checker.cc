#include "coordinator/drivers/lease_checker.h"

#include "absl/strings/str_cat.h"
#include "common/rundir/fence.h"
#include "common/rundir/run_files.h"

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
  const Fence fence(check.run_dir, check.key);
  answer.revoked = check.revoke && fence.Revoke().ok();
  const absl::StatusOr<std::string> lease = fence.ReadLease();
  // A file system that fails says nothing about the keeper.
  if (!lease.ok()) return;
  answer.content = *lease;
  answer.exit_record = RunFiles(check.run_dir).ReadExitRecord(check.key);
  engine_.Post(std::move(answer));
}

}  // namespace seedbed
