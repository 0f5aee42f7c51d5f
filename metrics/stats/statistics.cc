#include "metrics/stats/statistics.h"

#include <algorithm>
#include <array>
#include <boost/math/distributions/non_central_t.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace seedbed::metrics {
namespace {

namespace policies = boost::math::policies;

// Boost's default is to throw, and to compute in long double.
using QuietPolicy = policies::policy<policies::domain_error<policies::ignore_error>,
                                     policies::overflow_error<policies::ignore_error>,
                                     policies::evaluation_error<policies::ignore_error>,
                                     policies::rounding_error<policies::ignore_error>,
                                     policies::promote_double<false>>;
using StudentsT = boost::math::students_t_distribution<double, QuietPolicy>;
using NoncentralT = boost::math::non_central_t_distribution<double, QuietPolicy>;

constexpr int64_t kMaxSplits = 200'000;
constexpr int kMaxSeedsNeeded = 100'000;

double SizeOf(Sample sample) { return static_cast<double>(sample.size()); }

// Sums distances from the first value, so that equal values give exactly that
// value, and so a variance of exactly 0.
double MeanOf(Sample sample) {
  double sum = 0;
  for (const double value : sample) sum += value - sample.front();
  return sample.front() + (sum / SizeOf(sample));
}

double VarianceOf(Sample sample) {
  const double mean = MeanOf(sample);
  double squares = 0;
  for (const double value : sample) squares += (value - mean) * (value - mean);
  return squares / (SizeOf(sample) - 1);
}

Interval Interval95(double center, double standard_error, double df) {
  const double margin = StudentQuantile(0.975, df) * standard_error;
  return {.low = center - margin, .high = center + margin};
}

std::optional<TTest> TestDifference(double difference, double variance, double df) {
  if (variance <= 0 || !std::isfinite(variance)) return std::nullopt;
  const double standard_error = std::sqrt(variance);
  const double t = difference / standard_error;
  return TTest{.t = t,
               .df = df,
               .p = StudentTwoSidedP(t, df),
               .ci95 = Interval95(difference, standard_error, df)};
}

// Two sums of these values that are closer than this differ only by rounding.
double RoundingTolerance(Sample a, Sample b) {
  double largest = 0;
  for (const double value : a) largest = std::max(largest, std::abs(value));
  for (const double value : b) largest = std::max(largest, std::abs(value));
  return 1e-12 * largest;
}

bool TooManySplits(size_t total, size_t chosen) {
  int64_t splits = 1;
  for (size_t i = 1; i <= chosen && splits <= kMaxSplits; ++i) {
    splits = splits * static_cast<int64_t>(total - chosen + i) / static_cast<int64_t>(i);
  }
  return splits > kMaxSplits;
}

// At [k], in rising order, the sum of each choice of k values, for k up to `most`.
std::vector<std::vector<double>> SumsOfChoices(Sample values, size_t most) {
  std::vector<std::vector<double>> sums(most + 1);
  sums[0] = {0};
  for (const double value : values) {
    for (size_t k = most; k > 0; --k) {
      for (const double sum : sums[k - 1]) sums[k].push_back(sum + value);
    }
  }
  for (std::vector<double>& of_size : sums) std::sort(of_size.begin(), of_size.end());
  return sums;
}

// Counts the choices of `count` values by their sums. It pairs the choices from one half with those
// from the other, and so lists 2,000 sums for 10 of 20 values, not 185,000.
class ChoiceCounter {
 public:
  ChoiceCounter(Sample values, size_t count)
      : left_(SumsOfChoices(values.first(values.size() / 2), count)),
        right_(SumsOfChoices(values.subspan(values.size() / 2), count)) {}

