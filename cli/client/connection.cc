#include "cli/client/connection.h"

#include "cli/client/local_socket.h"
#include "common/base/status.h"
#include "common/os/environment.h"

namespace seedbed {

FlagTable AccessFlags() {
  return {
      {.name = "access",
       .value = "FILE",
       .help =
           "the cluster's access file (default: SEEDBED_ACCESS, else SEEDBED_HOME/access.json)"},
      {.name = "address",
       .value = "HOST:PORT",
       .help = "reach its coordinator here instead; 'auto' as in the file, 'local' for no cluster",
       .aliases = {"--ray-address", "-ra"}},
  };
}

FlagTable ConnectionFlags() {
  return FlagTable{
             {.name = "local", .help = "keep to this machine, even where there is a cluster"}} +
         AccessFlags();
}

std::string AccessPath(const Args& args) {
  const std::string named = args.Get("access", GetEnv("SEEDBED_ACCESS").value_or(""));
  return named.empty() ? DefaultAccessPath() : named;
}

bool NamesCluster(const Args& args) {
  return args.Has("access") || !GetEnv("SEEDBED_ACCESS").value_or("").empty() ||
         args.Get("address", "auto") != "auto";
}

absl::StatusOr<Access> ReadAccess(const Args& args) {
  ASSIGN_OR_RETURN(Access access, ReadAccess(AccessPath(args)));
  if (args.Get("address", "auto") != "auto") access.address = args.Get("address");
  return access;
}

absl::StatusOr<std::shared_ptr<Client>> FindCluster(const Args& args, Transport transport) {
  if (args.Has("local") || args.Get("address") == "local") return nullptr;
  const auto find_route = [args, transport]() -> absl::StatusOr<Route> {
    ASSIGN_OR_RETURN(const Access access, ReadAccess(args));
    return Route{access, transport == Transport::kNearest ? FindLocalSocket(access) : ""};
  };
  const absl::StatusOr<Route> route = find_route();
  if (route.ok()) return std::make_shared<Client>(*route, AccessPath(args), find_route);
  if (!absl::IsNotFound(route.status())) return route.status();
  if (!NamesCluster(args)) return nullptr;
  return absl::UnavailableError(
      absl::StrCat(route.status().message(),
                   "; copy access.json from the coordinator's SEEDBED_HOME, or use --local"));
}

}  // namespace seedbed
