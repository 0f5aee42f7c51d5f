// The error rates that docs/stopping.md states. Each test prints what it measured.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>

#include "gtest/gtest.h"
#include "tests/metrics/stats/simulation.h"

namespace seedbed::sequential {
namespace {

constexpr int kStudies = 10'000;
constexpr double kMostFalse = 5.5;
constexpr std::array kShapes = {std::pair(Shape::kNormal, "normal"),
                                std::pair(Shape::kSkewed, "skewed"),
                                std::pair(Shape::kBimodal, "bimodal")};

// Of every variant but the baseline, whose scores are the noise itself.
struct Truth {
  Shape shape = Shape::kNormal;
  double shift = 0;
  double scale = 1;
};

// In percent of the studies, but for `seeds`, the first finding's average.
struct Rates {
  double any_difference = 0;
  double better = 0;
  double equivalent = 0;
  double covered = 0;
  double seeds = 0;
};

Rates Simulate(const pb::RunSpec& spec, const Truth& truth) {
  SequentialAnalysis analysis = SequentialAnalysis::Create(spec).value();
  Noise noise(truth.shape, 1);
  const auto score = [&](int variant) {
    return variant == 0 ? noise.Next() : truth.shift + (truth.scale * noise.Next());
  };
  const auto differs = [](const Finding& finding) {
    return finding.result == Result::kBetter || finding.result == Result::kWorse;
  };
  constexpr double kOne = 100.0 / kStudies;
  Rates rates;
  for (int i = 0; i < kStudies; ++i) {
    const Decision decision = PlayOut(analysis, spec, score);
    const Finding& first = decision.findings[0];
    if (std::ranges::any_of(decision.findings, differs)) rates.any_difference += kOne;
    if (first.result == Result::kBetter) rates.better += kOne;
    if (first.result == Result::kEquivalent) rates.equivalent += kOne;
    if (first.interval && first.interval->low <= truth.shift &&
        truth.shift <= first.interval->high) {
      rates.covered += kOne;
    }
    rates.seeds += static_cast<double>(first.seeds) / kStudies;
  }
  return rates;
}

TEST(ErrorRates, FalseFindingsAreRareWhateverTheShape) {
  for (const int variants : {2, 4}) {
    for (const auto& [shape, name] : kShapes) {
      const Rates rates = Simulate(ComparisonSpec(variants, 3, 30), {.shape = shape});
      std::printf("%d variants, %s: %.2f%% false\n", variants, name, rates.any_difference);
      EXPECT_LE(rates.any_difference, kMostFalse);
      EXPECT_GE(rates.any_difference, 0.5) << "the test spends almost none of its error";
    }
  }
}

// Both variants' seeds of one number share `correlation` of their variance.
Rates SimulatePairs(bool paired, double correlation, double shift) {
  pb::RunSpec spec = ComparisonSpec(2, 3, 30);
  spec.set_paired(paired);
  SequentialAnalysis analysis = SequentialAnalysis::Create(spec).value();
  Noise noise(Shape::kNormal, 1);
  Rates rates;
  for (int i = 0; i < kStudies; ++i) {
    std::vector<double> shared;
    std::array<size_t, 2> drawn = {};
    const auto score = [&](int variant) {
      const size_t seed = drawn.at(variant)++;
      if (seed == shared.size()) shared.push_back(std::sqrt(correlation) * noise.Next());
      return shared[seed] + (std::sqrt(1 - correlation) * noise.Next()) + (variant * shift);
    };
    const Finding finding = PlayOut(analysis, spec, score).findings[0];
    if (finding.result != Result::kOutOfSeeds) rates.any_difference += 100.0 / kStudies;
    rates.seeds += static_cast<double>(finding.seeds) / kStudies;
  }
  std::printf("%s, correlation %g, difference %g: %.1f%% found, at %.1f seeds\n",
              paired ? "paired" : "unpaired", correlation, shift, rates.any_difference,
              rates.seeds);
  return rates;
}

TEST(ErrorRates, PairingSavesSeedsAndCostsLittleWhereTheyShareNothing) {
  EXPECT_LE(SimulatePairs(true, 0.8, 0).any_difference, kMostFalse);
  EXPECT_LE(SimulatePairs(true, 0.8, 1).seeds, 9);
  EXPECT_GE(SimulatePairs(true, 0.8, 0.5).any_difference, 95);
  EXPECT_LE(SimulatePairs(false, 0.8, 0.5).any_difference, 20);
  EXPECT_GE(SimulatePairs(true, 0, 1).any_difference, 91);
}

TEST(ErrorRates, FalseFindingsAreRareWithOtherBatches) {
  for (const auto& [batch, most] : {std::pair(1, 20), std::pair(4, 8), std::pair(10, 45)}) {
    for (const auto& [shape, name] : kShapes) {
      const Rates rates = Simulate(ComparisonSpec(2, batch, most), {.shape = shape});
      std::printf("batches of %d to %d, %s: %.2f%% false\n", batch, most, name,
                  rates.any_difference);
      EXPECT_LE(rates.any_difference, kMostFalse);
    }
  }
}

TEST(ErrorRates, UnequalSpreadsDoLittleHarmUnlessScoresAreSkewed) {
  const Rates normal = Simulate(ComparisonSpec(2, 3, 30), {.scale = 3});
  const Rates skewed = Simulate(ComparisonSpec(2, 3, 30), {.shape = Shape::kSkewed, .scale = 3});
  std::printf("thrice the spread: %.2f%% false if normal, %.2f%% if skewed\n",
              normal.any_difference, skewed.any_difference);
  EXPECT_LE(normal.any_difference, kMostFalse);
  EXPECT_GT(skewed.any_difference, kMostFalse) << "docs/stopping.md states this as a limit";
}

TEST(ErrorRates, RealDifferencesAreFoundEarly) {
  const auto measure = [](double shift) {
    const Rates rates = Simulate(ComparisonSpec(2, 3, 30), {.shift = shift});
    std::printf("difference %g: %.2f%% found, %.1f seeds, %.2f%% covered\n", shift, rates.better,
                rates.seeds, rates.covered);
    EXPECT_GE(rates.covered, 100 - kMostFalse);
    return rates;
  };
  const Rates large = measure(2);
  EXPECT_GE(large.better, 95);
  EXPECT_LE(large.seeds, 12);
  EXPECT_GE(measure(1).better, 85);
  EXPECT_GE(measure(0.5).better, 30);
}

TEST(ErrorRates, EquivalenceIsFoundOnlyWithinTheMargin) {
  pb::RunSpec spec = ComparisonSpec(2, 3, 30);
  spec.mutable_stopping_rule()->set_margin(1);
  const Rates same = Simulate(spec, {});
  const Rates at_margin = Simulate(spec, {.shift = 1});
  std::printf("margin 1: %.2f%% equivalent at no difference (%.1f seeds), %.2f%% at 1\n",
              same.equivalent, same.seeds, at_margin.equivalent);
  EXPECT_GE(same.equivalent, 75);
  EXPECT_LE(same.any_difference, kMostFalse);
  EXPECT_LE(at_margin.equivalent, kMostFalse);
}

TEST(ErrorRates, CoverageUnderUntilCi) {
  for (const int batch : {3, 6}) {
    for (const double width : {2.0, 1.0}) {
      for (const auto& [shape, name] : kShapes) {
        const Rates rates = Simulate(WidthSpec(width, batch, 60), {.shape = shape});
        std::printf("batches of %d, width %g, %s: %.1f%% covered, %.1f seeds\n", batch, width, name,
                    rates.covered, rates.seeds);
        EXPECT_GE(rates.covered, shape == Shape::kNormal ? 90 : 65);
      }
    }
  }
}

}  // namespace
}  // namespace seedbed::sequential
