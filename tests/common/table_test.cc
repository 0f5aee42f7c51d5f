#include "common/base/table.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

TEST(TableTest, MeasuresColumnsOnScreen) {
  EXPECT_EQ(DisplayWidth("e\u0301"), 1);
  EXPECT_EQ(DisplayWidth("日本😀"), 6);
  EXPECT_EQ(DisplayWidth("\x1b[31mab\x1b[0m"), 2);
  EXPECT_EQ(DisplayWidth("█▌·±✓𝛼\uFFFD"), 7);
}

TEST(TableTest, AlignsNamesLeftAndNumbersRight) {
  EXPECT_EQ(
      FormatColumns(
          {{"name", "n", "mean"}, {"日本語", "100", "1"}, {"a", "", "12.345"}, {"b", "2", ""}},
          "> ", 1),
      "> name      n    mean\n"
      "> 日本語  100       1\n"
      "> a            12.345\n"
      "> b         2\n");
}

TEST(TableTest, ALastCellRunsOnAndAnEmptyColumnTakesNoRoom) {
  EXPECT_EQ(
      FormatColumns({{"a", "", "b", "c"}, {"a note that runs on"}, {}, {"aa", "", "", "c"}}, ""),
      "a   b  c\n"
      "a note that runs on\n"
      "\n"
      "aa     c\n");
}

TEST(TableTest, ShortenedTextFitsEveryWidth) {
  const std::string text = "a日\x1b[1m本e\u0301\x1b[0m😀z";
  for (size_t width = 0; width < DisplayWidth(text); ++width) {
    EXPECT_THAT(DisplayWidth(Shorten(text, width)), ::testing::AnyOf(width, width - 1));
  }
  EXPECT_EQ(Shorten(text, DisplayWidth(text)), text);
}

}  // namespace
}  // namespace seedbed
