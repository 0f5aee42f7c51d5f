// The runs that a report is on, as run records.
#pragma once

#include <cstdint>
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

// A record that is already at hand, as LoadRuns would give it.
pb::Run AsReported(pb::Run record);

struct VariantSeeds {
  std::string name;  // Empty for a run without variants.
  std::vector<const pb::Task*> seeds;
};
// The variants that have seeds in `run`, which must outlive the result.
std::vector<VariantSeeds> SeedsByVariant(const pb::Run& run);

struct LeftOutSeed {
  std::string variant;
  std::string name;
  int64_t seed = 0;
  pb::State state = pb::STATE_PENDING;
};

struct CountedSeeds {
  std::vector<const pb::Task*> seeds;
  std::vector<LeftOutSeed> left_out;
  std::vector<std::string> warnings;  // They name every seed that has not succeeded.
};
// Which of the seeds that have not succeeded count all the same.
enum class Unfinished : uint8_t { kNone, kRunning, kAll };
// Which seeds count. Those of a plain folder all do, since nobody saw how they ended.
CountedSeeds ChooseSeeds(const VariantSeeds& variant, Unfinished counted);

// "train_1 (seed 43)".
std::string SeedLabel(const pb::Task& task);

// What a run with a stopping rule has spent, over all its variants: "12 of at most 60 seeds, which
// saved 80% of the compute". Nothing is saved until it has concluded.
std::string DescribeSeedsUsed(const pb::Run& header);

}  // namespace seedbed::metrics
