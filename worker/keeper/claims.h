// Names and ports that one process on a host holds at a time. They are abstract Unix sockets: the
// kernel frees one when its holder dies, so none goes stale, and no file system is involved.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"

namespace seedbed {

// Holds `name`, of at most 90 bytes, until the descriptor is closed. kAlreadyExists if it is held.
absl::StatusOr<Fd> ClaimName(const std::string& name);

// As ClaimName, and others may connect to it.
absl::StatusOr<Fd> ListenAtName(const std::string& name);
// Does not block. Gives no descriptor unless our own user listens there.
Fd ConnectToName(const std::string& name);

struct PortClaim {
  int port = 0;
  Fd claim;
};
// A TCP port that is free now, and that no other seedbed hands out while the claim is held.
absl::StatusOr<PortClaim> ClaimPort();

}  // namespace seedbed
