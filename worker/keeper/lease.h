// How a cluster keeper shows, through the run directory, that it lives when its worker is silent.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/clock.h"

namespace seedbed {

class Lease {
 public:
  // No lease: never due, and never revoked.
  Lease() = default;
  // The first renewal is due after one interval.
  Lease(std::string path, std::string revocation_path, int64_t interval_ms);

  int64_t due_at_ms() const { return due_at_ms_; }
  // A failure is ignored, and the next renewal may work.
  void Renew();
  // Whether the coordinator has given the attempt up.
  bool IsRevoked() const;

 private:
  std::string path_;
  std::string revocation_path_;
  int64_t interval_ms_ = 0;
  int64_t due_at_ms_ = kNever;
  int64_t renewals_ = 0;
};

}  // namespace seedbed
