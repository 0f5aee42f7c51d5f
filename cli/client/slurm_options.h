#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "common/run/roster.h"

namespace seedbed {

// What `options` ask of Slurm, on top of what a resumed run asked before. Nothing if neither has
// sbatch arguments.
absl::StatusOr<std::optional<pb::SlurmRequest>> MakeSlurmRequest(const SlurmOptions& options,
                                                                 const pb::RunSpec& resumed);

}  // namespace seedbed
