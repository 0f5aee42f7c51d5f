#include "metrics/stats/suite.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <random>
#include <utility>

namespace seedbed::metrics {
namespace {

constexpr double kPercentileTail = 0.025;

// One method's scores, problem after problem and each problem's in rising order, with how often the
// current resample has each. That is once, until the first Redraw().
class Resample {
 public:
  explicit Resample(const SuiteScores& by_problem) {
    for (const std::vector<double>& own : by_problem) {
      scores.insert(scores.end(), own.begin(), own.end());
      std::sort(scores.end() - std::ssize(own), scores.end());
      starts.push_back(scores.size());
    }
    counts.assign(scores.size(), 1);
  }

  size_t problems() const { return starts.size() - 1; }
  size_t seeds(size_t problem) const { return starts[problem + 1] - starts[problem]; }
  bool ShowsSpread() const {
    return std::ranges::adjacent_find(starts, [](size_t a, size_t b) { return b - a < 2; }) ==
           starts.end();
  }

  // One random word serves for several draws: each takes the whole part of a fraction times n, and
  // leaves the rest for the next. The standard's distributions are slower, and differ by library.
  void Redraw(std::mt19937_64& random) {
    constexpr int kUsableBits = 40;  // The other 24 keep the draws even.
    std::ranges::fill(counts, 0);
    uint64_t fraction = 0;
    int bits_left = 0;
    for (size_t problem = 0; problem < problems(); ++problem) {
      const uint64_t n = seeds(problem);
      const auto bits = static_cast<int>(std::bit_width(n - 1));
      int* const own = &counts[starts[problem]];
      for (uint64_t draw = 0; draw < n; ++draw, bits_left -= bits) {
        if (bits_left < bits) {
          fraction = random();
          bits_left = kUsableBits;
        }
        const auto choice = static_cast<uint64_t>((static_cast<__uint128_t>(fraction) * n) >> 64);
        ++own[choice];
        fraction *= n;
      }
    }
  }

  std::vector<double> scores;
  std::vector<int> counts;
  std::vector<size_t> starts = {0};  // Of each problem, and the end.
};

// Linear between the two nearest, as numpy's. It reorders `values`.
double QuantileOf(std::vector<double>& values, double probability) {
  const double position = probability * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()),
                   position - std::floor(position));
}

Interval Between(std::vector<double>& draws, double tail) {
  return {.low = QuantileOf(draws, tail), .high = QuantileOf(draws, 1 - tail)};
}

// A bootstrap of n seeds sees (n - 1)/n of their variance, and takes it as known. This tail makes
// up for both: Phi(-sqrt(n/(n - 1)) * t(0.975, df)).
double ExpandedTail(const std::vector<VariancePart>& parts) {
  double variance = 0;
  double seen = 0;
  for (const VariancePart& part : parts) {
    variance += part.variance;
    seen += part.variance * part.df / (part.df + 1);
  }
  const bool varies = variance > 0 && std::isfinite(variance);
  const double df = varies ? CombinedDf(parts) : std::ranges::min(parts, {}, &VariancePart::df).df;
  const double inflation = varies ? variance / seen : (df + 1) / df;
  const double z = std::sqrt(inflation) * StudentQuantile(1 - kPercentileTail, df);
  return std::erfc(z / std::numbers::sqrt2) / 2;
}

std::vector<VariancePart> PartsWithin(SuiteScores scores, double least, double most) {
  std::vector<VariancePart> parts;
  for (std::vector<double>& own : scores) {
    for (double& score : own) score = std::clamp(score, least, most);
    const SampleStatistics clipped = Describe(own);
    parts.push_back({.variance = std::pow(clipped.sem.value_or(0), 2), .df = clipped.n - 1.0});
  }
  return parts;
}

