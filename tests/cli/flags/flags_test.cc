// The parser, and what follows from a row.
#include "cli/flags/flags.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "cli/flags/types.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class FlagsTest : public testing::Test {
 protected:
  // The error's message, or "".
  std::string Set(const Words& words) {
    const absl::StatusOr<Args> args = Args::Parse(table_, words);
    return std::string((args.ok() ? args->Apply(table_) : args.status()).message());
  }

  int64_t wait_ms_ = 0;
  std::optional<int> rows_;
  bool dry_ = false;
  std::string name_;
  std::string hook_;
  Words keys_;
  Words choices_;
  Words extra_;
  FlagTable table_ = {
      {"max-wait", as::kDurationMs, "TIME", "(default {default})", &wait_ms_, {.fallback = "2m"}},
      {"rows", as::kPositiveInt, "N", "", &rows_, {.aliases = {"-nr"}, .scope = kInResume}},
      {"dry-run", as::kSwitch, "", "", &dry_},
      {"name", as::kNonEmpty, "NAME", "", &name_},
      {"hook", as::kLine, "LINE", "", &hook_},
      {"key", as::kEach, "KEY", "", &keys_},
      {"choices", as::kGreedy, "A", "", &choices_},
      {"extra", as::kWords, "ARGS", "", &extra_},
  };
};

TEST_F(FlagsTest, ValuesArriveTypedHoweverTheyAreSpelled) {
  EXPECT_EQ(Set({"--max_wait=1.5", "-nr", "7", "--extra", "-c 'a b'", "--dry_run"}), "");
  EXPECT_EQ(wait_ms_, 1500);
  EXPECT_EQ(rows_, 7);
  EXPECT_THAT(extra_, ElementsAre("-c", "a b"));
  EXPECT_TRUE(dry_);
}

TEST_F(FlagsTest, TheLastValueCountsUnlessTheFlagRepeats) {
  EXPECT_EQ(Set({"--rows=x", "--key=a", "--choices", "-p", "q", "--rows=2", "--key", "b"}), "");
  EXPECT_EQ(rows_, 2);
  EXPECT_THAT(keys_, ElementsAre("a", "b"));
  EXPECT_THAT(choices_, ElementsAre("-p", "q"));
}

TEST_F(FlagsTest, OneFallbackIsBothTheValueAndTheHelp) {
  ASSERT_TRUE(ApplyDefaults(table_).ok());
  EXPECT_EQ(wait_ms_, 120'000);
  EXPECT_EQ(rows_, std::nullopt);
  EXPECT_THAT(DescribeFlags(table_), HasSubstr("  --max-wait TIME              (default 2m)\n"));
}

TEST(FlagHelp, ListsTopicsInTheirOrderAndRowsInTheTables) {
  const FlagTable table = {
      {"jobs", Form::kWord, "N", "at once", {.topic = Topic::kSlurm}},
      {"quiet", Form::kSwitch, "", "say less"},
      {"script", Form::kWord, "FILE", "its program", {.topic = Topic::kHydra}},
      {"idle", Form::kWord, "TIME", "before it ends", {.topic = Topic::kSlurm}},
  };
  EXPECT_EQ(DescribeFlags(table), R"(
Flags:
  --quiet                      say less

Hydra projects:
  --script FILE                its program

Slurm:
  --jobs N                     at once
  --idle TIME                  before it ends
)");
}

TEST_F(FlagsTest, ACommandLineLeavesAloneWhatItDoesNotMention) {
  wait_ms_ = 5;
  EXPECT_EQ(Set({"--dry-run"}), "");
  EXPECT_EQ(wait_ms_, 5);
}

TEST_F(FlagsTest, TheTypeAndNotThePlaceholderSaysWhetherAValueMayLookLikeAFlag) {
  for (const char* placeholder : {"'QUOTED'", "N", "LIST"}) {
    for (Flag& flag : table_) flag.placeholder = placeholder;
    hook_.clear();
    EXPECT_EQ(Set({"--hook", "--dry-run"}), "");
    EXPECT_EQ(hook_, "--dry-run");
    EXPECT_THAT(Set({"--name", "--dry-run"}), HasSubstr("--name needs a value"));
  }
  EXPECT_FALSE(dry_);
}

TEST_F(FlagsTest, ErrorsNameTheFlag) {
  const std::pair<const char*, const char*> cases[] = {
      {"--rows=0", "--rows must be a whole number from 1 up, not '0'"},
      {"--max-wait=soon", "--max-wait: "},
      {"--extra='", "--extra: "},
      {"--name=", "--name is empty"},
      {"--dry-run=1", "--dry-run takes no value"},
      {"--rosw", "unknown flag '--rosw'; did you mean '--rows'?"},
      {"--dry-run\r", "ends in a carriage return"},
  };
  for (const auto& [word, message] : cases) EXPECT_THAT(Set({word}), HasSubstr(message));
}

TEST_F(FlagsTest, OtherWordsAreKeptApart) {
  const Words words = {"a", "--dry-run", "-3", "--", "--rows"};
  const Args args = Args::Parse(table_, words).value();
  EXPECT_THAT(args.positional(), ElementsAre("a", "-3"));
  EXPECT_THAT(args.operands(), ElementsAre("a", "-3", "--rows"));
  EXPECT_EQ(Args::Parse(table_, words, /*stop_at_positional=*/true).value().rest(), words);
}

TEST_F(FlagsTest, AScopeSelectsItsRows) {
  EXPECT_THAT(InScope(kInResume, table_), ElementsAre(testing::Field(&Flag::name, "rows")));
}

}  // namespace
}  // namespace seedbed
