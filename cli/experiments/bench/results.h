// What a benchmark measured.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/bench/experiment.h"
#include "common/base/json.h"
#include "common/run/roster.h"
#include "metrics/stats/statistics.h"

namespace seedbed::bench {

// Those of `keys` that are finite numbers in the repeat's all_results.json. The first must be one.
// An error says why the repeat does not count: kCancelled if it was not allowed to finish.
absl::StatusOr<std::map<std::string, double>> ReadRepeat(const pb::Task& task,
                                                         const std::vector<std::string>& keys);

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

  std::vector<std::string> keys;
  int repeats = 1;
  std::vector<VariationResult> rows;
  std::optional<size_t> baseline;
};

// `run` has the experiment's variations as its variants.
Results CollectResults(const Experiment& experiment, const pb::Run& run);

// The document of --json.
Json ResultsJson(const Results& results);

}  // namespace seedbed::bench
