#include "common/base/text.h"

#include <string>
#include <vector>

#include "common/base/unicode.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using namespace std::string_literals;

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

TEST(TextTest, CharactersSurviveEncoding) {
  for (const char32_t code : {0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xFFFF, 0x10000, 0x10FFFF}) {
    std::string text;
    AppendUtf8(code, &text);
    const std::string followed = text + "x";
    EXPECT_EQ(FirstCharacter(followed).code, code);
    EXPECT_EQ(FirstCharacter(followed).bytes, text);
  }
}

TEST(TextTest, WhatIsNotUtf8IsTakenAByteAtATime) {
  // Torn, overlong, a surrogate, beyond U+10FFFF, and a continuation alone.
  for (const std::string bad :
       {"\xE2\x82", "\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\x80"}) {
    EXPECT_TRUE(FirstCharacter(bad).IsStrayByte());
    std::string replaced;
    for (size_t i = 0; i < bad.size(); ++i) replaced += "\uFFFD";
    EXPECT_EQ(ValidUtf8(bad + "é"), replaced + "é");
  }
}

TEST(TextTest, FindsACharacterThatIsNotYetWhole) {
  for (const std::string character : {"a", "é", "€", "😀"}) {
    for (size_t size = 0; size <= character.size(); ++size) {
      EXPECT_EQ(TornBytes("é" + character.substr(0, size)), size % character.size());
    }
  }
  EXPECT_EQ(TornBytes(""), 0);
  EXPECT_EQ(TornBytes("a\x80\xFF"), 0);
}

TEST(TextTest, OnlyAByteOrderMarkMeansUtf16) {
  EXPECT_EQ(DecodeText("\xFF\xFEx\0\x3D\xD8\x00\xDE"s), "x😀");
  EXPECT_EQ(DecodeText("\xFE\xFF\0x\xD8\x3D\xDE\x00"s), "x😀");
  EXPECT_EQ(DecodeText("\xFF\xFE"), "");
  EXPECT_EQ(DecodeText("\xFF\xFE\x00\xDEx\0\x3D\xD8"s), "\uFFFDx\uFFFD");
  EXPECT_EQ(DecodeText("\xFF\xFE\x3D\xD8x\0"s), "\uFFFDx");
  EXPECT_EQ(DecodeText("x\0y\0"s), "x\0y\0"s);
  EXPECT_EQ(DecodeText("caf\xE9"), "caf\xE9");
}

TEST(TextTest, ListsSomeAndCountsTheRest) {
  EXPECT_EQ(ListSome({"a", "b"}, 2), "a, b");
  EXPECT_EQ(ListSome({"a", "b", "c"}, 2), "a, b and 1 more");
}

}  // namespace
}  // namespace seedbed
