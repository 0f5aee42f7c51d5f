#include "coordinator/core/lease_watch.h"

#include <algorithm>

#include "common/rundir/layout.h"

namespace seedbed::core {

LeaseWatch::LeaseWatch(int64_t timeout_ms)
    : timeout_ms_(timeout_ms),
      interval_ms_(timeout_ms == 0 ? 0 : std::clamp<int64_t>(timeout_ms / 8, 10, 10'000)) {}

void LeaseWatch::Add(LeaseCheck check) {
  if (timeout_ms_ == 0) return;
  const std::string name = KeyName(check.key);
  leases_.try_emplace(name, Lease{.check = std::move(check), .patience_ms = timeout_ms_});
  next_wake_ms_ = 0;
}

bool LeaseWatch::Has(const pb::AttemptKey& key) const { return leases_.contains(KeyName(key)); }

void LeaseWatch::Remove(const pb::AttemptKey& key) {
  if (!leases_.empty()) leases_.erase(KeyName(key));
}

void LeaseWatch::Revoke(const pb::AttemptKey& key, bool keeper_may_live) {
  const auto it = leases_.find(KeyName(key));
  if (it == leases_.end()) return;
  Lease& lease = it->second;
  lease.patience_ms = std::min(lease.patience_ms, keeper_may_live ? 3 * interval_ms_ : 0);
  if (lease.check.revoke) return;
  lease.check.revoke = true;
  lease.content.reset();  // The keeper's silence is counted anew from the revocation.
  next_wake_ms_ = lease.due_ms = 0;
}

void LeaseWatch::RevokeInTime(const pb::AttemptKey& key, bool from_now) {
  const auto it = leases_.find(KeyName(key));
  if (it == leases_.end() || it->second.unwanted) return;
  it->second.unwanted = true;
  if (from_now) it->second.watched_ms = 0;
}

LeaseWatch::Finding LeaseWatch::OnChecked(int64_t now_ms, const LeaseChecked& event) {
  const auto it = leases_.find(KeyName(event.key));
  if (it == leases_.end()) return Finding::kNothing;
  if (event.exit_record) return Finding::kExited;
  if (!event.trouble.empty()) return Finding::kNothing;
  Lease& lease = it->second;
  // A long gap between two readings means that the coordinator or the file server stalled, so it
  // does not count against the keeper.
  const int64_t gap_ms = std::min(now_ms - lease.read_at_ms, 2 * interval_ms_);
  lease.silent_ms = lease.content == event.content ? lease.silent_ms + gap_ms : 0;
  lease.content = event.content;
  lease.read_at_ms = now_ms;
  lease.watched_ms += gap_ms;
  if (lease.unwanted && lease.watched_ms > timeout_ms_) lease.check.revoke = true;
  if (lease.silent_ms < lease.patience_ms) return Finding::kNothing;
  if (event.revoked) return Finding::kGone;
  if (!lease.check.revoke) next_wake_ms_ = lease.due_ms = 0;
  lease.check.revoke = true;
  return Finding::kNothing;
}

std::vector<LeaseCheck> LeaseWatch::TakeChecks(int64_t now_ms) {
  std::vector<LeaseCheck> checks;
  if (now_ms < next_wake_ms_) return checks;
  next_wake_ms_ = INT64_MAX;
  for (auto& [name, lease] : leases_) {
    if (lease.due_ms <= now_ms) {
      checks.push_back(lease.check);
      lease.due_ms = now_ms + interval_ms_;
    }
    next_wake_ms_ = std::min(next_wake_ms_, lease.due_ms);
  }
  return checks;
}

}  // namespace seedbed::core
