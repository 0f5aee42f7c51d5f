#include "coordinator/core/lease_watch.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/rundir/fence.h"
#include "common/rundir/layout.h"

namespace seedbed::core {
namespace {

constexpr int kChecksPerTimeout = 8;
// In intervals: enough for a live keeper to see a revocation, or else to freeze its trainer.
constexpr int kOrderedPatience = Fence::kMissedRenewals + 1;
constexpr int64_t kDebtLifeMs = int64_t{24} * 3'600'000;

}  // namespace

LeaseWatch::LeaseWatch(int64_t timeout_ms)
    : timeout_ms_(timeout_ms),
      interval_ms_(
          timeout_ms == 0 ? 0 : std::clamp<int64_t>(timeout_ms / kChecksPerTimeout, 10, 10'000)) {}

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

void LeaseWatch::Revoke(const pb::AttemptKey& key, Grounds grounds) {
  const auto it = leases_.find(KeyName(key));
  if (it == leases_.end()) return;
  Lease& lease = it->second;
  lease.patience_ms =
      std::min(lease.patience_ms, grounds == Grounds::kProof ? 0 : kOrderedPatience * interval_ms_);
  if (grounds != Grounds::kGuess && !std::exchange(lease.vouched_for, true)) lease.unseen_ms = 0;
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

std::optional<LeaseWatch::Finding> LeaseWatch::OnChecked(int64_t now_ms, const LeaseChecked& event,
                                                         bool spared) {
  const std::string name = KeyName(event.key);
  if (event.revoked) debts_.erase(name);
  const auto it = leases_.find(name);
  if (it == leases_.end()) return std::nullopt;
  if (event.exit_record) return Finding{event.key, /*ended=*/true, event.exit_record};
  Lease& lease = it->second;
  lease.unanswered = 0;
  return event.trouble.empty() ? OnSeen(now_ms, lease, event, spared)
                               : OnUnseen(now_ms, lease, event.trouble);
}

std::vector<LeaseWatch::Finding> LeaseWatch::FindUnanswered(int64_t now_ms) {
  std::vector<Finding> findings;
  if (now_ms < next_wake_ms_) return findings;
  for (auto& [name, lease] : leases_) {
    if (lease.due_ms > now_ms || lease.unanswered < kChecksPerTimeout) continue;
    findings.push_back(OnUnseen(now_ms, lease, "its file system does not answer"));
  }
  return findings;
}

int64_t LeaseWatch::Advance(int64_t now_ms, Lease& lease) {
  // A long gap between two readings means that the coordinator or the file server stalled, so it
  // does not count against the keeper.
  const int64_t gap_ms =
      std::min(now_ms - std::exchange(lease.read_at_ms, now_ms), 2 * interval_ms_);
  lease.watched_ms += gap_ms;
  if (lease.unwanted && lease.watched_ms > timeout_ms_) lease.check.revoke = true;
  return gap_ms;
}

LeaseWatch::Finding LeaseWatch::OnSeen(int64_t now_ms, Lease& lease, const LeaseChecked& event,
                                       bool spared) {
  const int64_t gap_ms = Advance(now_ms, lease);
  lease.unseen_ms = 0;
  // After a long cut, the first host to return must not cost the others their seeds.
  const bool counts = !spared || lease.check.revoke;
  lease.silent_ms = lease.content == event.content ? lease.silent_ms + (counts ? gap_ms : 0) : 0;
  lease.revoked_ms += event.revoked ? gap_ms : 0;
  lease.content = event.content;
  Finding finding{event.key};
  finding.doubt.set_outlives_revocation(lease.revoked_ms - lease.silent_ms >
                                        kOrderedPatience * interval_ms_);
  if (lease.silent_ms < lease.patience_ms) return finding;
  finding.ended = event.revoked;
  // The first answers may be to checks that did not ask for the revocation.
  lease.unrevoked_ms += lease.check.revoke && !event.revoked ? gap_ms : 0;
  if (!event.revoked && lease.unrevoked_ms > kOrderedPatience * interval_ms_) {
    return Doubt(now_ms, lease, "no file can be written there", lease.vouched_for);
  }
  if (!std::exchange(lease.check.revoke, true)) next_wake_ms_ = lease.due_ms = 0;
  return finding;
}

LeaseWatch::Finding LeaseWatch::OnUnseen(int64_t now_ms, Lease& lease, const std::string& trouble) {
  lease.unseen_ms += Advance(now_ms, lease);
  // What hid the lease may have held its keeper up too, so silence is counted anew.
  lease.content.reset();
  return Doubt(now_ms, lease, trouble, lease.vouched_for && lease.unseen_ms >= lease.patience_ms);
}

LeaseWatch::Finding LeaseWatch::Doubt(int64_t now_ms, const Lease& lease,
                                      const std::string& trouble, bool give_up) {
  Finding finding{lease.check.key, give_up};
  finding.doubt.set_unseen(trouble);
  if (finding.ended) {
    debts_[KeyName(finding.key)] = {lease.check, lease.due_ms, now_ms + kDebtLifeMs};
  }
  return finding;
}

std::vector<LeaseCheck> LeaseWatch::TakeChecks(int64_t now_ms) {
  std::vector<LeaseCheck> checks;
  if (now_ms < next_wake_ms_) return checks;
  next_wake_ms_ = kNever;
  const auto ask_if_due = [&](auto& it) {
    const bool due = it.due_ms <= now_ms;
    if (due) {
      checks.push_back(it.check);
      it.due_ms = now_ms + interval_ms_;
    }
    next_wake_ms_ = std::min(next_wake_ms_, it.due_ms);
    return due;
  };
  for (auto& [name, lease] : leases_) lease.unanswered += ask_if_due(lease);
  std::erase_if(debts_, [&](const auto& debt) { return debt.second.expires_at_ms <= now_ms; });
  for (auto& [name, debt] : debts_) ask_if_due(debt);
  return checks;
}

}  // namespace seedbed::core
