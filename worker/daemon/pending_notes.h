#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "worker/core/worker_core.h"

namespace seedbed {

// Joins what a SoftwareWatch finds to the reports of its attempt, whichever comes first. It has no
// clock, and is not thread-safe.
class PendingNotes {
 public:
  // Notes will come for this attempt.
  void Expect(const pb::AttemptKey& key) { attempts_[key]; }
  void Forget(const pb::AttemptKey& key) { attempts_.erase(key); }

  // The report with its notes; or nothing, if it is an end that is held for them.
  std::optional<pb::AttemptReport> OnReport(pb::AttemptReport report, int64_t now_ms);
  // The end that was held for them, if one was.
  std::optional<pb::AttemptReport> OnNotes(const pb::AttemptKey& key, const pb::Attempt& notes);

  // The ends that have waited long enough, and go without.
  std::vector<pb::AttemptReport> TakeOverdue(int64_t now_ms);
  int64_t due_at_ms() const;

 private:
  struct Attempt {
    std::optional<pb::Attempt> notes;
    std::optional<pb::AttemptReport> end;
    int64_t due_at_ms = 0;
  };

  std::map<pb::AttemptKey, Attempt, KeyOrder> attempts_;
  // A look may be hanging, so no end is held until notes come again.
  bool stalled_ = false;
};

}  // namespace seedbed
