#include "common/base/text.h"

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cli/terminal/line_splitter.h"
#include "cli/terminal/style.h"
#include "common/base/table.h"
#include "metrics/read/progress.h"
#include "tests/support/sandbox.h"

namespace seedbed::follow {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Split(absl::string_view bytes, size_t piece = 1 << 20) {
  std::vector<std::string> lines;
  const auto keep = [&](absl::string_view line) { lines.emplace_back(line); };
  LineSplitter splitter;
  for (size_t at = 0; at < bytes.size(); at += piece) splitter.Feed(bytes.substr(at, piece), keep);
  splitter.Finish(keep);
  return lines;
}

TEST(LineSplitter, KeepsBlankLinesTabsAndAnUnendedLastLine) {
  EXPECT_THAT(Split("a\tb\n\né\r\nlast"), ElementsAre("a\tb", "", "é", "last"));
}

TEST(LineSplitter, ShowsOnlyWhatRedrawingLeaves) {
  EXPECT_THAT(Split("\r 10%|#\r 50%|##\r100%|###\ndone\n"), ElementsAre("100%|###", "done"));
  EXPECT_THAT(Split("\r 10%|#\r      \rmessage\n\r 20%|#\r      \r"), ElementsAre("message"));
  EXPECT_THAT(Split("\router\n\rinner 1\x1b[A\n\rinner 2\x1b[A\n\r  \x1b[A"), ElementsAre("outer"));
}

TEST(LineSplitter, DropsEscapesAndMendsUtf8) {
  EXPECT_THAT(Split("\x1b[31mred\x1b[0m\x1b]0;title\a \xff\a\n"), ElementsAre("red \uFFFD"));
}

TEST(LineSplitter, CutsAnEndlessLine) {
  const std::string kept(LineSplitter::kMaxLineBytes, 'x');
  EXPECT_THAT(Split(kept + "\n" + kept + kept + "\nnext\n", 1000),
              ElementsAre(kept, kept + " [...]", "next"));
}

TEST(LineSplitter, NeverJoinsTextAcrossASkip) {
  std::vector<std::string> lines;
  const auto keep = [&](absl::string_view line) { lines.emplace_back(line); };
  LineSplitter splitter;
  splitter.Feed("loss=0.", keep);
  splitter.Resynchronize();
  splitter.Feed("999\nloss=0.5\n", keep);
  EXPECT_THAT(lines, ElementsAre("loss=0.5"));
}

TEST(LineSplitter, GivesTheSameSafeLinesHoweverBytesArrive) {
  const std::string pieces[] = {"a", " ", "\n", "\r", "\t", "\x1b", "[A", "é", "\xe2", {'\0'}};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes;
    for (int i = 0; i < 60; ++i) bytes += pieces[random() % std::size(pieces)];
    const std::vector<std::string> lines = Split(bytes);
    ASSERT_EQ(Split(bytes, 1 + random() % 5), lines) << "round " << round;
    for (const std::string& line : lines) {
      ASSERT_EQ(line, ValidUtf8(line));
      ASSERT_EQ(line.find_first_of({'\n', '\r', '\x1b', '\0'}), std::string::npos);
    }
  }
}

std::string Bar(absl::string_view output) {
  const std::optional<Progress> bar = LastProgress(output);
  return bar ? absl::StrCat(bar->label, ";", bar->percent, ";", bar->count, ";", bar->time_left)
             : "none";
}

TEST(Progress, ReadsTqdmBars) {
  EXPECT_EQ(Bar("\rEpoch 3:  30%|███▏  | 120/400 [00:35<01:23,  3.4it/s, loss=0.1]"),
            "Epoch 3;30;120/400;01:23");
  EXPECT_EQ(Bar("\r  0%|     | 0/9 [00:00<?, ?it/s]"), ";0;0/9;");
  EXPECT_EQ(Bar("\r 1%|#| 1/99 [0:1<9:9]\r\x1b[32m100%|##| 1.2k/1.2k [1:00:00<00:00]\nsaved\n"),
            ";100;1.2k/1.2k;00:00");
  EXPECT_EQ(Bar(" 5%|#| 1/20 [00:01<00:19]\r 10%|#"), ";5;1/20;00:19");
}

TEST(Progress, IgnoresWhatOnlyResemblesABar) {
  for (const char* text : {"", "accuracy 93%", "%|x|", "250%|#| 5/2", "cpu 40%| ok"}) {
    EXPECT_EQ(Bar(text), "none") << text;
  }
}

TEST(Style, AlignsByColumnsOnScreen) {
  const Style color = {.color = true};
  const std::string red = color.Paint("ab", Ink::kRed);
  EXPECT_THAT(AlignColumns({{"日本", "", "x"}, {red, "", "y"}, {"é", "a long last cell"}}),
              ElementsAre("日本  x", red + "    y", "é     a long last cell"));
}

TEST(Style, ShortensBetweenCharacters) {
  EXPECT_EQ(Shorten("abcde", 5), "abcde");
  EXPECT_EQ(Shorten("日本語です", 7), "日本..");
  EXPECT_EQ(Shorten("abc", 0), "");
  EXPECT_EQ(Shorten("\x1b[31mabcdef\x1b[0m", 4), "\x1b[31mab..\x1b[0m");
}

}  // namespace
}  // namespace seedbed::follow
