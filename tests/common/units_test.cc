#include "common/base/units.h"

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

TEST(UnitsTest, ParsesWhatPeopleType) {
  EXPECT_EQ(ParseDurationMs("0.5").value(), 500);
  EXPECT_EQ(ParseDurationMs("2h").value(), 7'200'000);
  EXPECT_EQ(ParseBytes("1.5 GiB").value(), 3 << 29);
  EXPECT_EQ(ParseMillis("0.25").value(), 250);
  for (const char* bad : {"", "-1", "nan", "inf", "1e99", "5 weeks", "1,5"}) {
    EXPECT_FALSE(ParseDurationMs(bad).ok()) << bad;
  }
}

TEST(UnitsTest, DurationsHaveOneUnitOrSeveral) {
  const std::map<std::string, int64_t> durations = {{"0", 0},
                                                    {"30", 30'000},
                                                    {"1e3", 1'000'000},
                                                    {"1e3s", 1'000'000},
                                                    {" 5 M ", 300'000},
                                                    {"250ms", 250},
                                                    {"1.5d", 129'600'000},
                                                    {"1e-9", 1},
                                                    {"1h30m", 5'400'000},
                                                    {"1H 30M", 5'400'000},
                                                    {"3m05s", 185'000},
                                                    {"4d01h", 349'200'000},
                                                    {"1d 2h 3m 4.5s", 93'784'500},
                                                    {"1s500ms", 1'500},
                                                    {"0h0.0001s", 1}};
  for (const auto& [text, ms] : durations)
    EXPECT_EQ(ParseDurationMs(text).value_or(-1), ms) << text;
}

TEST(UnitsTest, RefusesADurationThatItMightMisread) {
  for (const char* bad : {"1h30", "1d12", "1 30m", "1:30", "-1h30m", "1d-5h", "-1d48h", "1dinf",
                          "d", "d5h", "1h2d", "1d1d", "99999999999h1m"}) {
    EXPECT_FALSE(ParseDurationMs(bad).ok()) << bad;
  }
}

TEST(UnitsTest, ParsesEveryDurationThatItPrints) {
  for (int64_t ms = 0; ms < int64_t{1} << 40; ms += 1 + (ms / 50)) {
    const std::string text = FormatDurationMs(ms);
    const int64_t last_unit = ms < 10'000       ? 100
                              : ms < 3'600'000  ? 1000
                              : ms < 86'400'000 ? 60'000
                                                : 3'600'000;
    const absl::StatusOr<int64_t> parsed = ParseDurationMs(text);
    ASSERT_TRUE(parsed.ok()) << text;
    ASSERT_LT(std::abs(*parsed - ms), last_unit) << text;
  }
}

}  // namespace
}  // namespace seedbed