// Takes the statistics of a resample.
class Aggregator {
 public:
  Aggregator(const Resample& resample, Sample thresholds)
      : resample_(resample),
        total_(static_cast<double>(resample.scores.size())),
        trimmed_(std::floor(total_ / 4)),
        capped_(resample.scores),
        drawn_(resample.scores.size()),
        weight_below_(resample.scores.size() + 1),
        means_(resample.problems()) {
    for (size_t problem = 0; problem < resample.problems(); ++problem) {
      const double weight =
          total_ / static_cast<double>(resample.problems() * resample.seeds(problem));
      for (size_t i = resample.starts[problem]; i < resample.starts[problem + 1]; ++i) {
        ranked_.push_back({.score = resample.scores[i], .weight = weight, .position = i});
      }
    }
    for (double& score : capped_) score = std::min(score, 1.0);
    std::ranges::sort(ranked_, {}, &Ranked::score);
    for (const double threshold : thresholds) {
      cuts_.push_back(std::ranges::upper_bound(ranked_, threshold, {}, &Ranked::score) -
                      ranked_.begin());
    }
  }

  // Calls `note` with each statistic of `into`, and its value in the current resample.
  template <typename Note>
  void Measure(Aggregates& into, const Note& note) {
    double mean = 0;
    double capped_mean = 0;
    for (size_t problem = 0; problem < means_.size(); ++problem) {
      double sum = 0;
      double capped = 0;
      for (size_t i = resample_.starts[problem]; i < resample_.starts[problem + 1]; ++i) {
        const double count = drawn_[i] = resample_.counts[i];
        sum += count * resample_.scores[i];
        capped += count * capped_[i];
      }
      const auto seeds = static_cast<double>(resample_.seeds(problem));
      means_[problem] = sum / seeds;
      mean += means_[problem];
      capped_mean += capped / seeds;
    }
    const auto problems = static_cast<double>(means_.size());
    note(into.mean, mean / problems);
    note(into.optimality_gap, 1 - (capped_mean / problems));
    note(into.median, QuantileOf(means_, 0.5));

    const double weight = SumWeights();
    note(into.iqm, Iqm());
    for (size_t i = 0; i < cuts_.size(); ++i) {
      note(into.profile[i], (weight - weight_below_[cuts_[i]]) / weight);
    }
  }

  // The least and the greatest score that the IQM kept, when last measured.
  Interval Kept() const {
    const auto [first, last] = KeptRanks();
    return {.low = ranked_[first].score, .high = ranked_[last].score};
  }

 private:
  struct Ranked {
    double score = 0;
    double weight = 0;  // 1 where all problems have equally many seeds.
    size_t position = 0;
  };

  // Fills `weight_below_`, two ranks at a time, since each sum must wait for the one before.
  double SumWeights() {
    const auto weight_at = [&](size_t rank) {
      return ranked_[rank].weight * drawn_[ranked_[rank].position];
    };
    double weight = 0;
    size_t rank = 0;
    for (; rank + 1 < ranked_.size(); rank += 2) {
      const double first = weight_at(rank);
      weight_below_[rank + 1] = weight + first;
      weight_below_[rank + 2] = weight += first + weight_at(rank + 1);
    }
    if (rank < ranked_.size()) weight_below_[rank + 1] = weight += weight_at(rank);
    return weight;
  }

  std::pair<size_t, size_t> KeptRanks() const {
    const auto begin = weight_below_.begin() + 1;
    const auto end = weight_below_.end() - 1;
    return {std::upper_bound(begin, end, trimmed_) - begin,
            std::lower_bound(begin, end, total_ - trimmed_) - begin};
  }

  double Iqm() const {
    const auto [first, last] = KeptRanks();
    double sum = 0;
    double from = trimmed_;
    for (size_t rank = first; rank < last; ++rank) {
      sum += (weight_below_[rank + 1] - from) * ranked_[rank].score;
      from = weight_below_[rank + 1];
    }
    sum += (total_ - trimmed_ - from) * ranked_[last].score;
    return sum / (total_ - (2 * trimmed_));
  }

  const Resample& resample_;
  const double total_;
  const double trimmed_;  // The weight that the IQM drops at each end.
  std::vector<Ranked> ranked_;
  std::vector<size_t> cuts_;    // For each threshold, the first rank above it.
  std::vector<double> capped_;  // The scores, at most 1.
  std::vector<double> drawn_;   // The counts.
  std::vector<double> weight_below_;
  std::vector<double> means_;
};

