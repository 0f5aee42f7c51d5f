// Making sure that a run is dead before it is resumed.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

// The run in `run_dir`, whose lock the caller holds, with a final record. Refuses one that its
// cluster, a Slurm job or a stray process may still be training. `cluster` may be null.
absl::StatusOr<SavedRun> LoadDeadRun(const std::string& run_dir, Client* cluster);

}  // namespace seedbed
