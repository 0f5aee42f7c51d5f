// A new run that repeats one seed of an earlier one, with the code that the seed ran.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/rundir/saved_run.h"
#include "coordinator/plan/planner.h"

namespace seedbed::plan {

// `seed` is a task of `run` that has succeeded. By default the directory lies beside that run's.
// Changes no file.
absl::StatusOr<Draft> MakeReproductionDraft(const SavedRun& run, const pb::Task& seed,
                                            const std::string& dir, const Hardware& hardware);

// Fills the snapshot of the draft's directory, which must exist. Adds a warning where the code is
// not known to be the seed's.
absl::Status RestoreSnapshot(const SavedRun& run, const pb::Task& seed, Draft* draft);

}  // namespace seedbed::plan
