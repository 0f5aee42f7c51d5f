// Each input here would take minutes or gigabytes, or overflow the stack, if it were not refused.

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/coordinator/compose/project.h"

namespace seedbed::compose {
namespace {

using testing::HasSubstr;

// `first`, then `count` lines of `step` in which $1 is the line's number and $0 the one before.
std::string Steps(const std::string& first, const std::string& step, int count) {
  std::string text = first + "\n";
  for (int i = 0; i < count; ++i) absl::StrAppend(&text, absl::Substitute(step, i, i + 1), "\n");
  return text;
}

TEST(LimitsTest, BlowUpsAreRefused) {
  EXPECT_THAT(ShowConfig(Steps("k0: &k0 [x]", "k$1: &k$1 [*k$0, *k$0]", 60)),
              HasSubstr("500000 keys and values"));
  EXPECT_THAT(ShowConfig(Steps("k0: [x]", "k$1: ['$${k$0}', '$${k$0}']", 60)),
              HasSubstr("500000 keys and values"));
  EXPECT_THAT(ShowConfig(Steps("k0: x", "k$1: $${k$0}$${k$0}", 60)), HasSubstr("32 MiB of text"));
  EXPECT_THAT(ShowConfig("a: ${eval:'[0] * 10**12'}"), HasSubstr("500000 keys and values"));
  EXPECT_THAT(ShowConfig("a: ${eval:'\"x\" * 10**12'}"), HasSubstr("32 MiB of text"));
  EXPECT_THAT(ShowConfig("a: ${eval:'sum(range(10**12))'}"), HasSubstr("500000 keys and values"));
  EXPECT_THAT(ShowConfig("a: " + std::string(5 << 20, 'x')), HasSubstr("config.yaml"));
}

TEST(LimitsTest, HugeIntegersAreRefused) {
  for (const char* huge : {"9**9**9", "1 << 10**12", "10**4300", "(10**4000) * (10**4000)"}) {
    EXPECT_THAT(ShowConfig(absl::StrCat("a: ${eval:'", huge, "'}")),
                HasSubstr("more than 4300 digits"));
  }
  EXPECT_EQ(ShowConfig("a: ${eval:'len(str(10**4299)), (-1)**10**100'}"), R"({"a": [4300, 1]})");
}

TEST(LimitsTest, DeepNestingIsRefused) {
  const auto deep = HasSubstr("levels deep");
  const std::string brackets(50'000, '[');
  EXPECT_THAT(ShowConfig("a: " + brackets), deep);
  EXPECT_THAT(ShowConfig(Steps("k0: &k0 x", "k$1: &k$1 [*k$0]", 200)), deep);
  EXPECT_THAT(ShowConfig("a: ${oc.select:x," + brackets.substr(0, 5000) + "}"), deep);
  EXPECT_THAT(ShowConfig("a: ${eval:'" + std::string(50'000, '(') + "'}"), deep);
  EXPECT_THAT(ShowConfig("a: ${eval:'" + std::string(50'000, '-') + "1'}"), deep);
  EXPECT_THAT(ShowConfig("a: 1", {"a=" + brackets}), deep);
  EXPECT_THAT(ShowConfig(Steps("k5000: 1", "k$0: $${k$1}", 5000)), deep);
}

TEST(LimitsTest, LongButFlatInputComposes) {
  EXPECT_THAT(ShowConfig(Steps("k0: 7", "k$1: $${k$0}", 5000)),
              testing::EndsWith(R"("k5000": 7})"));
  std::string sum = "0";
  for (int i = 0; i < 20'000; ++i) sum += "+1";
  EXPECT_EQ(ShowConfig("a: ${eval:'" + sum + "'}"), R"({"a": 20000})");
}

TEST(LimitsTest, CyclesAreRefused) {
  EXPECT_THAT(ShowConfig("a: ${b}\nb: x${a}"), HasSubstr("cycle through 'a'"));
  EXPECT_THAT(ShowConfig("a: {x: '${b}'}\nb: {y: '${a}'}"), HasSubstr("cycle through 'a'"));
  EXPECT_THAT(ShowConfig("a: ${oc.select:a}"), HasSubstr("cycle through 'a'"));
  EXPECT_THAT(ShowConfig("a: &a [*a]"), HasSubstr("inside what it refers to"));
  EXPECT_THAT(ShowConfig("defaults: [config]"), HasSubstr("cycle"));
}

TEST(LimitsTest, DefaultsListsThatMultiplyAreRefused) {
  Project project{{"config.yaml", "defaults: [c0]"}, {"c40.yaml", ""}};
  for (int i = 0; i < 40; ++i) {
    project.sandbox.Write(absl::StrCat("conf/c", i, ".yaml"),
                          absl::Substitute("defaults: [c$0, c$0]", i + 1));
  }
  EXPECT_THAT(project.Show(), HasSubstr("more than 50000 items"));
}

}  // namespace
}  // namespace seedbed::compose
