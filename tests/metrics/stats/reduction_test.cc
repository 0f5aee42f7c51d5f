#include "metrics/stats/reduction.h"

#include <cmath>

#include "tests/metrics/expectations.h"

namespace seedbed::metrics {
namespace {

std::optional<Point> Scored(const Series& series, const char* how, const SeriesMap& seed = {}) {
  return Reduce(series, Reduction::Parse(how).value(), seed);
}

TEST(ReduceTest, ADivergedSeedDoesNotKeepItsOlderValue) {
  const Series series = {.points = {{1, 2}, {2, 8}, {3, 4}, {4, NAN}}};
  for (const char* how : {"last", "mean-last:2", "auc", "at:9"}) {
    EXPECT_TRUE(std::isnan(Scored(series, how)->value)) << how;
  }
  EXPECT_EQ(Scored(series, "max")->value, 8);
  EXPECT_EQ(Scored(series, "min")->value, 2);
}

TEST(ReduceTest, MeanLastTakesWhatThereIs) {
  const Series series = {.points = {{1, 2}, {2, 8}, {3, 5}}};
  EXPECT_EQ(Scored(series, "mean-last:2")->value, 6.5);
  EXPECT_EQ(Scored(series, "mean-last:99")->value, 5);
}

TEST(ReduceTest, AtAStepIsTheLastValueUpToIt) {
  const Series series = {.points = {{100, 2}, {1000, 8}, {2000, 5}}};
  EXPECT_EQ(Scored(series, "at:1e3"), (Point{1000, 8}));
  EXPECT_EQ(Scored(series, "at:999"), (Point{100, 2}));
  EXPECT_EQ(Scored(series, "at:99"), std::nullopt);
}

TEST(ReduceTest, TheAreaWeighsByStepsNotByPoints) {
  EXPECT_EQ(Scored({.points = {{10, 0}, {20, 4}, {50, 4}}}, "auc")->value, 3.5);
  EXPECT_EQ(Scored({.points = {{10, 7}}}, "auc")->value, 7);
}

TEST(ReduceTest, AnotherKeyChoosesItsFirstBestStep) {
  const Series validation = {.points = {{1, NAN}, {2, 9}, {3, 9}, {4, 1}}};
  const Series test = {.points = {{1, 10}, {2, 20}, {3, 30}}};
  const SeriesMap seed = {{"val", &validation}};
  EXPECT_EQ(Scored(test, "at-max:val", seed)->value, 20);
  EXPECT_EQ(Scored(test, "at-min:val", seed), std::nullopt);
  EXPECT_EQ(Scored(test, "at-max:other", seed), std::nullopt);
  EXPECT_EQ(Scored({.points = test.points, .step_key = "epoch"}, "at-max:val", seed), std::nullopt);
}

TEST(ReduceTest, ANameReadsBackAndNonsenseIsRefused) {
  for (const char* name : {"last", "mean-last:3", "at-max:val/a:b", "at-min:x", "at:0", "auc"}) {
    EXPECT_EQ(Reduction::Parse(name)->Name(), name);
  }
  for (const char* name : {"", "mean-last:0", "at-max:", "at:-1", "at:1.5", "at:inf", "at:x"}) {
    EXPECT_FALSE(Reduction::Parse(name).ok()) << name;
  }
}

}  // namespace
}  // namespace seedbed::metrics
