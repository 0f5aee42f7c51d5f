#include <cmath>

#include "common/base/json.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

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
