// The small process that keepers are forked from.
#pragma once

#include <sys/types.h>

#include "absl/status/statusor.h"
#include "common/os/fd.h"

namespace seedbed {

// The worker's handle on it. The process lives until this is gone and its last keeper has ended.
// It is also the keepers' subreaper, kills whatever a killed one leaves, and continues a
// stopped one. Not thread-safe.
class ForkServer {
 public:
  // Call before any thread exists, and early, since keepers cost what the process does now.
  // The server and every keeper keep `held_fd` open, and with it any lock that it carries. The
  // caller must keep it open too, while this lives.
  static absl::StatusOr<ForkServer> Start(int held_fd = -1);

  // Has a keeper forked, without waiting for it, and returns our end of a socket to it. If that
  // keeper is killed, the socket closes once its processes are gone. With a `listener`, it outlives
  // us and serves whoever connects there. A server that has died is replaced. If the fork
  // fails, the socket brings a Shortage.
  absl::StatusOr<Fd> ForkKeeper(const Fd& listener);

  // Returns whether the server had been stopped, as by SIGSTOP.
  bool ContinueIfStopped() const;

  // Waits until the server, and so each of its keepers, has exited.
  void Join();

 private:
  explicit ForkServer(int held_fd) : held_fd_(held_fd) {}
  absl::Status Launch();

  int held_fd_;
  pid_t pid_ = 0;
  Fd requests_;
};

}  // namespace seedbed
