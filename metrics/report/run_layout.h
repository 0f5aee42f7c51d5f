#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/stats/statistics.h"

namespace seedbed::metrics {

struct SeedLayout {
  // "train_1 (seed 43)".
  std::string Label() const;
  // Whether a record says that it has not succeeded.
  bool IsUnfinished() const { return !state.empty() && state != "succeeded"; }

  std::string name;  // Its folder: `train_0`.
  SeedFiles files;
  // The rest is known only from a run record.
  std::optional<int64_t> seed;
  std::string state;
  bool resumed = false;  // It started from a checkpoint, or more than once.
  std::optional<double> wall_time_s;
};

struct VariantLayout {
  std::string name;  // Empty for a run without variants.
  std::vector<SeedLayout> seeds;
};

// What a run that added seeds until the statistics sufficed found for a variant.
struct SequentialVerdict {
  std::string variant;
  std::string baseline;
  std::string result;  // better, worse, equivalent, precise or undecided.
  std::string explanation;
  std::optional<double> diff;
  std::optional<Interval> interval;  // Of the difference, allowing for the repeated looks.
};

// How such a run judged its first monitor key. All is empty for any other run.
struct SequentialRule {
  std::string baseline;  // Empty where the aim was a narrow interval.
  Reduction reduction;
  std::optional<bool> minimize;
  std::string seeds_used;  // See DescribeSeedsUsed.
};

// Which seeds a run has, and where their files are.
struct RunLayout {
  std::string name;
  std::string dir;
  std::vector<VariantLayout> variants;
  std::vector<std::string> monitor_keys;
  std::vector<std::string> metrics_from;
  SequentialRule rule;
  std::vector<SequentialVerdict> verdicts;
};

// Gives the JSON text of a run's record.
using RecordReader = absl::StatusOr<std::string> (*)(const std::string& run_dir);

// The run in `dir`, by its record if there is a run.json. Without one, `dir` is a folder of
// train_N/, or of such folders, one a variant; or of runs, which are then all given. Paths lie
// under `dir` even if a run has been moved.
absl::StatusOr<std::vector<RunLayout>> LoadRunLayouts(const std::string& dir,
                                                      RecordReader read_record);

// The N of each train_N in `dir`, in rising order.
absl::StatusOr<std::vector<int>> ListSeedIndexes(const std::string& dir);

// `train_N`.
std::string SeedName(int index);

// The files of the seed called `name` in a variant's directory.
SeedFiles FilesOfSeed(absl::string_view variant_dir, absl::string_view name);

}  // namespace seedbed::metrics
