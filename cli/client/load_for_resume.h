// Making sure that a run is dead before it is resumed.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

struct DeadRun : SavedRun {
  // The directory is a copy, and must not go on under the id of its original.
  bool is_copy = false;
  // Its run.json is not final, though `record` is.
  bool record_is_due = false;
  // Its embedded host died before it had run --on-finish to its end.
  bool on_finish_is_due = false;
};

// The run in `run_dir`, whose lock the caller holds, with a final record. Refuses one that its
// cluster, another machine, a Slurm job or a stray process may still be training. `cluster` may be
// null. Starts no thread.
absl::StatusOr<DeadRun> LoadDeadRun(const std::string& run_dir, Client* cluster);

}  // namespace seedbed
