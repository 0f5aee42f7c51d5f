// `seedbed bench`: what it was asked to compare, what it measured, and its write-up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/measured_runs.h"
#include "common/base/json.h"
#include "common/run/roster.h"
#include "metrics/stats/statistics.h"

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
  std::string Label() const { return text.empty() ? "(none)" : text; }

  std::string text;
  Words args;
};

struct Experiment {
  // Ends with `--output_dir {dir}`.
  Words command;
  // The last dimension varies fastest.
  std::vector<Variation> variations;
  // The target comes first.
  Words keys;
  int repeats = 1;
  // A position in `variations`; absent for whichever has the lowest mean.
  std::optional<size_t> baseline;
};

absl::StatusOr<Experiment> ReadExperiment(const Options& options);

// Those of `keys` that are finite numbers in the repeat's all_results.json. The first must be one.
// An error says why the repeat does not count: kCancelled if it was not allowed to finish.
absl::StatusOr<std::map<std::string, double>> ReadRepeat(const pb::Task& task, const Words& keys);

struct VariationResult {
  // Absent where no repeat gave `key`.
  std::optional<metrics::SampleStatistics> Describe(const std::string& key) const;

  Variation variation;
  // From the repeats that count.
  std::map<std::string, std::vector<double>> values;
  // Why each repeat that failed did.
  std::vector<std::string> failures;
  int unfinished = 0;
  // From the baseline's mean; absent where either has none, or the baseline's is 0.
  std::optional<int64_t> diff_percent;
  // Welch's, of that difference.
  std::optional<metrics::Interval> diff_percent_ci95;
};

struct Results {
  bool AllRepeatsCount() const;

  Words keys;
  int repeats = 1;
  std::vector<VariationResult> rows;
  std::optional<size_t> baseline;
};

// `run` has the experiment's variations as its variants.
Results CollectResults(const Experiment& experiment, const pb::Run& run);

// The document of --json.
Json ResultsJson(const Results& results);

// An object of texts: the date, those of `machines` that the run used, and the versions of
// `python` and of its packages. What cannot be found out is left out.
Json DescribeSetup(const pb::Run& run, const std::vector<pb::Machine>& machines,
                   const std::string& python);

// The report: Markdown to paste, with the setup and the `replay` command, and then the table for
// the console.
std::string WriteUp(const Results& results, const Json& setup, const std::string& replay);

}  // namespace seedbed::bench
