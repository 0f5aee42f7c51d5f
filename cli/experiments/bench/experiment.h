// What `seedbed bench` was asked to compare.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/measured_runs.h"

namespace seedbed::bench {

struct Options : TrialOptions {
  std::string base_command;
  Words dimensions;
  std::string target_key;
  std::string other_keys;
  int repeats = 0;
  std::optional<std::string> base_variation;
  std::string output_dir;
  bool verbose = false;
};

// One choice from each dimension.
struct Variation {
  // Its text, or "(none)".
  std::string Label() const;

  std::string text;
  std::vector<std::string> args;
};

struct Experiment {
  // Ends with `--output_dir {dir}`.
  std::vector<std::string> command;
  // The last dimension varies fastest.
  std::vector<Variation> variations;
  // The target comes first.
  std::vector<std::string> keys;
  int repeats = 1;
  // A position in `variations`; absent for whichever has the lowest mean.
  std::optional<size_t> baseline;
};

absl::StatusOr<Experiment> ReadExperiment(const Options& options);

}  // namespace seedbed::bench
