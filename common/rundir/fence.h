#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "common/os/file_system.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Keeps two attempts at one task apart when the first one's worker is silent. Through the run
// directory, its keeper shows that it lives, and the coordinator tells it that it is given up.
class Fence {
 public:
  Fence(const std::string& run_dir, const pb::AttemptKey& key, FileSystem& fs = FileSystem::Real());

  // The keeper's side. It renews every `Launch.lease_interval_ms`, and kills a revoked attempt.
  absl::Status Renew();
  bool IsRevoked() const;

  // The coordinator's side. The lease is empty before its first renewal. Only a change in it
  // counts, so no two clocks are compared.
  absl::StatusOr<std::string> ReadLease() const;
  absl::Status Revoke() const;

 private:
  FileSystem* fs_;
  std::string lease_path_;
  std::string revocation_path_;
  int64_t renewals_ = 0;
};

}  // namespace seedbed
