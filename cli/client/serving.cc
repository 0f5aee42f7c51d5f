#include "cli/client/serving.h"

#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/network.h"

namespace seedbed {
namespace {

bool IsLoopback(const Endpoint& endpoint) {
  return endpoint.host.starts_with("127.") || endpoint.host == "::1" ||
         endpoint.host == "localhost";
}

}  // namespace

absl::StatusOr<int> ListenOnUsualPort(
    const Endpoint& endpoint, int usual_port,
    absl::FunctionRef<absl::StatusOr<int>(const Endpoint&)> listen) {
  if (const absl::Status resolves = CheckResolves(endpoint.host); !resolves.ok()) {
    return Invalid("cannot listen: ", resolves.message(), "; give an address, or 0.0.0.0 for all");
  }
  if (endpoint.port == 0 && usual_port != 0) {
    if (absl::StatusOr<int> port = listen({endpoint.host, usual_port}); port.ok()) return port;
  }
  return listen(endpoint);
}

std::string PlainHttpWarning(const Endpoint& endpoint) {
  if (IsLoopback(endpoint)) return "";
  return "HTTP on " + endpoint.host + " carries tokens and logs unencrypted";
}

std::string TunnelCommand(const std::string& url) {
  const absl::StatusOr<Endpoint> endpoint = EndpointOfUrl(url);
  if (!endpoint.ok() || !IsLoopback(*endpoint) || !GetEnv("SSH_CONNECTION")) return "";
  return absl::StrCat("ssh -N -L ", endpoint->port, ":", endpoint->ToString(), " ", HostName());
}

absl::StatusOr<Endpoint> EndpointOfUrl(const std::string& url) {
  const size_t slashes = url.find("://");
  if (slashes == std::string::npos) return Invalid("'", url, "' is not a URL");
  return ParseEndpoint(url.substr(slashes + 3));
}

}  // namespace seedbed
