// A coordinator's second transport, for its owner's commands on its own machine: a Unix socket in a
// private folder of SEEDBED_HOME. Starting TLS would take such a command longer than all else that
// it does. The token is needed there too.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/access.h"

namespace seedbed {

// Removes earlier sockets, and returns the `unix:` address for the coordinator that `access` leads
// to.
absl::StatusOr<std::string> PrepareLocalSocket(const Access& access);

// That address if a process of this user listens there; else empty.
std::string FindLocalSocket(const Access& access);

}  // namespace seedbed
