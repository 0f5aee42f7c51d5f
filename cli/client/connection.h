// Which cluster the options and the environment name.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/client/options.h"

namespace seedbed {

// The access file that the options or SEEDBED_ACCESS name, else the default. It may not exist.
std::string AccessPath(const ClientOptions& options);
// Whether the options or SEEDBED_ACCESS ask for a cluster, rather than leave it to be found.
bool NamesCluster(const ClientOptions& options);
// That file, with the options' address.
absl::StatusOr<Access> ReadAccess(const ClientOptions& options);

// kNearest is the coordinator's local socket where this machine has it.
enum class Transport : bool { kNearest, kNetwork };

// The cluster that `options` lead to, or nullptr if they lead to none. Makes no call.
absl::StatusOr<std::shared_ptr<Client>> FindCluster(const ClientOptions& options,
                                                    Transport transport = Transport::kNearest);

}  // namespace seedbed
