// Finding runs from what a user typed: in their directories, the index, or the cluster.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "cli/client/run_handle.h"

namespace seedbed {

// The directory of RUN: an id, a unique prefix of one, `last`, or any directory. Starts no thread
// unless it has to ask a cluster.
absl::StatusOr<std::string> FindRunDirectory(const ClientOptions& options, const std::string& run);

// RUN is as above, but a directory must be one that seedbed made.
absl::StatusOr<std::unique_ptr<RunHandle>> OpenRun(const ClientOptions& options,
                                                   const std::string& run);

// The cluster's runs and workers, if there is one, and this user's embedded runs; newest first.
absl::StatusOr<pb::PoolStatus> GetOverview(const ClientOptions& options);

}  // namespace seedbed
