#include <cmath>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(JsonTest, KeepsOrderTypesAndPythonsWords) {
  const std::string text = R"({"b":1,"a":1.0,"c":[NaN,-Infinity,1e-05,"é",null,true]})";
  EXPECT_EQ(ParseJson(text).Dump({.allow_nan = true}), text);
  EXPECT_EQ(ParseJson("[NaN]").Dump(), "[null]");
}

TEST(JsonTest, ReadsAwkwardNumbersExactly) {
  EXPECT_EQ(ParseJson("0.30000000000000004").as_number(), 0.1 + 0.2);
  EXPECT_EQ(ParseJson("0.000000000000000000000000000001e-320").as_number(), 0);
  EXPECT_TRUE(std::isinf(ParseJson("9e308").as_number()));
}

TEST(JsonTest, RefusesDeepNestingAndNamesTheLine) {
  EXPECT_THAT(Json::Parse(std::string(100000, '[')).status().ToString(), HasSubstr("200 levels"));
  EXPECT_THAT(Json::Parse("{\n\"a\": }").status().ToString(), HasSubstr("line 2"));
}

TEST(TextTest, RepairsAndDecodes) {
  EXPECT_EQ(ValidUtf8("a\xFF\xC3\xA9\xC0\x80"), "a\uFFFDé\uFFFD\uFFFD");
  EXPECT_EQ(DecodeText("\xEF\xBB\xBFx\r\n"), "x\n");
  EXPECT_EQ(DecodeText(std::string("\xFF\xFEx\0\xE9\0\r\0\n\0", 10)), "xé\n");
  EXPECT_EQ(Printable("\x1B[31mred\x1B[0m\x1B]0;title\a\tend\b"), "red end");
}

TEST(TextTest, ShellWordsSurviveJoiningAndSplitting) {
  const std::vector<std::string> words = {"a b", "", "it's", "$x", "\\", "\"", "plain"};
  EXPECT_EQ(ShellSplit(ShellJoin(words)).value(), words);
  EXPECT_THAT(ShellSplit("a \\\n  \"b\\n\\\"\" c\\ d").value(), ElementsAre("a", "b\\n\"", "c d"));
  EXPECT_FALSE(ShellSplit("a 'b").ok());
}

TEST(TextTest, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(DidYouMean("stauts", {"run", "status"}), "; did you mean 'status'?");
  EXPECT_EQ(DidYouMean("banana", {"run", "status"}), "");
}

TEST(UnitsTest, ParsesWhatPeopleType) {
  EXPECT_EQ(ParseDurationMs("0.5").value(), 500);
  EXPECT_EQ(ParseDurationMs("2h").value(), 7'200'000);
  EXPECT_EQ(ParseBytes("1.5 GiB").value(), 3 << 29);
  EXPECT_EQ(ParseMillis("0.25").value(), 250);
  for (const char* bad : {"", "-1", "nan", "inf", "1e99", "5 weeks", "1,5"}) {
    EXPECT_FALSE(ParseDurationMs(bad).ok()) << bad;
  }
}

TEST(FilesTest, ALockHasOneHolder) {
  const Sandbox box;
  absl::StatusOr<Fd> lock = LockFile(box.Path("lock"));
  ASSERT_OK(lock.status());
  EXPECT_TRUE(IsLocked(box.Path("lock")));
  EXPECT_TRUE(absl::IsAlreadyExists(LockFile(box.Path("lock")).status()));
  lock->Reset();
  EXPECT_FALSE(IsLocked(box.Path("lock")));
}

TEST(SubprocessTest, FeedsCapturesAndTimesOut) {
  const ProcessResult result =
      RunProcess({.args = {"sh", "-c", "cat; echo no >&2; exit 3"}}, 60'000, "yes").value();
  EXPECT_EQ(result.out, "yes");
  EXPECT_EQ(result.err, "no\n");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_TRUE(absl::IsDeadlineExceeded(RunProcess({.args = {"sleep", "600"}}, 10).status()));
  EXPECT_TRUE(absl::IsNotFound(RunProcess({.args = {"no-such-program"}}, 10).status()));
}

}  // namespace
}  // namespace seedbed
