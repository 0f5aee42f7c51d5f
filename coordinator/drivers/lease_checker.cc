#include "coordinator/drivers/lease_checker.h"

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/rundir/fence.h"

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
  const absl::StatusOr<Fence::Reading> reading =
      Fence(check.run_dir, check.key).Probe(check.revoke, check.files);
  if (reading.ok()) {
    answer.content = reading->life;
    answer.revoked = reading->revoked;
    answer.exit_record = reading->exit_record;
  } else {
    answer.trouble = ValidUtf8(reading.status().message());
  }
  engine_.Post(std::move(answer));
}

}  // namespace seedbed
