#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/core/events.h"

namespace seedbed::core {

// Follows, through their lease files, the attempts whose worker cannot be heard. Silence is not
// death: one is given up only when its lease has stood still for long enough and then been revoked.
class LeaseWatch {
 public:
  // With a timeout of 0 there are no leases, and nothing is ever given up.
  explicit LeaseWatch(int64_t timeout_ms);

  // How often keepers renew their leases, and how often they are read.
  int64_t interval_ms() const { return interval_ms_; }

  // Does nothing if the lease is watched already.
  void Add(LeaseCheck check);
  bool Has(const pb::AttemptKey& key) const;
  size_t size() const { return leases_.size(); }
  void Remove(const pb::AttemptKey& key);
  // Revokes a watched lease now, which makes a live keeper kill its task and record that. If
  // `keeper_may_live`, it is given the time to.
  void Revoke(const pb::AttemptKey& key, bool keeper_may_live);

  // Revokes a watched lease after the timeout, even if it is still renewed. That counts from the
  // first such call or, without `from_now`, from when the watching began.
  void RevokeInTime(const pb::AttemptKey& key, bool from_now);

  enum class Finding { kNothing, kExited, kGone };
  Finding OnChecked(int64_t now_ms, const LeaseChecked& event);

  // The checks that are due.
  std::vector<LeaseCheck> TakeChecks(int64_t now_ms);
  int64_t next_wake_ms() const { return next_wake_ms_; }

 private:
  struct Lease {
    LeaseCheck check;
    int64_t patience_ms = 0;
    int64_t due_ms = 0;
    std::optional<std::string> content;
    int64_t read_at_ms = 0;
    int64_t silent_ms = 0;
    int64_t watched_ms = 0;
    bool unwanted = false;
  };

  const int64_t timeout_ms_;
  const int64_t interval_ms_;
  std::map<std::string, Lease> leases_;
  int64_t next_wake_ms_ = 0;
};

}  // namespace seedbed::core