// Counts the pairs of seeds that one resample wins against another.
class Contest {
 public:
  Contest(const Resample& a, const Resample& b) : a_(a), b_(b), drawn_before_(b.scores.size() + 1) {
    for (size_t problem = 0; problem < a.problems(); ++problem) {
      const double* rivals = b.scores.data();
      for (size_t i = a.starts[problem]; i < a.starts[problem + 1]; ++i) {
        const auto [first, last] = std::equal_range(rivals + b.starts[problem],
                                                    rivals + b.starts[problem + 1], a.scores[i]);
        ties_.emplace_back(first - rivals, last - rivals);
      }
    }
  }

  double ShareWon() {
    std::partial_sum(b_.counts.begin(), b_.counts.end(), drawn_before_.begin() + 1);
    double share = 0;
    for (size_t problem = 0; problem < a_.problems(); ++problem) {
      const auto earlier = static_cast<int64_t>(b_.starts[problem]);
      int64_t half_wins = 0;
      for (size_t i = a_.starts[problem]; i < a_.starts[problem + 1]; ++i) {
        half_wins += a_.counts[i] * (drawn_before_[ties_[i].first] +
                                     drawn_before_[ties_[i].second] - (2 * earlier));
      }
      share += static_cast<double>(half_wins) /
               static_cast<double>(2 * a_.seeds(problem) * b_.seeds(problem));
    }
    return share / static_cast<double>(a_.problems());
  }

 private:
  const Resample& a_;
  const Resample& b_;
  // For each of a's scores, the range of b's that equal it.
  std::vector<std::pair<size_t, size_t>> ties_;
  std::vector<int64_t> drawn_before_;  // Each of b's scores.
};

}  // namespace

Estimate EstimateFrom(Resampled statistic) {
  Estimate estimate = {.value = statistic.value};
  const auto is_finite = [](double draw) { return std::isfinite(draw); };
  if (statistic.draws.empty() || !std::ranges::all_of(statistic.draws, is_finite)) return estimate;
  estimate.percentile = Between(statistic.draws, kPercentileTail);
  if (!statistic.parts.empty())
    estimate.expanded = Between(statistic.draws, ExpandedTail(statistic.parts));
  return estimate;
}

Resampled Difference(Resampled a, const Resampled& b) {
  a.value -= b.value;
  if (b.draws.empty()) a.draws.clear();
  for (size_t i = 0; i < a.draws.size(); ++i) a.draws[i] -= b.draws[i];
  a.parts.insert(a.parts.end(), b.parts.begin(), b.parts.end());
  return a;
}

Aggregates Aggregate(const SuiteScores& scores, Sample thresholds, const Bootstrap& bootstrap) {
  Resample resample(scores);
  Aggregator aggregator(resample, thresholds);
  Aggregates result;
  result.profile.resize(thresholds.size());
  aggregator.Measure(result, [](Resampled& statistic, double value) { statistic.value = value; });
  if (!resample.ShowsSpread()) return result;

  const Interval kept = aggregator.Kept();
  result.iqm.parts = PartsWithin(scores, kept.low, kept.high);
  result.mean.parts = PartsWithin(scores, -HUGE_VAL, HUGE_VAL);
  result.optimality_gap.parts = PartsWithin(scores, -HUGE_VAL, 1);
  std::mt19937_64 random(bootstrap.seed);
  for (int i = 0; i < bootstrap.resamples; ++i) {
    resample.Redraw(random);
    aggregator.Measure(
        result, [](Resampled& statistic, double value) { statistic.draws.push_back(value); });
  }
  return result;
}

Resampled ImprovementAcross(const SuiteScores& a, const SuiteScores& b,
                            const Bootstrap& bootstrap) {
  Resample own(a);
  Resample other(b);
  Contest contest(own, other);
  Resampled result = {.value = contest.ShareWon()};
  if (!own.ShowsSpread() || !other.ShowsSpread()) return result;

  for (size_t problem = 0; problem < a.size(); ++problem) {
    const size_t seeds = std::min(own.seeds(problem), other.seeds(problem));
    result.parts.push_back({.variance = 1, .df = static_cast<double>(seeds - 1)});
  }
  std::mt19937_64 random(bootstrap.seed);
  for (int i = 0; i < bootstrap.resamples; ++i) {
    own.Redraw(random);
    other.Redraw(random);
    result.draws.push_back(contest.ShareWon());
  }
  return result;
}

}  // namespace seedbed::metrics
