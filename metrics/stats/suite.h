// Statistics across problems, with a stratified bootstrap: seeds are drawn with replacement within
// each problem. docs/papers.md gives the method and its coverage.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "metrics/stats/statistics.h"

namespace seedbed::metrics {

// One method's finite scores, for each problem. Nothing is empty. Problems weigh alike, however
// many seeds each has.
using SuiteScores = std::vector<std::vector<double>>;

struct Bootstrap {
  uint64_t seed = 0;  // Two methods that are compared need different ones.
  int resamples = 10'000;
};

// A statistic, and what it came to in each resample.
struct Resampled {
  double value = 0;
  // Empty if a problem has one seed, whose spread nothing shows.
  std::vector<double> draws;
  // What each problem adds to the statistic's variance, up to a common factor. Empty for a
  // statistic that has no expanded interval.
  std::vector<VariancePart> parts;
};

struct Estimate {
  // False also if every resample gave the same, which few seeds can do without being certain.
  bool HasWidth() const { return expanded && expanded->low < expanded->high; }

  double value = 0;
  // 95%. With few seeds the first is too narrow; the second reads the same draws further out.
  std::optional<Interval> percentile;
  std::optional<Interval> expanded;
};

Estimate EstimateFrom(Resampled statistic);

// Both must have had equally many problems and resamples.
Resampled Difference(Resampled a, const Resampled& b);

struct Aggregates {
  Resampled iqm;             // Of all N scores, without floor(N/4) at each end.
  Resampled mean;            // Of the problems' means.
  Resampled median;          // Of the problems' means.
  Resampled optimality_gap;  // 1 less the mean of min(score, 1).
  // For each threshold, the share of scores above it.
  std::vector<Resampled> profile;
};

Aggregates Aggregate(const SuiteScores& scores, Sample thresholds, const Bootstrap& bootstrap);

// The mean over problems of ProbabilityOfImprovement(). `a` and `b` have the same problems.
Resampled ImprovementAcross(const SuiteScores& a, const SuiteScores& b, const Bootstrap& bootstrap);

}  // namespace seedbed::metrics
