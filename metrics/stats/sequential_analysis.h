// The statistics of a StoppingRule. docs/error-rates.md gives the method and its error rates.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/problems.h"
#include "common/run/roster.h"
#include "metrics/stats/boundary.h"
#include "metrics/stats/finding.h"
#include "metrics/stats/moments.h"

namespace seedbed::sequential {

inline constexpr int kMaxBatches = 1000;

// Fewer seeds agree by chance too often for --until-ci to stop on them.
inline constexpr int kFewestSeedsForWidth = 9;

inline bool GoesByRanks(const pb::StoppingRule& rule) { return rule.test() == "ranks"; }

struct Decision {
  // For each variant but the baselines, in their order.
  std::vector<Finding> findings;
  // Absent when no finding wants seeds.
  std::optional<pb::Batch> next;
};

// Each variant's method and problem, as the spec's stopping rule sees them.
std::vector<Cell> CellsOf(const pb::RunSpec& spec);

// The positions of each problem's variants. Under --until-best each such field runs its own race.
std::vector<std::vector<int>> FieldsOf(const pb::RunSpec& spec);

// Decides which variants need more seeds. A decision depends on the spec's rule and first batch
// and on the scores, and on no earlier call: every look is taken anew, so that a restart changes
// nothing. An object only saves working out the thresholds again. Not thread-safe.
class SequentialAnalysis {
 public:
  // Errors name the flag at fault.
  static absl::StatusOr<SequentialAnalysis> Create(const pb::RunSpec& spec);

  // `scores` must cover the batches that were asked for.
  Decision Decide(const Scores& scores);

  // The values that each side needs before anything can be found.
  int fewest_seeds() const { return fewest_seeds_; }

 private:
  // Which variants are set against which. Both are empty under --until-ci.
  struct Rivals {
    // How many comparisons share alpha.
    int Comparisons() const;

    // Under --until-decided: for each variant, the one that it is compared with, or itself.
    std::vector<int> baselines;
    // Under --until-best.
    std::vector<std::vector<int>> fields;
  };

  SequentialAnalysis(const pb::RunSpec& spec, Rivals rivals);

  Finding Follow(int variant, const Scores& scores);
  void Compare(const metrics::Moments& own, const metrics::Moments& base, Finding& finding);
  void ComparePairs(const metrics::Moments& differences, Finding& finding);
  void CompareRanks(const Scores& scores, Finding& finding);
  void Judge(double variance, int df, Finding& finding);
  void Measure(const metrics::Moments& own, Finding& finding);
  std::optional<pb::Batch> NextBatch(const std::vector<Finding>& findings,
                                     const Scores& scores) const;

  pb::StoppingRule rule_;
  bool paired_;
  Rivals rivals_;
  int batch_size_;
  int64_t highest_first_seed_;
  int fewest_seeds_;
  Boundary boundary_;
  // Student's t for the interval of a mean, by its degrees of freedom.
  std::map<int, double> interval_t_;
};

}  // namespace seedbed::sequential
