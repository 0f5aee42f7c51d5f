#include "coordinator/compose/sweep.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "tests/coordinator/compose/project.h"

namespace seedbed::compose {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// "OVERRIDES | SWEPT" for each point, or the error.
std::vector<std::string> Expand(std::vector<std::string> overrides, size_t most = 100) {
  Project project{{"config.yaml", ""}, {"g/x1.yaml", ""}, {"g/x2.yaml", ""}, {"g/y.yaml", ""}};
  project.request.overrides = std::move(overrides);
  const auto points = ExpandSweeps(project.request, most);
  if (!points.ok()) return {std::string(points.status().message())};
  std::vector<std::string> lines;
  for (const SweepPoint& point : *points) {
    lines.push_back(absl::StrJoin(point.overrides, " ") + " | " +
                    absl::StrJoin(point.swept, " ", absl::PairFormatter("=")));
  }
  return lines;
}

TEST(SweepTest, TheLastSweepVariesFastestAndOtherOverridesStayAsTyped) {
  EXPECT_THAT(Expand({"+a=1,'x y'", "n=1e-3", "g=glob(*,exclude=x2)"}),
              ElementsAre("+a=1 n=1e-3 g=x1 | a=1 g=x1", "+a=1 n=1e-3 g=y | a=1 g=y",
                          "+a='x y' n=1e-3 g=x1 | a=x y g=x1", "+a='x y' n=1e-3 g=y | a=x y g=y"));
  EXPECT_THAT(Expand({"a=[1,2]", "~b"}), ElementsAre("a=[1,2] ~b | "));
}

TEST(SweepTest, ChoiceKeepsTheQuotesThatTextNeeds) {
  EXPECT_THAT(Expand({"a=choice('é')"}), ElementsAre("a='é' | a=é"));
}

TEST(SweepTest, TheLimitIsExactAndFoundWithoutExpanding) {
  EXPECT_EQ(Expand({"a=range(10)", "b=range(0,1,0.1)"}).size(), 100);
  const auto too_many = ElementsAre(HasSubstr("more than 100 combinations"));
  EXPECT_THAT(Expand({"a=range(0,201,2)"}), too_many);
  EXPECT_THAT(Expand({"a=range(1000000000000000000000)"}), too_many);
  EXPECT_THAT(Expand({"a=range(0,1,1e-300)"}), too_many);
}

TEST(SweepTest, WhatHasNoValuesIsAnError) {
  EXPECT_THAT(Expand({"a=range(3,1)"}), ElementsAre(HasSubstr("empty")));
  EXPECT_THAT(Expand({"a=range(1,3,0)"}), ElementsAre(HasSubstr("not 0")));
  EXPECT_THAT(Expand({"a=interval(0,1)"}), ElementsAre(HasSubstr("use range()")));
  EXPECT_THAT(Expand({"g=glob(z*)"}), ElementsAre(HasSubstr("has x1, x2, y")));
  EXPECT_THAT(Expand({"hydra.run.dir=a,b"}), ElementsAre(HasSubstr("cannot be swept")));
}

}  // namespace
}  // namespace seedbed::compose
