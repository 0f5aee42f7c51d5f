#include <string>

#include "coordinator/compose/tree.h"
#include "coordinator/compose/writer.h"
#include "coordinator/compose/yaml_reader.h"
#include "tests/support/sandbox.h"

namespace seedbed::compose {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string ReadAsJson(const std::string& bytes, Scalars scalars = Scalars::kTyped) {
  const absl::StatusOr<Value> value = ParseYaml(bytes, "f.yaml", scalars);
  return value.ok() ? ToJson(*value) : std::string(value.status().message());
}

TEST(YamlTest, FilesAsPeopleSaveThemReadAsTheCleanOne) {
  const std::string clean = "a: 1\nb: [x]\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& saved :
       {clean, "\xEF\xBB\xBF" + clean, utf16, "---\n" + clean + "---\n", clean + "...\n",
        std::string("a: 1\r\nb: [x]\r\n"), std::string("a:\t1\rb: [x]")}) {
    EXPECT_EQ(ReadAsJson(saved), R"({"a": 1, "b": ["x"]})") << saved;
  }
  EXPECT_EQ(ReadAsJson("# nothing\n"), "{}");
  EXPECT_THAT(std::string(ParseOmegaConf(utf16, "f").status().message()),
              HasSubstr("cannot read UTF-16"));
  EXPECT_THAT(std::string(ParseOmegaConf(utf16.substr(2), "f").status().message()),
              HasSubstr("cannot read UTF-16"));
}

TEST(YamlTest, SlipsAreRefusedWithTheirLine) {
  EXPECT_THAT(ReadAsJson("a: 1\nb: 2\na: 3\n"), StartsWith("f.yaml:3: duplicate key 'a'"));
  EXPECT_THAT(ReadAsJson("a: 1\nlr:0.1\n"),
              StartsWith("f.yaml:2: bad YAML: expected 'KEY: VALUE'"));
  EXPECT_THAT(ReadAsJson("a: 1\nb: 'x\nc: 2\n"),
              StartsWith("f.yaml:2: this quote is never closed"));
  EXPECT_THAT(ReadAsJson("a: [1,,2]\n"), StartsWith("f.yaml:1: bad YAML: a comma"));
  EXPECT_THAT(ReadAsJson("a: 1\n---\nb: 2\n"), StartsWith("f.yaml:2: a second YAML document"));
  EXPECT_THAT(ReadAsJson("a: 1\nb: caf\xE9\n"), StartsWith("f.yaml:2: this is not UTF-8"));
  EXPECT_THAT(ReadAsJson("a:\n\tb: 1\n"), StartsWith("f.yaml:2: "));
  EXPECT_THAT(ReadAsJson(", a"), StartsWith("f.yaml:1: bad YAML"));
}

TEST(YamlTest, NoBreakSpaceInPlaceOfASpaceIsNamed) {
  for (const char* text : {"a: 1\nb:\u00a02\nc: 3\n", "#\nb:\u00a02\n", "a:\n\u00a0\u00a0lr: 1\n",
                           "a:\n  -\u00a0x\n"}) {
    EXPECT_THAT(ReadAsJson(text), StartsWith("f.yaml:2: a no-break space")) << text;
  }
  EXPECT_THAT(std::string(ParseOmegaConf("a:\u00a01\nb: 2\n", "f").status().message()),
              StartsWith("f:1: a no-break space"));
  EXPECT_OK(ParseOmegaConf("a:\n\u00a0\u00a0lr: 1\n", "f").status());
  EXPECT_OK(ParseYaml("a: 5\u00a0kg\n#b:\u00a0\nc: |\n  \u00a0d:\u00a0\n", "f").status());
}

TEST(YamlTest, ScalarsCanBeKeptAsWritten) {
  EXPECT_EQ(ReadAsJson("1: [1.10, yes, 010, ~]", Scalars::kAsWritten),
            R"({"1": ["1.10", "yes", "010", null]})");
}

TEST(YamlTest, WrittenYamlKeepsTypesForEveryReader) {
  const std::string yaml =
      "lr: 1.0e-05\n"
      "\"no\": \"007\"\n"
      "text:\n"
      "- \"1e-4\"\n"
      "- \"2024-01-02\"\n"
      "- \"a: b\\n\"\n"
      "- café ${x}\n"
      "nested:\n"
      "  list:\n"
      "  - - .inf\n"
      "    - {}\n"
      "  - a: null\n"
      "    1: []\n";
  EXPECT_EQ(ToYaml(*ParseYaml(yaml, "")), yaml);
}

TEST(YamlTest, TheCallerCanChooseTheQuoting) {
  const QuotingRule rule = [](absl::string_view text) {
    return text == "{seed}" ? Quoting::kBare : text == "a" ? Quoting::kDouble : Quoting::kAuto;
  };
  EXPECT_EQ(ToYaml(*ParseYaml("a: ['{seed}', a, b]", ""), rule), "a:\n- {seed}\n- \"a\"\n- b\n");
}

TEST(TreeTest, MergesMapsAndSetsPaths) {
  Value tree = *ParseYaml("a: {x: 1, y: [1, 2]}\nb: 1\n", "");
  DeepMerge(tree, *ParseYaml("c: ~\na: {y: [3]}\n", "overlay"));
  EXPECT_EQ(FindPath(tree, "a.y[0]")->origin().ToString(), "overlay:2");
  EXPECT_OK(SetPath(tree, "c.d.e", Value::Bool(true)));
  EXPECT_OK(SetPath(tree, "a.y.0", Value::Int(4)));
  EXPECT_FALSE(SetPath(tree, "b.x", Value()).ok());
  EXPECT_FALSE(SetPath(tree, "a.y.1", Value()).ok());
  EXPECT_EQ(ToJson(tree), R"({"a": {"x": 1, "y": [4]}, "b": 1, "c": {"d": {"e": true}}})");
  EXPECT_EQ(FindPath(tree, "a.z"), nullptr);
}

TEST(TreeTest, LargeMapsFindKeysAfterAnErasure) {
  Value map = Value::Map();
  for (int i = 0; i < 40; ++i) map.Set(Value::Int(i), Value::Int(i));
  EXPECT_TRUE(map.Erase(Value::Float(3)));
  EXPECT_EQ(map.Find(Value::Int(3)), nullptr);
  EXPECT_EQ(map.Find("39"), nullptr);
  EXPECT_EQ(map.Find(Value::Int(39))->as_int64(), 39);
}

}  // namespace
}  // namespace seedbed::compose