  int64_t Below(double limit) const {
    int64_t choices = 0;
    for (size_t k = 0; k < left_.size(); ++k) {
      const std::vector<double>& rest = right_[right_.size() - 1 - k];
      size_t fitting = rest.size();
      for (const double sum : left_[k]) {
        while (fitting > 0 && sum + rest[fitting - 1] >= limit) --fitting;
        choices += static_cast<int64_t>(fitting);
      }
    }
    return choices;
  }
  int64_t UpTo(double limit) const { return Below(std::nextafter(limit, HUGE_VAL)); }

 private:
  std::vector<std::vector<double>> left_;
  std::vector<std::vector<double>> right_;
};

}  // namespace

SampleStatistics Describe(Sample sample) {
  std::vector<double> sorted(sample.begin(), sample.end());
  std::ranges::sort(sorted);
  const size_t n = sorted.size();
  SampleStatistics result;
  result.n = static_cast<int>(n);
  result.mean = MeanOf(sample);
  result.median = std::midpoint(sorted[(n - 1) / 2], sorted[n / 2]);
  result.iqm = MeanOf(Sample(sorted).subspan(n / 4, n - (2 * (n / 4))));
  if (n < 2) return result;
  const double deviation = std::sqrt(VarianceOf(sample));
  const double standard_error = deviation / std::sqrt(SizeOf(sample));
  result.std = deviation;
  result.sem = standard_error;
  result.ci95 = Interval95(result.mean, standard_error, SizeOf(sample) - 1);
  return result;
}

double StudentQuantile(double probability, double df) {
  return boost::math::quantile(StudentsT(df), probability);
}

double StudentTwoSidedP(double t, double df) {
  return 2 * boost::math::cdf(StudentsT(df), -std::abs(t));
}

double CombinedDf(std::span<const VariancePart> parts) {
  double total = 0;
  for (const VariancePart& part : parts) total += part.variance;
  // In shares, since squared variances overflow or vanish at extreme scales.
  double inverse = 0;
  for (const VariancePart& part : parts) inverse += std::pow(part.variance / total, 2) / part.df;
  return 1 / inverse;
}

std::optional<TTest> WelchTest(Sample a, Sample b) {
  if (a.size() < 2 || b.size() < 2) return std::nullopt;
  const std::array parts = {VariancePart{VarianceOf(a) / SizeOf(a), SizeOf(a) - 1},
                            VariancePart{VarianceOf(b) / SizeOf(b), SizeOf(b) - 1}};
  const double variance = parts[0].variance + parts[1].variance;
  if (variance == 0) return std::nullopt;
  return TestDifference(MeanOf(a) - MeanOf(b), variance, CombinedDf(parts));
}

std::optional<TTest> PairedTest(Sample a, Sample b) {
  if (a.size() != b.size() || a.size() < 2) return std::nullopt;
  std::vector<double> differences(a.size());
  std::ranges::transform(a, b, differences.begin(), std::minus<>());
  const auto [least, most] = std::ranges::minmax(differences);
  if (most - least <= RoundingTolerance(a, b)) return std::nullopt;
  return TestDifference(MeanOf(differences), VarianceOf(differences) / SizeOf(a), SizeOf(a) - 1);
}

double ProbabilityOfImprovement(Sample a, Sample b) {
  std::vector<double> sorted(b.begin(), b.end());
  std::ranges::sort(sorted);
  double wins = 0;
  for (const double value : a) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    wins += static_cast<double>(first - sorted.begin()) + (static_cast<double>(last - first) / 2);
  }
  return wins / (SizeOf(a) * SizeOf(b));
}

