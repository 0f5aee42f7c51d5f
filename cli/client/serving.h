// What the commands that listen on a port share.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/base/endpoint.h"

namespace seedbed {

// Listens on `endpoint`'s port if it has one, else on `usual_port`, or if that is taken on any.
absl::StatusOr<int> ListenOnUsualPort(
    const Endpoint& endpoint, int usual_port,
    absl::FunctionRef<absl::StatusOr<int>(const Endpoint&)> listen);

// A warning if HTTP on `endpoint` would carry the token across a network; else empty.
std::string PlainHttpWarning(const Endpoint& endpoint);

// "ssh -L ...", if `url` is on this machine's loopback and its user is elsewhere; else empty.
std::string TunnelCommand(const std::string& url);

// The host and port of a URL that has no path.
absl::StatusOr<Endpoint> EndpointOfUrl(const std::string& url);

}  // namespace seedbed
