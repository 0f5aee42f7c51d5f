#include "metrics/stats/suite.h"

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "gtest/gtest.h"
#include "tests/metrics/stats/simulation.h"

namespace seedbed::metrics {
namespace {

TEST(SuiteTest, ProblemsWeighAlikeHoweverManySeedsTheyHave) {
  const std::vector<double> thresholds = {0.5};
  const Aggregates all = Aggregate({{0, 0, 0, 0, 0, 0}, {2, 2}}, thresholds, {.resamples = 10});
  EXPECT_NEAR(all.iqm.value, 1, 1e-12);
  EXPECT_EQ(all.mean.value, 1);
  EXPECT_EQ(all.optimality_gap.value, 0.5);
  EXPECT_NEAR(all.profile[0].value, 0.5, 1e-12);
  EXPECT_EQ(ImprovementAcross({{1, 1, 1, 1}, {0, 0}}, {{0, 0}, {0, 1}}, {.resamples = 10}).value,
            0.625);
}

TEST(SuiteTest, ASingleSeedGivesNoInterval) {
  const Aggregates lone = Aggregate({{1, 2}, {3}}, {}, {.resamples = 10});
  EXPECT_FALSE(EstimateFrom(lone.iqm).percentile);
  EXPECT_FALSE(
      EstimateFrom(Difference(Aggregate({{1, 2}, {3, 4}}, {}, {.resamples = 10}).iqm, lone.iqm))
          .percentile);
}

// Ten problems whose means run from 0.2 to 1, with a deviation of 0.15.
class MadeUpSuite {
 public:
  // `failing` is the share of seeds that score about 0 instead.
  explicit MadeUpSuite(double failing) : failing_(failing) {}

  SuiteScores Draw(int seeds) {
    SuiteScores scores(10);
    for (size_t problem = 0; problem < scores.size(); ++problem) {
      const double mean = 0.2 + (0.8 * static_cast<double>(problem) / 9);
      for (int seed = 0; seed < seeds; ++seed) {
        const bool fails = noise_.Uniform() < failing_;
        scores[problem].push_back(fails ? 0.02 * noise_.Next() : mean + (0.15 * noise_.Next()));
      }
    }
    return scores;
  }

 private:
  double failing_;
  sequential::Noise noise_{sequential::Shape::kNormal, 1};
};

// The coverage that docs/papers.md states, by the share of seeds that fail and their number.
class SuiteCoverage : public testing::TestWithParam<std::tuple<double, int>> {};

TEST_P(SuiteCoverage, ExpandedIntervalsHoldTheTruthAsOftenAsTheySay) {
  constexpr int kSuites = 1000;
  constexpr int kResamples = 400;
  const auto [failing, seeds] = GetParam();
  MadeUpSuite suite(failing);
  const Aggregates truth = Aggregate(suite.Draw(10'000), {}, {.resamples = 0});
  struct Tally {
    const char* name;
    double truth;
    double most = 97.5;
    int percentile = 0;
    int expanded = 0;
  };
  std::vector<Tally> tallies = {{"IQM", truth.iqm.value},
                                {"mean", truth.mean.value},
                                {"gap", truth.optimality_gap.value},
                                {"IQM difference", 0},
                                {"P(better)", 0.5, 98.5}};
  SuiteScores earlier = suite.Draw(seeds);
  Resampled earlier_iqm = Aggregate(earlier, {}, {.seed = kSuites, .resamples = kResamples}).iqm;
  for (uint64_t study = 0; study < kSuites; ++study) {
    const Bootstrap bootstrap = {.seed = study, .resamples = kResamples};
    const SuiteScores scores = suite.Draw(seeds);
    const Aggregates all = Aggregate(scores, {}, bootstrap);
    const std::vector<Resampled> statistics = {all.iqm, all.mean, all.optimality_gap,
                                               Difference(all.iqm, earlier_iqm),
                                               ImprovementAcross(scores, earlier, bootstrap)};
    for (size_t i = 0; i < tallies.size(); ++i) {
      const Estimate estimate = EstimateFrom(statistics[i]);
      const auto holds = [&](const Interval& interval) {
        return interval.low <= tallies[i].truth && tallies[i].truth <= interval.high;
      };
      tallies[i].percentile += holds(*estimate.percentile) ? 1 : 0;
      tallies[i].expanded += holds(*estimate.expanded) ? 1 : 0;
    }
    earlier = scores;
    earlier_iqm = all.iqm;
  }
  for (const Tally& tally : tallies) {
    const double covered = 100.0 * tally.expanded / kSuites;
    std::printf("%s: %.1f%% by percentiles, %.1f%% expanded\n", tally.name,
                100.0 * tally.percentile / kSuites, covered);
    EXPECT_GE(covered, 92.5) << tally.name;
    EXPECT_LE(covered, tally.most) << tally.name;
    EXPECT_GT(tally.expanded, tally.percentile) << tally.name;
  }
}

INSTANTIATE_TEST_SUITE_P(ErrorRates, SuiteCoverage,
                         testing::Combine(testing::Values(0, 0.25), testing::Values(3, 5, 10)));

}  // namespace
}  // namespace seedbed::metrics
