#include "metrics/stats/statistics.h"

#include "metrics/read/keys.h"
#include "metrics/stats/curves.h"
#include "tests/metrics/expectations.h"

namespace seedbed::metrics {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

const Json& Reference() {
  static const Json kCases = ParseJson(ReadData("statistics.json"));
  return kCases;
}

std::vector<double> NumbersOf(const Json& array) {
  std::vector<double> numbers;
  for (const Json& number : array.as_array()) numbers.push_back(number.as_number());
  return numbers;
}

void ExpectInterval(const std::optional<Interval>& actual, const Json& expected) {
  ASSERT_EQ(actual.has_value(), !expected.is_null());
  if (!actual) return;
  ExpectClose(actual->low, expected.at(0));
  ExpectClose(actual->high, expected.at(1));
}

void ExpectTTest(const std::optional<TTest>& actual, const Json& expected) {
  ASSERT_EQ(actual.has_value(), !expected.is_null());
  if (!actual) return;
  ExpectClose(actual->t, expected["t"]);
  ExpectClose(actual->df, expected["df"]);
  ExpectClose(actual->p, expected["p"]);
  if (expected.Find("ci95") != nullptr) ExpectInterval(actual->ci95, expected["ci95"]);
}

TEST(StatisticsTest, SamplesMatchScipy) {
  ASSERT_EQ(Reference()["samples"].as_object().size(), 28);
  for (const auto& [name, expected] : Reference()["samples"].as_object()) {
    SCOPED_TRACE(name);
    const SampleStatistics actual = Describe(NumbersOf(expected["values"]));
    const double spread_tolerance = name == "n5_large_offset" ? 1e-6 : 1e-9;
    EXPECT_EQ(actual.n, expected["n"].as_int());
    ExpectClose(actual.mean, expected["mean"]);
    ExpectClose(actual.median, expected["median"]);
    ExpectClose(actual.iqm, expected["iqm"]);
    ExpectClose(actual.std, expected["std"], spread_tolerance);
    ExpectClose(actual.sem, expected["sem"], spread_tolerance);
    ExpectInterval(actual.ci95, expected["ci95"]);
    if (actual.n > 1) ExpectClose(StudentQuantile(0.975, actual.n - 1), expected["t_critical"]);
  }
}

TEST(StatisticsTest, PairsMatchScipy) {
  ASSERT_EQ(Reference()["pairs"].as_array().size(), 22);
  for (const Json& pair : Reference()["pairs"].as_array()) {
    SCOPED_TRACE(pair["a"].as_string() + " against " + pair["b"].as_string());
    const std::vector<double> a =
        NumbersOf(Reference()["samples"][pair["a"].as_string()]["values"]);
    const std::vector<double> b =
        NumbersOf(Reference()["samples"][pair["b"].as_string()]["values"]);
    ExpectClose(Describe(a).mean - Describe(b).mean, pair["mean_difference"]);
    ExpectTTest(WelchTest(a, b), pair["welch"]);
    ExpectTTest(PairedTest(a, b), pair["paired"]);
    ExpectClose(ProbabilityOfImprovement(a, b), pair["probability_of_improvement"]);
    ExpectClose(ProbabilityOfImprovement(a, b) * a.size() * b.size(), pair["mann_whitney_u"]);

    const std::optional<Permutation> permutation = PermutationTest(a, b);
    const Json& expected = pair["permutation"];
    ASSERT_EQ(permutation.has_value(), !expected.is_null());
    if (!permutation) continue;
    EXPECT_EQ(permutation->splits, expected["splits"].as_int());
    EXPECT_EQ(permutation->as_extreme, expected["as_extreme"].as_int());
    ExpectClose(permutation->p, expected["p"]);
    ExpectClose(permutation->p_doubled_tail, expected["p_doubled_tail"]);
  }
}

TEST(StatisticsTest, HolmMatchesStatsmodels) {
  ASSERT_EQ(Reference()["holm"].as_array().size(), 5);
  for (const Json& family : Reference()["holm"].as_array()) {
    const std::vector<double> adjusted = HolmAdjust(NumbersOf(family["p"]));
    ASSERT_EQ(adjusted.size(), family["adjusted"].as_array().size());
    for (size_t i = 0; i < adjusted.size(); ++i) ExpectClose(adjusted[i], family["adjusted"].at(i));
  }
}

TEST(StatisticsTest, PowerMatchesScipy) {
  ASSERT_EQ(Reference()["power"].as_array().size(), 24);
  for (const Json& expected : Reference()["power"].as_array()) {
    SCOPED_TRACE(expected.Dump());
    const Effect effect = {.d = expected["d"].as_number(),
                           .std_ratio = expected["std_ratio"].as_number(),
                           .alpha = expected["alpha"].as_number()};
    const int seeds = static_cast<int>(expected["seeds"].as_int());
    EXPECT_EQ(SeedsNeeded(effect, expected["target_power"].as_number()), seeds);
    ExpectClose(WelchPower(effect, seeds), expected["power"]);
    if (seeds > 2) ExpectClose(WelchPower(effect, seeds - 1), expected["power_with_one_fewer"]);
  }
}

TEST(StatisticsTest, ExtremeEffectsHaveAnAnswer) {
  EXPECT_EQ(SeedsNeeded({.d = 0}), std::nullopt);
  for (const double d : {50.0, 5e3, 1e300})
    EXPECT_EQ(SeedsNeeded({.d = d, .std_ratio = 0}), 2) << d;
}

TEST(CurvesTest, ThinningKeepsTheEndsAndASpike) {
  Points points;
  for (int step = 0; step < 10'000; ++step) points.push_back({step, step == 4321 ? 99.0 : 1.0});
  const Points thin = Thin(points, 20);
  EXPECT_LE(thin.size(), 20);
  EXPECT_EQ(thin.front(), points.front());
  EXPECT_EQ(thin.back(), points.back());
  EXPECT_THAT(thin, Contains(Point{4321, 99}));
}

TEST(CurvesTest, BandInterpolatesAndEndsWithItsShortestCurve) {
  const std::vector<BandPoint> band =
      MeanBand(std::vector<Points>{{{0, 0}, {10, 10}}, {{0, 2}, {4, 8}}}, 100);
  ASSERT_EQ(band.size(), 2);
  EXPECT_EQ(band[1].step, 4);
  EXPECT_EQ(band[1].mean, 6);
  EXPECT_EQ(band[1].n, 2);
}

TEST(CurvesTest, CurvesThatEndWithinAnEpisodeOfEachOtherEndOnTheMeanOfTheirLastValues) {
  const std::vector<BandPoint> band =
      MeanBand(std::vector<Points>{{{200, -900}, {400, -400}}, {{250, -800}, {450, -100}}}, 100);
  ASSERT_EQ(band.size(), 2);
  EXPECT_EQ(band[0].step, 250);
  EXPECT_EQ(band[1].step, 450);
  EXPECT_EQ(band[1].mean, -250);
}

TEST(CurvesTest, AStretchIsTheMeanOfItsFiniteValues) {
  const std::vector<Point> points = {{0, 1}, {2, 3}, {4, std::nan("")}, {6, 8}, {8, 2}};
  EXPECT_EQ(MeansOfStretches(points, 2), (std::vector<Point>{{1, 2}, {6, 5}}));
}

TEST(CurvesTest, SmoothingIsTheMeanOfTheLastValues) {
  EXPECT_EQ(Smooth(Points{{1, 2}, {2, 4}, {3, 9}}, 2), (Points{{1, 2}, {2, 3}, {3, 6.5}}));
  const Points gap = Smooth(Points{{1, 1}, {2, NAN}, {3, 3}, {4, 5}}, 2);
  EXPECT_TRUE(std::isnan(gap[2].value));
  EXPECT_EQ(gap[3].value, 4);
}

TEST(KeysTest, HeldOutScoresComeFirst) {
  std::vector<std::string> keys = {"lr",       "train_loss",       "test/sim_max_reward_100000",
                                   "val_loss", "train/mean_score", "test/mean_score"};
  SortByInterest(keys);
  EXPECT_THAT(keys, ElementsAre("test/mean_score", "train/mean_score", "val_loss", "train_loss",
                                "test/sim_max_reward_100000", "lr"));
}

}  // namespace
}  // namespace seedbed::metrics
