// The error rates that docs/error-rates.md states. Each test prints what it measured.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "metrics/stats/shared_luck.h"
#include "tests/metrics/stats/simulation.h"

namespace seedbed::sequential {
namespace {

constexpr double kMostFalse = 5.5;
constexpr std::array kShapes = {std::pair(Shape::kNormal, "normal"),
                                std::pair(Shape::kSkewed, "skewed"),
                                std::pair(Shape::kBimodal, "bimodal")};

// Batches, and the most seeds.
constexpr std::array kOtherPlans = {std::pair(1, 20), std::pair(4, 8), std::pair(10, 45)};

// Of every variant but the baseline, whose scores are the noise itself.
struct Truth {
  Shape shape = Shape::kNormal;
  double shift = 0;
  double scale = 1;
  // The share of their variance that the variants' seeds of one number have in common.
  double correlation = 0;
  // The share of all variants' seeds that fail.
  double lost = 0;
};

// In percent of the studies, but for `seeds`, the first finding's average.
struct Rates {
  double any_difference = 0;
  double better = 0;
  double equivalent = 0;
  double covered = 0;
  double seeds = 0;
};

Rates Simulate(const pb::RunSpec& spec, const Truth& truth, int studies = Studies()) {
  SequentialAnalysis analysis = SequentialAnalysis::Create(spec).value();
  Noise noise(truth.shape, 1);
  const auto differs = [](const Finding& finding) {
    return finding.result == Result::kBetter || finding.result == Result::kWorse;
  };
  const double one = 100.0 / studies;
  Rates rates;
  for (int i = 0; i < studies; ++i) {
    SharedNoise luck(noise, spec.variants_size(), truth.correlation);
    const Decision decision = PlayOut(analysis, spec, [&](int variant) {
      const double own = luck.Next(variant);
      if (truth.lost > 0 && noise.Uniform() < truth.lost) return -HUGE_VAL;
      return variant == 0 ? own : truth.shift + (truth.scale * own);
    });
    const Finding& first = decision.findings[0];
    if (std::ranges::any_of(decision.findings, differs)) rates.any_difference += one;
    if (first.result == Result::kBetter) rates.better += one;
    if (first.result == Result::kEquivalent) rates.equivalent += one;
    if (first.interval && first.interval->low <= truth.shift &&
        truth.shift <= first.interval->high) {
      rates.covered += one;
    }
    rates.seeds += static_cast<double>(first.seeds) / studies;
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

Rates SimulatePairs(bool paired, double correlation, double shift) {
  pb::RunSpec spec = ComparisonSpec(2, 3, 30);
  spec.set_paired(paired);
  const Rates rates = Simulate(spec, {.shift = shift, .correlation = correlation});
  std::printf("%s, correlation %g, difference %g: %.1f%% found, at %.1f seeds\n",
              paired ? "paired" : "unpaired", correlation, shift, rates.any_difference,
              rates.seeds);
  return rates;
}

TEST(ErrorRates, PairingSavesSeedsAndCostsLittleWhereTheyShareNothing) {
  const Rates large = SimulatePairs(true, 0.8, 1);
  EXPECT_LE(large.seeds, 9);
  EXPECT_GE(SimulatePairs(false, 0.8, 1).seeds, 1.5 * large.seeds);
  const Rates small = SimulatePairs(true, 0.8, 0.5);
  EXPECT_GE(small.any_difference, 95);
  EXPECT_LE(small.seeds, 17);
  EXPECT_LE(SimulatePairs(false, 0.8, 0.5).any_difference, 20);
  const Rates unshared = SimulatePairs(true, 0, 1);
  EXPECT_GE(unshared.any_difference, 91);
  EXPECT_LE(unshared.seeds, 18.5);
}

TEST(ErrorRates, PairingFindsFewFalseDifferences) {
  for (const double correlation : {0.0, 0.5, 0.8}) {
    EXPECT_LE(SimulatePairs(true, correlation, 0).any_difference, kMostFalse);
  }
  for (const auto& [batch, most] : kOtherPlans) {
    pb::RunSpec spec = ComparisonSpec(2, batch, most);
    spec.set_paired(true);
    const double normal = Simulate(spec, {}).any_difference;
    const double bimodal = Simulate(spec, {.shape = Shape::kBimodal}).any_difference;
    std::printf("paired, batches of %d to %d: %.2f%% false if normal, %.2f%% if bimodal\n", batch,
                most, normal, bimodal);
    EXPECT_LE(normal, kMostFalse);
    EXPECT_LE(bimodal, 6);
  }
}

TEST(ErrorRates, PairingIsSuggestedWhereItPays) {
  const auto suggested = [](double correlation, int seeds) {
    Noise noise(Shape::kNormal, 1);
    const int studies = Studies();
    double percent = 0;
    for (int i = 0; i < studies; ++i) {
      SharedNoise luck(noise, 2, correlation);
      std::array<std::vector<double>, 2> scores;
      for (int drawn = 0; drawn < 2 * seeds; ++drawn)
        scores.at(drawn % 2).push_back(luck.Next(drawn % 2));
      metrics::SharedLuck shared;
      shared.Add(scores[0], scores[1]);
      if (shared.CorrelationWorthPairing()) percent += 100.0 / studies;
    }
    std::printf("correlation %g, %d seeds: pairing suggested in %.1f%%\n", correlation, seeds,
                percent);
    return percent;
  };
  EXPECT_LE(suggested(0, 6), 2);
  EXPECT_LE(suggested(0, 12), 2);
  EXPECT_GE(suggested(0.9, 6), 55);
  EXPECT_GE(suggested(0.9, 12), 95);
}

TEST(ErrorRates, FalseFindingsAreRareWithOtherBatches) {
  for (const auto& [batch, most] : kOtherPlans) {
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
  EXPECT_GT(skewed.any_difference, kMostFalse) << "docs/error-rates.md states this as a limit";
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

pb::RunSpec RankSpec(int batch_size, int max_seeds) {
  pb::RunSpec spec = ComparisonSpec(2, batch_size, max_seeds);
  spec.mutable_stopping_rule()->set_test("ranks");
  return spec;
}

// Shifts a variant of that shape and scale until it beats the baseline half of the time.
Truth EvenlyMatched(Shape shape, double scale) {
  Noise noise(shape, 2);
  std::vector<double> gaps(200'000);
  for (double& gap : gaps) {
    gap = noise.Next();
    gap -= scale * noise.Next();
  }
  const auto middle = gaps.begin() + (std::ssize(gaps) / 2);
  std::nth_element(gaps.begin(), middle, gaps.end());
  return {.shape = shape, .shift = *middle, .scale = scale};
}

TEST(ErrorRates, RanksFindFewFalseDifferencesWhateverTheShape) {
  const std::array truths = {
      std::pair(Truth{}, "normal"),
      std::pair(Truth{.scale = 3}, "thrice the spread"),
      std::pair(Truth{.shape = Shape::kBimodal}, "bimodal"),
      std::pair(EvenlyMatched(Shape::kSkewed, 3), "skewed, thrice the spread"),
      std::pair(EvenlyMatched(Shape::kCollapsing, 1.0 / 6), "collapsing, a sixth of the spread"),
      std::pair(Truth{.lost = 0.2}, "a fifth fail")};
  for (const auto& [truth, name] : truths) {
    std::printf("ranks, %s:", name);
    for (const auto& [batch, most] :
         {std::pair(3, 30), kOtherPlans[0], kOtherPlans[1], kOtherPlans[2]}) {
      const double rate = Simulate(RankSpec(batch, most), truth, Studies(2000)).any_difference;
      std::printf(" %.2f%% false (%d to %d)", rate, batch, most);
      EXPECT_LE(rate, 5);
    }
    std::printf("\n");
  }
}

TEST(ErrorRates, RanksCostLittleWhereScoresAreNormal) {
  const Rates rates = Simulate(RankSpec(3, 30), {.shift = 1});
  std::printf("ranks, difference 1: %.1f%% found, %.1f seeds\n", rates.better, rates.seeds);
  EXPECT_GE(rates.better, 89);
  EXPECT_LE(rates.seeds, 19.5);
}

TEST(ErrorRates, MeansAreMisledByACollapseNotYetSeen) {
  const Rates rates =
      Simulate(ComparisonSpec(2, 3, 30), {.shape = Shape::kCollapsing, .scale = 1.0 / 6});
  std::printf("collapsing, a sixth of the spread: %.1f%% false\n", rates.any_difference);
  EXPECT_GT(rates.any_difference, 25) << "docs/error-rates.md states this as a limit";
}

TEST(ErrorRates, CoverageUnderUntilCi) {
  for (const double width : {2.0, 1.0}) {
    const auto covered = [&](Shape shape, const char* name) {
      const Rates rates = Simulate(WidthSpec(width, 3, 60), {.shape = shape});
      std::printf("width %g, %s: %.1f%% covered, %.1f seeds\n", width, name, rates.covered,
                  rates.seeds);
      return rates.covered;
    };
    EXPECT_GE(covered(Shape::kNormal, "normal"), 94);
    EXPECT_GE(covered(Shape::kBimodal, "bimodal"), 95);
    EXPECT_GE(covered(Shape::kSkewed, "skewed"), 89);
    EXPECT_LT(covered(Shape::kCollapsing, "collapsing"), 70)
        << "docs/error-rates.md states this as a limit";
  }
}

}  // namespace
}  // namespace seedbed::sequential
