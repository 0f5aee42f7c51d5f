#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/os/file_system.h"
#include "common/rundir/anchor.h"
#include "common/rundir/layout.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Keeps two attempts at one task apart when the first one's worker is silent. Through the run
// directory, its keeper shows that it lives, and the coordinator tells it that it is given up.
// Any call may hang.
class Fence {
 public:
  // An embedded keeper renews this often, so that another machine can tell that its run lives.
  static constexpr int64_t kEmbeddedIntervalMs = 5000;
  // A keeper that is out of touch freezes its trainer once its last good renewal began this many
  // intervals ago. The coordinator waits for longer before it gives an attempt up.
  static constexpr int kMissedRenewals = 2;

  Fence(const std::string& run_dir, const pb::AttemptKey& key, FileSystem& fs = FileSystem::Real());

  // The keeper's side. kAborted means that the attempt must be killed: it is revoked, or the path
  // leads to another run or a later generation. Any other error proves nothing.
  absl::Status Check() const;
  // Shows that the keeper lives, and checks.
  absl::Status Renew();

  // The coordinator's side.
  struct Reading {
    // Changes with each renewal, and whenever the trainer writes. No two clocks are compared.
    std::string life;
    // Whether this probe wrote the revocation, before it read `life`.
    bool revoked = false;
    std::optional<pb::AttemptReport> exit_record;
  };
  // `files` are those that only this attempt writes. An error if the run's directory is not seen.
  absl::StatusOr<Reading> Probe(bool revoke, const TaskFiles& files) const;

 private:
  absl::Status CheckNotRevoked() const;
  std::string StampsOf(const TaskFiles& files) const;
  std::string Path(const char* suffix) const;

  std::string run_dir_;
  pb::AttemptKey key_;
  FileSystem* fs_;
  RunAnchor anchor_;
  int64_t renewals_ = 0;
};

}  // namespace seedbed
