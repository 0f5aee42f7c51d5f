// What docs/error-rates.md states of --until-best. Each test prints what it measured.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/metrics/stats/simulation.h"

namespace seedbed::sequential {
namespace {

// Races are many times longer than comparisons. Those under stress need only show a rate near 2%.
constexpr int kStressStudies = 1000;

struct Contender {
  double mean = 0;
  double deviation = 1;
  Shape shape = Shape::kNormal;
};

// The first contender is the best, with a mean of 0.
struct Contest {
  std::string name;
  std::vector<Contender> field;
  double margin = 0.5;
  int max_seeds = 90;
  int batch_size = 3;
  bool paired = false;
  double correlation = 0;
  double lost = 0;  // The share of seeds that fail.
};

// In percent of the studies: the first two of all, and the rest of those that had a winner.
struct RaceRates {
  double settled = 0;
  double wrong = 0;
  double covered = 0;
  double bias = 0;
  double seeds = 0;  // In the race, over all variants.
};

RaceRates Measure(const Contest& contest, int studies) {
  const auto variants = static_cast<int>(contest.field.size());
  pb::RunSpec spec = RaceSpec(variants, contest.margin, contest.batch_size, contest.max_seeds);
  spec.set_paired(contest.paired);
  SequentialAnalysis analysis = SequentialAnalysis::Create(spec).value();
  Noise of_best(contest.field[0].shape, 1);
  Noise noise(contest.field[1].shape, 2);
  const bool alike = contest.field[0].shape == contest.field[1].shape;
  RaceRates sums;
  for (int i = 0; i < studies; ++i) {
    SharedNoise luck(noise, variants, contest.correlation);
    const Decision decision = PlayOut(analysis, spec, [&](int variant) {
      const double own = variant == 0 && !alike ? of_best.Next() : luck.Next(variant);
      if (contest.lost > 0 && noise.Uniform() < contest.lost) return -HUGE_VAL;
      return contest.field[variant].mean + (contest.field[variant].deviation * own);
    });
    for (const Finding& finding : decision.findings) {
      sums.seeds += finding.seeds;
      if (finding.result != Result::kBest) continue;
      const double truth = contest.field[finding.variant].mean;
      ++sums.settled;
      if (truth < -contest.margin) ++sums.wrong;
      if (!finding.interval) continue;
      sums.bias += *finding.estimate - truth;
      if (finding.interval->low <= truth && truth <= finding.interval->high) ++sums.covered;
    }
  }
  const RaceRates rates = {.settled = 100 * sums.settled / studies,
                           .wrong = 100 * sums.wrong / studies,
                           .covered = 100 * sums.covered / sums.settled,
                           .bias = sums.bias / sums.settled,
                           .seeds = sums.seeds / studies};
  std::printf("%s: %.1f seeds, %.2f%% settled, %.2f%% wrong, bias %+.4f, %.1f%% covered\n",
              contest.name.c_str(), rates.seeds, rates.settled, rates.wrong, rates.bias,
              rates.covered);
  return rates;
}

Contest Ladder() {
  Contest contest = {.name = "a ladder", .margin = 1, .max_seeds = 30};
  for (int i = 0; i < 8; ++i) contest.field.push_back({.mean = -0.5 * i});
  return contest;
}

Contest Hill() {
  Contest contest = {.name = "a hill"};
  for (const int i : {0, -1, 1, 2}) {
    for (const int j : {0, -1, 1, 2})
      contest.field.push_back({.mean = (-0.75 * i * i) - (0.375 * j * j)});
  }
  return contest;
}

Contest MixedSpreads() {
  Contest contest = {.name = "mixed spreads", .margin = 1, .max_seeds = 60};
  for (int i = 0; i < 32; ++i) {
    contest.field.push_back({.mean = -0.2 * i, .deviation = 0.5 + (0.5 * ((i + 1) % 3))});
  }
  return contest;
}

// Every rival is just beyond the margin.
Contest WorstCase(std::string name, int variants = 16, Contender rival = {}) {
  rival.mean = -0.5005;
  Contest contest = {.name = std::move(name), .field = std::vector(variants, rival)};
  contest.field[0].mean = 0;
  return contest;
}

// The chance that `best` has the highest mean of `seeds` each, if all others are a margin behind.
double ChanceToLead(const Contest& contest, const Contender& best, int seeds) {
  constexpr int kSteps = 20;  // To a standard deviation.
  double chance = 0;
  for (int step = -8 * kSteps; step <= 8 * kSteps; ++step) {
    const double z = static_cast<double>(step) / kSteps;
    const double lead = (best.deviation * z) + (contest.margin * std::sqrt(seeds));
    double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    for (const Contender& rival : contest.field) {
      if (&rival != &best) density *= std::erfc(-lead / rival.deviation / std::numbers::sqrt2) / 2;
    }
    chance += density / kSteps;
  }
  return chance;
}

// What a fixed grid needs in all for the race's promise, if it is told the true spreads.
int SeedsOfFixedGrid(const Contest& contest) {
  int seeds = 1;
  for (const Contender& best : contest.field) {
    while (ChanceToLead(contest, best, seeds) < 0.95) ++seeds;
  }
  return seeds * static_cast<int>(contest.field.size());
}

void ExpectSound(const Contest& contest, double most_seeds) {
  const RaceRates rates = Measure(contest, Studies());
  const int grid = SeedsOfFixedGrid(contest);
  std::printf("a fixed grid needs %d\n", grid);
  EXPECT_LE(rates.seeds, most_seeds);
  EXPECT_LT(rates.seeds, 0.75 * grid);
  EXPECT_GE(rates.settled, 99);
  EXPECT_GE(rates.settled - rates.wrong, 97);
  EXPECT_NEAR(rates.bias, 0, 0.015);
  EXPECT_NEAR(rates.covered, 95, 1);
}

TEST(ErrorRates, RaceDownALadder) { ExpectSound(Ladder(), 65); }
TEST(ErrorRates, RaceOnAHill) { ExpectSound(Hill(), 285); }
TEST(ErrorRates, RaceWithMixedSpreads) { ExpectSound(MixedSpreads(), 315); }
TEST(ErrorRates, RaceInTheWorstCase) { ExpectSound(WorstCase("the worst case"), 525); }

TEST(ErrorRates, PairedRacesAreShorterWhereSeedsShareTheirLuck) {
  const auto seeds = [](Contest contest, double correlation) {
    absl::StrAppend(&contest.name, ", paired at ", correlation);
    contest.paired = true;
    contest.correlation = correlation;
    const RaceRates rates = Measure(contest, Studies(kStressStudies));
    EXPECT_LE(rates.wrong, 5);
    return rates.seeds;
  };
  EXPECT_LE(seeds(Ladder(), 0.8), 34);
  EXPECT_LE(seeds(Ladder(), 0), 68);
  EXPECT_LE(seeds(WorstCase("the worst case"), 0.8), 200);
  EXPECT_LE(seeds(WorstCase("the worst case"), 0), 555);
}

TEST(ErrorRates, AWrongWinnerIsRareUnderStress) {
  std::vector<Contest> contests = {WorstCase("2 variants", 2), WorstCase("32 variants", 32),
                                   WorstCase("skewed", 16, {.shape = Shape::kSkewed}),
                                   WorstCase("bimodal", 16, {.shape = Shape::kBimodal}),
                                   WorstCase("2 bimodal", 2, {.shape = Shape::kBimodal})};
  contests.emplace_back(WorstCase("the best has thrice the spread")).field[0].deviation = 3;
  contests.emplace_back(WorstCase("one seed in ten fails")).lost = 0.1;
  contests.emplace_back(WorstCase("batches of 1", 4)).batch_size = 1;
  contests.emplace_back(WorstCase("batches of 10")).batch_size = 10;
  for (const Contest& contest : contests) {
    EXPECT_LE(Measure(contest, Studies(kStressStudies)).wrong, 5) << contest.name;
  }
}

TEST(ErrorRates, RivalsThatSometimesCollapseWinTooOften) {
  for (const int variants : {2, 16}) {
    Contest contest = WorstCase(absl::StrCat("collapsing rivals among ", variants), variants,
                                {.deviation = 2, .shape = Shape::kCollapsing});
    contest.field[0] = {.deviation = 1.0 / 3};
    EXPECT_GT(Measure(contest, Studies(kStressStudies)).wrong, 5)
        << "docs/error-rates.md states this as a limit";
  }
}

}  // namespace
}  // namespace seedbed::sequential
