// --timeout and --stall-timeout.
#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/roster.h"
#include "worker/keeper/errands.h"

namespace seedbed {

// Times an attempt from now. It is making progress while its logs, or files in its directory,
// change. Only changes count, since a file server's clock may differ from ours. Nothing blocks.
class Watchdog {
 public:
  Watchdog(Errands& errands, const pb::StopPolicy& policy, std::vector<std::string> logs,
           std::string dir);

  // Why the attempt must be stopped, if it must. Says so once.
  std::optional<std::string> Check();
  int64_t due_at_ms() const;

  // Counts a stall anew, when it is not the trainer's fault.
  void Excuse() { quiet_ms_ = 0; }

 private:
  struct Fingerprints {
    friend bool operator==(const Fingerprints&, const Fingerprints&) = default;
    uint64_t logs = 0;
    uint64_t dir = 0;
  };
  void BeginLook();
  int64_t LookIntervalMs() const;

  Errands& errands_;
  const int64_t timeout_ms_;
  const int64_t stall_timeout_ms_;
  const std::vector<std::string> logs_;
  const std::string dir_;
  const int64_t started_at_ms_;
  int64_t looked_at_ms_;
  int64_t quiet_ms_ = 0;
  Fingerprints seen_;
  std::future<absl::StatusOr<Fingerprints>> look_;
  bool fired_ = false;
};

}  // namespace seedbed
