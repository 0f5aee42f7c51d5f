// The submitter's side of --ssh.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "coordinator/drivers/ssh/session.h"

namespace seedbed {

// Absent if neither the options nor the `resumed` run name a host.
absl::StatusOr<std::optional<pb::SshRequest>> MakeSshRequest(const SshOptions& options,
                                                             const pb::RunSpec& resumed);

bool NamesLocalHost(const pb::SshRequest& request);

// Connects to all the hosts at once, from this process, since only it has the terminal. Each that
// cannot be reached is warned of; kUnavailable if that leaves none. No thread outlives the call.
absl::StatusOr<std::vector<ssh::Session>> ReachHosts(const pb::SshRequest& request);

// Holds the state of the coordinator and the local worker of that generation of a run, until it
// ends. If they are killed, their successors take it up.
std::string SshStateDir(const std::string& run_id, int generation);

// Whether that run's coordinator has died, so that its seeds may still be running on its hosts.
bool IsLeftOnHosts(const std::string& run_dir, const std::string& run_id, int generation);

}  // namespace seedbed
