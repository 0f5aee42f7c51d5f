#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// Statistics across seeds. Every input must be finite, and every sample must
// have a value. What is undefined is nullopt, never 0. Differences are `a`
// minus `b`, and p values are two-sided.
namespace seedbed::metrics {

using Sample = std::span<const double>;

struct Interval {
  double low = 0;
  double high = 0;
};

struct SampleStatistics {
  int n = 0;
  double mean = 0;
  double median = 0;
  double iqm = 0;  // The mean without floor(n/4) values at each end.
  // These need two values, and have no width when all values are equal.
  std::optional<double> std;  // Divides by n - 1.
  std::optional<double> sem;
  std::optional<Interval> ci95;  // Of the mean, from Student's t.
};

SampleStatistics Describe(Sample sample);

// The value that Student's t with `df` > 0 stays below with `probability`,
// which lies strictly between 0 and 1.
double StudentQuantile(double probability, double df);

// The chance that Student's t with `df` > 0 is at least as far from 0 as `t`.
double StudentTwoSidedP(double t, double df);

struct TTest {
  double t = 0;
  double df = 0;
  double p = 0;
  Interval ci95;  // Of the difference.
};

// Of an estimate whose variance is the sum of `parts`, each estimated with its own `df`.
struct VariancePart {
  double variance = 0;
  double df = 0;
};
// Welch and Satterthwaite's degrees of freedom. Some variance must be above 0.
double CombinedDf(std::span<const VariancePart> parts);

// Undefined when a side has one value, or both are constant.
std::optional<TTest> WelchTest(Sample a, Sample b);

// Pairs by position. Undefined when the sizes differ or all differences are
// equal.
std::optional<TTest> PairedTest(Sample a, Sample b);

// The share of all pairs in which the value from `a` is larger; ties count
// half.
double ProbabilityOfImprovement(Sample a, Sample b);

struct Permutation {
  int64_t splits = 0;      // Ways to deal the pooled values into groups of these sizes.
  int64_t as_extreme = 0;  // Those whose means differ at least as much as observed.
  double p = 0;
  double p_doubled_tail = 0;  // Twice the smaller tail, as scipy gives by default.
};

// Exact. Undefined when a side has one value, or above 200,000 splits.
std::optional<Permutation> PermutationTest(Sample a, Sample b);

// The exact test's p, for any number of seeds, where each side is constant and the two differ.
double CleanSplitP(size_t size_a, size_t size_b);

// The exact test for pairs: the share of the ways to give signs to `differences` that sum at least
// as far from 0. Undefined above 17 pairs, unless all differences are equal.
std::optional<double> SignFlipP(Sample differences);

// Holm's adjustment of a family of p values, in the order given.
std::vector<double> HolmAdjust(Sample p_values);

// A difference that a Welch test is meant to find.
struct Effect {
  double d = 0;          // The true difference over sqrt((var_a + var_b) / 2).
  double std_ratio = 1;  // Of the two true deviations, either way round; may be 0.
  double alpha = 0.05;
};

// The chance of finding `effect` with `seeds` >= 2 in each group.
double WelchPower(const Effect& effect, int seeds);

// The least seeds a group, from 2, that have `power`. Undefined above 100,000.
std::optional<int> SeedsNeeded(const Effect& effect, double power = 0.8);

}  // namespace seedbed::metrics
