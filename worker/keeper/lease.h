#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "common/rundir/fence.h"
#include "worker/keeper/errands.h"

namespace seedbed {

// A keeper's side of its Fence, renewed in the background from now on. Nothing blocks.
class Lease {
 public:
  Lease(Errands& errands, const pb::Launch& launch);

  // Takes a renewal's result, and begins the next if it is due. Call it again by due_at_ms().
  void Tend();
  int64_t due_at_ms() const;

  // What Fence::Renew last said.
  const absl::Status& status() const { return status_; }
  // Whether a renewal is taking long.
  bool hung() const;
  // Whether a coordinator that has only the lease to go by may soon take the attempt for dead.
  bool lapsed() const;

 private:
  int64_t LapsesAtMs() const;

  Errands& errands_;
  const std::shared_ptr<Fence> fence_;
  // An embedded run's coordinator gives nothing up.
  const bool can_lapse_;
  const int64_t interval_ms_;
  // When the latest renewal began, and the latest that succeeded.
  int64_t tried_at_ms_;
  int64_t renewed_at_ms_;
  std::future<absl::Status> renewal_;
  absl::Status status_;
};

}  // namespace seedbed
