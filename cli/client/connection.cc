#include "cli/client/connection.h"

#include "cli/client/local_socket.h"
#include "common/base/status.h"
#include "common/os/environment.h"

namespace seedbed {

std::string AccessPath(const ClientOptions& options) {
  const std::string named = options.access_file.value_or(GetEnv("SEEDBED_ACCESS").value_or(""));
  return named.empty() ? DefaultAccessPath() : named;
}

bool NamesCluster(const ClientOptions& options) {
  return options.access_file || !GetEnv("SEEDBED_ACCESS").value_or("").empty() ||
         options.address != "auto";
}

absl::StatusOr<Access> ReadAccess(const ClientOptions& options) {
  ASSIGN_OR_RETURN(Access access, ReadAccess(AccessPath(options)));
  if (options.address != "auto") {
    access.address = options.address;
    access.fallback_addresses.clear();
  }
  return access;
}

absl::StatusOr<std::shared_ptr<Client>> FindCluster(const ClientOptions& options,
                                                    Transport transport) {
  if (options.local || options.address == "local") return nullptr;
  const auto find_route = [options, transport]() -> absl::StatusOr<Route> {
    ASSIGN_OR_RETURN(const Access access, ReadAccess(options));
    return transport == Transport::kNearest ? NearestRoute(access) : Route{access};
  };
  const absl::StatusOr<Route> route = find_route();
  if (route.ok()) return Client::Make(*route, AccessPath(options), find_route);
  if (!absl::IsNotFound(route.status())) return route.status();
  if (!NamesCluster(options)) return nullptr;
  return absl::UnavailableError(
      absl::StrCat(route.status().message(),
                   "; copy access.json from the coordinator's SEEDBED_HOME, or use --local"));
}

}  // namespace seedbed
