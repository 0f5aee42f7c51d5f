#include "worker/keeper/exit_records.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"

namespace seedbed {

void ExitRecords::Add(std::shared_ptr<Steps> steps, const pb::AttemptReport& report,
                      bool must_be_kept) {
  unwritten_.push_back({std::move(steps), report, must_be_kept});
  Tend();
}

int64_t ExitRecords::Tend() {
  constexpr int64_t kRetryMs = 1000;
  int64_t next_ms = kNever;
  unwritten_.remove_if([&](Record& record) {
    if (!record.written.valid() && SteadyMs() >= record.due_at_ms) {
      record.written = errands_.Post(
          Errands::Lane::kSteps,
          [steps = record.steps, report = record.report] { return steps->Conclude(report); });
    }
    if (IsReady(record.written)) {
      if (record.written.get().ok() || !record.must_be_kept) return true;
      record.due_at_ms = SteadyMs() + kRetryMs;
    }
    if (!record.written.valid()) next_ms = std::min(next_ms, record.due_at_ms);
    return false;
  });
  return next_ms;
}

}  // namespace seedbed
