// The runs that a report is on, as run records.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/file_system.h"
#include "common/run/roster.h"

namespace seedbed::metrics {

// The run in `dir`, with its seeds as its only tasks, each variant's in order. Without a run.json,
// `dir` is a folder of train_N/, or of such folders, one a variant; or of runs, which are then all
// given. The tasks of plain folders have only names and paths: no seed, and so no state. For one
// variant's folder, the record is that of its run, with the other variants' tasks left out.
absl::StatusOr<std::vector<pb::Run>> LoadRuns(const std::string& dir,
                                              FileSystem& fs = FileSystem::Real());

struct VariantSeeds {
  std::string name;  // Empty for a run without variants.
  std::vector<const pb::Task*> seeds;
};
// The variants that have seeds in `run`, which must outlive the result.
std::vector<VariantSeeds> SeedsByVariant(const pb::Run& run);

// What a record says of a task. Neither holds in a plain folder.
inline bool HasSucceeded(const pb::Task& task) {
  return task.has_seed() && task.state() == pb::STATE_SUCCEEDED;
}
inline bool IsUnfinished(const pb::Task& task) { return task.has_seed() && !HasSucceeded(task); }

// "train_1 (seed 43)".
std::string SeedLabel(const pb::Task& task);

}  // namespace seedbed::metrics
