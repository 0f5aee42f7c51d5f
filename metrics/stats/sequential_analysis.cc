#include "metrics/stats/sequential_analysis.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "metrics/stats/reduction.h"

namespace seedbed::sequential {
namespace {

constexpr double kLeastAlpha = 1e-6;
constexpr double kMostAlpha = 0.5;
constexpr double kIntervalLevel = 0.05;
// A variant is given up when this many seeds, or more, have given no value between them.
constexpr int kFruitlessSeeds = 3;

absl::Status CheckSeedLimit(const pb::RunSpec& spec) {
  const int most = spec.stopping_rule().max_seeds();
  if (spec.batches().empty() || spec.batches(0).seeds().empty()) return Invalid("--seeds is empty");
  const auto& first = spec.batches(0).seeds();
  if (most < first.size()) {
    return Invalid("--max-seeds ", most, " is below the first batch, which is the ",
                   Count(first.size(), "seed"), " of --seeds; raise it, or name fewer seeds");
  }
  if (most > int64_t{kMaxBatches} * first.size()) {
    return Invalid("--max-seeds ", most, " would take more than ", kMaxBatches,
                   " batches; lower it, or name more --seeds for a batch");
  }
  if (int64_t{most} * spec.variants_size() > kMaxTasks) {
    return Invalid("--max-seeds ", most, " could make more tasks than the limit of ", kMaxTasks);
  }
  if (std::ranges::max(first) > std::numeric_limits<int64_t>::max() - most) {
    return Invalid("--seeds leaves no room to number further seeds; use smaller ones");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> FindBaselines(const pb::RunSpec& spec) {
  if (spec.variants_size() < 2) {
    return Invalid(
        "--until-decided needs variants to compare; add --vary NAME=A,B, or use --until-ci WIDTH "
        "for one setting");
  }
  const std::vector<Cell> cells = CellsOf(spec);
  ASSIGN_OR_RETURN(const std::string method,
                   FindBaselineMethod(cells, spec.stopping_rule().baseline()));
  if (std::ranges::count(cells, method, &Cell::method) == std::ssize(cells)) {
    return Invalid("--until-decided needs methods to compare within each ", spec.by(),
                   "; add --vary NAME=A,B");
  }
  std::vector<int> baselines;
  for (const std::optional<size_t> baseline : BaselinesOf(cells, method)) {
    if (!baseline) {
      return Invalid("the baseline ", method, " does not run on the problem of ",
                     cells[baselines.size()].variant, "; add it, or pass --by none");
    }
    baselines.push_back(static_cast<int>(*baseline));
  }
  return baselines;
}

// The error that each comparison may spend: Bonferroni's share.
double AlphaOfEach(const pb::StoppingRule& rule, const std::vector<int>& baselines) {
  int comparisons = 0;
  for (int variant = 0; variant < std::ssize(baselines); ++variant) {
    if (baselines[variant] != variant) ++comparisons;
  }
  return rule.alpha() / std::max(1, comparisons);
}

// The seeds after each batch, from the first that reaches `fewest`.
std::vector<int> PlanLooks(int batch_size, int fewest, int most) {
  std::vector<int> looks;
  for (int seeds = 0; seeds < most;) {
    seeds = std::min(seeds + batch_size, most);
    if (seeds >= fewest) looks.push_back(seeds);
  }
  return looks;
}

std::optional<metrics::Interval> Around(double center, double reach) {
  if (!std::isfinite(center + reach) || !std::isfinite(center - reach)) return std::nullopt;
  return metrics::Interval{.low = center - reach, .high = center + reach};
}

}  // namespace

std::vector<Cell> CellsOf(const pb::RunSpec& spec) {
  const std::string by = spec.by() == kNoProblemAxis ? "" : spec.by();
  std::vector<Cell> cells;
  for (const pb::Variant& variant : spec.variants()) {
    cells.push_back(Cell::Of(variant.name(), CoordinatesOf(variant), by));
  }
  return cells;
}

// The mean and variance of the values so far, by Welford's method.
class SequentialAnalysis::Moments {
 public:
  void Add(double value) {
    if (!std::isfinite(value)) return;
    const double distance = value - mean_;
    mean_ += distance / ++count_;
    squares_ += distance * (value - mean_);
  }

  int count() const { return count_; }
  double mean() const { return mean_; }
  // Requires two values.
  double VarianceOfMean() const { return squares_ / (count_ - 1) / count_; }

 private:
  int count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

absl::StatusOr<SequentialAnalysis> SequentialAnalysis::Create(const pb::RunSpec& spec) {
  const pb::StoppingRule& rule = spec.stopping_rule();
  if (rule.until_decided() == (rule.ci_width() > 0)) {
    return Invalid("give one of --until-decided and --until-ci, not both");
  }
  RETURN_IF_ERROR(Annotate(metrics::Reduction::Parse(rule.reduce()).status(), "--reduce"));
  RETURN_IF_ERROR(CheckSeedLimit(spec));
  if (!rule.until_decided()) return SequentialAnalysis(spec, {});
  if (std::isnan(rule.alpha()) || rule.alpha() < kLeastAlpha || rule.alpha() > kMostAlpha) {
    return Invalid("--alpha is the chance of a false finding, from ", kLeastAlpha, " to ",
                   kMostAlpha, ", such as 0.05; not ", rule.alpha());
  }
  ASSIGN_OR_RETURN(Baselines baselines, FindBaselines(spec));
  return SequentialAnalysis(spec, std::move(baselines));
}

SequentialAnalysis::SequentialAnalysis(const pb::RunSpec& spec, Baselines baselines)
    : rule_(spec.stopping_rule()),
      paired_(spec.paired()),
      baselines_(std::move(baselines)),
      batch_size_(spec.batches(0).seeds_size()),
      highest_first_seed_(std::ranges::max(spec.batches(0).seeds())),
      fewest_seeds_(baselines_.empty() ? 2 : FewestSeeds(AlphaOfEach(rule_, baselines_))),
      boundary_(PlanLooks(batch_size_, fewest_seeds_, rule_.max_seeds()),
                AlphaOfEach(rule_, baselines_)) {}

Decision SequentialAnalysis::Decide(const Scores& scores) {
  Decision decision;
  for (int variant = 0; variant < std::ssize(scores); ++variant) {
    if (!baselines_.empty() && baselines_[variant] == variant) continue;
    decision.findings.push_back(Follow(variant, scores));
  }
  decision.next = NextBatch(decision.findings, scores);
  return decision;
}

Finding SequentialAnalysis::Follow(int variant, const Scores& scores) {
  Finding finding = {.variant = variant};
  if (!baselines_.empty()) finding.baseline = baselines_[variant];
  const std::vector<double>& own_scores = scores[variant];
  const std::vector<double>& base_scores = scores[finding.baseline.value_or(variant)];
  const auto available = static_cast<int>(std::min(own_scores.size(), base_scores.size()));
  const int most = rule_.max_seeds();
  Moments own;
  Moments base;
  Moments differences;
  while (finding.result == Result::kOpen && finding.seeds < available) {
    for (const int end = std::min(finding.seeds + batch_size_, available); finding.seeds < end;
         ++finding.seeds) {
      own.Add(own_scores[finding.seeds]);
      base.Add(base_scores[finding.seeds]);
      differences.Add(own_scores[finding.seeds] - base_scores[finding.seeds]);
    }
    finding.values = own.count();
    if (own.count() == 0 || base.count() == 0) {
      if (finding.seeds >= std::min(kFruitlessSeeds, most)) finding.result = Result::kNoValues;
      continue;
    }
    if (!finding.baseline) {
      Measure(own, finding);
    } else if (paired_) {
      ComparePairs(differences, finding);
    } else {
      Compare(own, base, finding);
    }
    if (finding.result == Result::kOpen && finding.seeds >= most) {
      finding.result = Result::kOutOfSeeds;
    }
  }
  return finding;
}

void SequentialAnalysis::Compare(const Moments& own, const Moments& base, Finding& finding) {
  finding.estimate = own.mean() - base.mean();
  const int smaller_side = std::min(own.count(), base.count());
  if (smaller_side < fewest_seeds_) return;
  // Welch's statistic, with the fewest degrees of freedom that it can have. His own estimate of
  // them leaves no slack for thresholds that were worked out for a known variance.
  Judge(own.VarianceOfMean() + base.VarianceOfMean(), smaller_side - 1, finding);
}

void SequentialAnalysis::ComparePairs(const Moments& differences, Finding& finding) {
  finding.values = differences.count();
  if (differences.count() > 0) finding.estimate = differences.mean();
  if (differences.count() < std::max(fewest_seeds_, 3)) return;
  // One degree of freedom fewer than a single look would have, for the same slack.
  Judge(differences.VarianceOfMean(), differences.count() - 2, finding);
}

void SequentialAnalysis::Judge(double variance, int df, Finding& finding) {
  const std::vector<int>& looks = boundary_.looks();
  const auto look = std::lower_bound(looks.begin(), looks.end(), finding.seeds);
  if (look == looks.end()) return;
  const double critical = CriticalT(boundary_.Level(look - looks.begin()), df);
  finding.interval = Around(*finding.estimate, critical * std::sqrt(variance));
  if (!finding.interval) return;
  const auto [low, high] = *finding.interval;
  if (-rule_.margin() < low && high < rule_.margin()) {
    finding.result = Result::kEquivalent;
  } else if (low > 0 || high < 0) {
    finding.result = (high < 0) == rule_.minimize() ? Result::kBetter : Result::kWorse;
  }
}

void SequentialAnalysis::Measure(const Moments& own, Finding& finding) {
  finding.estimate = own.mean();
  if (own.count() < fewest_seeds_) return;
  const double reach = CriticalT(kIntervalLevel, own.count() - 1) * std::sqrt(own.VarianceOfMean());
  finding.interval = Around(own.mean(), reach);
  if (2 * reach <= rule_.ci_width()) finding.result = Result::kPrecise;
}

double SequentialAnalysis::CriticalT(double level, int df) {
  const auto [known, is_new] = critical_t_.try_emplace({level, df});
  if (is_new) known->second = -metrics::StudentQuantile(level / 2, df);
  return known->second;
}

// Open variants have equally many seeds, unless a seed that had failed was resumed and reopened a
// question. That variant then catches up, on the seeds that the others had.
std::optional<pb::Batch> SequentialAnalysis::NextBatch(const std::vector<Finding>& findings,
                                                       const Scores& scores) const {
  int done = rule_.max_seeds();
  for (const Finding& finding : findings) {
    if (finding.result == Result::kOpen) done = std::min(done, finding.seeds);
  }
  std::vector<bool> wanted(scores.size());
  for (const Finding& finding : findings) {
    if (finding.result != Result::kOpen) continue;
    wanted[finding.variant] = true;
    if (finding.baseline) wanted[*finding.baseline] = true;
  }

  pb::Batch batch;
  for (int index = done; index < std::min(done + batch_size_, rule_.max_seeds()); ++index) {
    batch.add_seeds(highest_first_seed_ + (index - batch_size_ + 1));
  }
  for (int variant = 0; variant < std::ssize(scores); ++variant) {
    if (wanted[variant] && std::ssize(scores[variant]) == done) batch.add_variants(variant);
  }
  if (batch.seeds().empty() || batch.variants().empty()) return std::nullopt;
  return batch;
}

}  // namespace seedbed::sequential
