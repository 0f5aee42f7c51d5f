#include "worker/daemon/pending_notes.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/run/warnings.h"

namespace seedbed {
namespace {

constexpr int64_t kSuccessPatienceMs = 2000;
// A failure stops its siblings, and no result rests on it.
constexpr int64_t kFailurePatienceMs = 250;

}  // namespace

std::optional<pb::AttemptReport> PendingNotes::OnReport(pb::AttemptReport report, int64_t now_ms) {
  const auto found = attempts_.find(report.key());
  if (found == attempts_.end()) return report;
  Attempt& attempt = found->second;
  if (attempt.notes) KeepNotes(*attempt.notes, report.mutable_attempt());
  if (!IsFinal(report)) return report;
  if (attempt.notes || stalled_ || report.attempt().pid() == 0) {
    attempts_.erase(found);
    return report;
  }
  const bool succeeded = report.attempt().outcome() == pb::OUTCOME_SUCCEEDED;
  attempt.due_at_ms = now_ms + (succeeded ? kSuccessPatienceMs : kFailurePatienceMs);
  attempt.end = std::move(report);
  return std::nullopt;
}

std::optional<pb::AttemptReport> PendingNotes::OnNotes(const pb::AttemptKey& key,
                                                       const pb::Attempt& notes) {
  stalled_ = false;
  const auto found = attempts_.find(key);
  if (found == attempts_.end()) return std::nullopt;
  found->second.notes = notes;
  if (!found->second.end) return std::nullopt;
  return OnReport(*std::move(found->second.end), 0);
}

std::vector<pb::AttemptReport> PendingNotes::TakeOverdue(int64_t now_ms) {
  std::vector<pb::AttemptReport> overdue;
  std::erase_if(attempts_, [&](const auto& entry) {
    const Attempt& attempt = entry.second;
    if (!attempt.end || attempt.due_at_ms > now_ms) return false;
    overdue.push_back(*attempt.end);
    return true;
  });
  stalled_ |= std::ranges::any_of(overdue, [](const pb::AttemptReport& end) {
    return end.attempt().outcome() == pb::OUTCOME_SUCCEEDED;
  });
  return overdue;
}

int64_t PendingNotes::due_at_ms() const {
  int64_t due_at_ms = kNever;
  for (const auto& [key, attempt] : attempts_) {
    if (attempt.end) due_at_ms = std::min(due_at_ms, attempt.due_at_ms);
  }
  return due_at_ms;
}

}  // namespace seedbed
