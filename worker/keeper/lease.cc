#include "worker/keeper/lease.h"

#include <algorithm>

#include "common/base/clock.h"

namespace seedbed {

Lease::Lease(Errands& errands, const pb::Launch& launch)
    : errands_(errands),
      fence_(std::make_shared<Fence>(launch.run_dir(), launch.key())),
      can_lapse_(launch.lease_interval_ms() > 0),
      interval_ms_(can_lapse_ ? launch.lease_interval_ms() : Fence::kEmbeddedIntervalMs),
      tried_at_ms_(SteadyMs()),
      renewed_at_ms_(tried_at_ms_) {}

void Lease::Tend() {
  if (IsReady(renewal_)) {
    status_ = renewal_.get();
    if (status_.ok()) renewed_at_ms_ = tried_at_ms_;
  }
  if (renewal_.valid() || SteadyMs() < tried_at_ms_ + interval_ms_) return;
  tried_at_ms_ = SteadyMs();
  renewal_ = errands_.Post(Errands::Lane::kLease, [fence = fence_] { return fence->Renew(); });
}

int64_t Lease::due_at_ms() const {
  const int64_t now = SteadyMs();
  const int64_t next_ms =
      renewal_.valid() ? now + std::min(interval_ms_, kSlowCallMs) : tried_at_ms_ + interval_ms_;
  return lapsed() ? next_ms : std::min(next_ms, LapsesAtMs());
}

bool Lease::hung() const { return renewal_.valid() && SteadyMs() >= tried_at_ms_ + kSlowCallMs; }

bool Lease::lapsed() const { return SteadyMs() >= LapsesAtMs(); }

int64_t Lease::LapsesAtMs() const {
  return can_lapse_ ? renewed_at_ms_ + (Fence::kMissedRenewals * interval_ms_) : kNever;
}

}  // namespace seedbed
