// The statistics of a StoppingRule. docs/stopping.md gives the method and its error rates.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/problems.h"
#include "common/run/roster.h"
#include "metrics/stats/boundary.h"
#include "metrics/stats/statistics.h"

namespace seedbed::sequential {

inline constexpr int kMaxBatches = 1000;

// For each variant, the value of each seed that it has run, by index. NaN where there is none.
using Scores = std::vector<std::vector<double>>;

enum class Result : uint8_t {
  // It gets more seeds.
  kOpen,
  kBetter,
  kWorse,
  kEquivalent,
  // Its interval is narrow enough.
  kPrecise,
  kOutOfSeeds,
  // Its seeds give no values, so more would be wasted.
  kNoValues,
};

// What is known of one variant, as of the look that decided it, else of its latest.
struct Finding {
  // Positions in RunSpec.variants. There is no baseline under --until-ci.
  int variant = 0;
  std::optional<int> baseline;
  Result result = Result::kOpen;
  // The seeds that the look covered, and those among them that have a value: on both sides, if
  // paired.
  int seeds = 0;
  int values = 0;
  // The variant's mean less the baseline's; without a baseline, its mean.
  std::optional<double> estimate;
  std::optional<metrics::Interval> interval;
};

struct Decision {
  // For each variant but the baselines.
  std::vector<Finding> findings;
  // Absent when no finding is open.
  std::optional<pb::Batch> next;
};

// Each variant's method and problem, as the spec's stopping rule sees them.
std::vector<Cell> CellsOf(const pb::RunSpec& spec);

// Decides which variants need more seeds. A decision depends on the spec's rule and first batch
// and on the scores, and on no earlier call: every look is taken anew, so that a restart changes
// nothing. An object only saves working out the thresholds again. Not thread-safe.
class SequentialAnalysis {
 public:
  // Errors name the flag at fault.
  static absl::StatusOr<SequentialAnalysis> Create(const pb::RunSpec& spec);

  // `scores` must cover whole batches.
  Decision Decide(const Scores& scores);

  // The values that each side needs before anything can be found.
  int fewest_seeds() const { return fewest_seeds_; }

 private:
  class Moments;
  // For each variant, the one that it is compared with, which may be itself. Empty under
  // --until-ci.
  using Baselines = std::vector<int>;

  SequentialAnalysis(const pb::RunSpec& spec, Baselines baselines);

  Finding Follow(int variant, const Scores& scores);
  void Compare(const Moments& own, const Moments& base, Finding& finding);
  void ComparePairs(const Moments& differences, Finding& finding);
  void Judge(double variance, int df, Finding& finding);
  void Measure(const Moments& own, Finding& finding);
  double CriticalT(double level, int df);
  std::optional<pb::Batch> NextBatch(const std::vector<Finding>& findings,
                                     const Scores& scores) const;

  pb::StoppingRule rule_;
  bool paired_;
  Baselines baselines_;
  int batch_size_;
  int64_t highest_first_seed_;
  int fewest_seeds_;
  Boundary boundary_;
  std::map<std::pair<double, int>, double> critical_t_;
};

}  // namespace seedbed::sequential
