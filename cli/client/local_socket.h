// A coordinator's second transport, for its owner's commands on its own machine: a Unix socket in a
// private folder of SEEDBED_HOME. Starting TLS would take such a command longer than all else that
// it does. The token is needed there too.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"

namespace seedbed {

// Removes earlier sockets, and returns the `unix:` address for the coordinator that `access` leads
// to.
absl::StatusOr<std::string> PrepareLocalSocket(const Access& access);

// The route over that socket if a process of this user listens there, else over the network.
Route NearestRoute(const Access& access);

// The route to an embedded host's `unix:` address, if a process of this user listens there.
std::optional<Route> FindListener(const Access& access);

}  // namespace seedbed
