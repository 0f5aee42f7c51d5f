// Which cluster the flags and the environment name.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/flags/flags.h"

namespace seedbed {

// --access and --address; and with them --local, for commands that can do without a cluster.
FlagTable AccessFlags();
FlagTable ConnectionFlags();

// The access file that the flags or SEEDBED_ACCESS name, else the default. It may not exist.
std::string AccessPath(const Args& args);
// Whether the flags or SEEDBED_ACCESS ask for a cluster, rather than leave it to be found.
bool NamesCluster(const Args& args);
// That file, with --address applied.
absl::StatusOr<Access> ReadAccess(const Args& args);

// kNearest is the coordinator's local socket where this machine has it.
enum class Transport : bool { kNearest, kNetwork };

// The cluster that `args` lead to, or nullptr if they lead to none. Makes no call.
absl::StatusOr<std::shared_ptr<Client>> FindCluster(const Args& args,
                                                    Transport transport = Transport::kNearest);

}  // namespace seedbed