std::optional<Permutation> PermutationTest(Sample a, Sample b) {
  if (a.size() > b.size()) std::swap(a, b);  // Choosing the smaller group is quicker.
  if (a.size() < 2 || TooManySplits(a.size() + b.size(), a.size())) return std::nullopt;
  std::vector<double> pooled(a.begin(), a.end());
  pooled.insert(pooled.end(), b.begin(), b.end());
  // The means differ in step with how far the smaller group's sum is from its share of the total.
  const double share = MeanOf(pooled) * SizeOf(a);
  const double observed = std::accumulate(a.begin(), a.end(), 0.0);
  if (!std::isfinite(share) || !std::isfinite(observed)) return std::nullopt;
  const double tolerance = RoundingTolerance(a, b) * SizeOf(a);
  const double distance = std::abs(observed - share) - tolerance;
  const ChoiceCounter choices(pooled, a.size());

  Permutation result = {.splits = choices.Below(HUGE_VAL)};
  const int64_t less_extreme =
      distance > 0 ? choices.Below(share + distance) - choices.UpTo(share - distance) : 0;
  result.as_extreme = result.splits - std::max<int64_t>(less_extreme, 0);
  const int64_t at_least = result.splits - choices.Below(observed - tolerance);
  const int64_t at_most = choices.UpTo(observed + tolerance);
  const auto splits = static_cast<double>(result.splits);
  result.p = static_cast<double>(result.as_extreme) / splits;
  result.p_doubled_tail =
      std::min(1.0, 2 * static_cast<double>(std::min(at_least, at_most)) / splits);
  return result;
}

double CleanSplitP(size_t size_a, size_t size_b) {
  double p = size_a == size_b ? 2 : 1;
  for (size_t i = 1; i <= size_a; ++i)
    p *= static_cast<double>(i) / static_cast<double>(size_b + i);
  return p;
}

std::optional<double> SignFlipP(Sample differences) {
  const int pairs = static_cast<int>(differences.size());
  const double tolerance = RoundingTolerance(differences, {}) * pairs;
  const auto [least, most] = std::ranges::minmax(differences);
  if (most - least <= tolerance) return most == 0 ? 1 : std::ldexp(2, -pairs);
  if (std::ldexp(1, pairs) > kMaxSplits) return std::nullopt;
  std::vector<double> sums = {0};
  for (const double difference : differences) {
    for (size_t i = 0, known = sums.size(); i < known; ++i) {
      sums.push_back(sums[i] - difference);
      sums[i] += difference;
    }
  }
  const auto as_extreme = std::ranges::count_if(
      sums, [&](double sum) { return std::abs(sum) >= std::abs(sums[0]) - tolerance; });
  return static_cast<double>(as_extreme) / SizeOf(sums);
}

std::vector<double> HolmAdjust(Sample p_values) {
  std::vector<size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return p_values[i]; });
  std::vector<double> adjusted(p_values.size());
  double remaining = SizeOf(p_values);
  double highest = 0;
  for (const size_t i : order) {
    highest = std::max(highest, std::min(1.0, remaining * p_values[i]));
    adjusted[i] = highest;
    --remaining;
  }
  return adjusted;
}

double WelchPower(const Effect& effect, int seeds) {
  const double noncentrality = std::abs(effect.d) * std::sqrt(seeds / 2.0);
  if (noncentrality > 1e4) return 1;  // Beyond what the series can be summed for.
  const double share = 1 / (1 + (effect.std_ratio * effect.std_ratio));
  const double df = (seeds - 1) / ((share * share) + ((1 - share) * (1 - share)));
  const double critical = StudentQuantile(1 - (effect.alpha / 2), df);
  const NoncentralT actual(df, noncentrality);
  return boost::math::cdf(boost::math::complement(actual, critical)) +
         boost::math::cdf(actual, -critical);
}

std::optional<int> SeedsNeeded(const Effect& effect, double power) {
  const auto suffices = [&](int seeds) { return WelchPower(effect, seeds) >= power; };
  int too_few = 1;
  int enough = 2;
  while (!suffices(enough)) {
    if (enough == kMaxSeedsNeeded) return std::nullopt;
    too_few = enough;
    enough = std::min(2 * enough, kMaxSeedsNeeded);
  }
  while (enough - too_few > 1) {
    const int middle = std::midpoint(too_few, enough);
    (suffices(middle) ? enough : too_few) = middle;
  }
  return enough;
}

}  // namespace seedbed::metrics
