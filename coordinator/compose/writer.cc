#include "coordinator/compose/writer.h"

#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/json.h"
#include "common/base/unicode.h"
#include "coordinator/compose/python_text.h"
#include "re2/re2.h"

namespace seedbed::compose {
namespace {

// YAML readers look only this far for the colon after a key.
constexpr size_t kLongestSimpleKey = 1000;

// Errs towards quoting, since YAML 1.1 and 1.2 disagree on what is a number or a bool.
bool ReadsBackBare(absl::string_view text) {
  if (text == "???") return true;
  static const LazyRE2 kNeedsQuotes = {
      R"(^[-+.?:,[\]{}#&*!|>'"%@`~=< \d]|: | #|[: ]$|^(y|n|yes|no|on|off|true|false|null|)$)"};
  if (RE2::PartialMatch(absl::AsciiStrToLower(text), *kNeedsQuotes)) return false;
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    if (!IsPrintable(character.code)) return false;
    text.remove_prefix(character.bytes.size());
  }
  return true;
}

// The escapes that JSON and YAML share.
std::string DoubleQuoted(absl::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    text.remove_prefix(bytes.size());
    if (code == '"' || code == '\\') {
      absl::StrAppend(&out, "\\", bytes);
    } else if (code == '\n' || code == '\t') {
      out += code == '\n' ? "\\n" : "\\t";
    } else if (IsPrintable(code) || code > 0xFFFF) {  // JSON has no `\U`.
      absl::StrAppend(&out, bytes);
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", static_cast<uint32_t>(code));
    }
  }
  return out + '"';
}

// PyYAML takes an exponent for a float only after a point.
std::string YamlFloat(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value < 0 ? "-.inf" : ".inf";
  std::string text = FloatRepr(value);
  if (!absl::StrContains(text, '.')) text.insert(text.find('e'), ".0");
  return text;
}

// A scalar, or an empty container.
std::string YamlLeaf(const Value& value, const QuotingRule& rule) {
  if (value.is_null()) return "null";
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_float()) return YamlFloat(value.as_double());
  if (value.is_list()) return "[]";
  if (!value.is_string()) return value.Repr();
  const std::string& text = value.as_string();
  const Quoting quoting = rule ? rule(text) : Quoting::kAuto;
  const bool bare = quoting == Quoting::kAuto ? ReadsBackBare(text) : quoting == Quoting::kBare;
  return bare ? text : DoubleQuoted(text);
}

bool IsBlock(const Value& value) {
  return (value.is_map() && !value.entries().empty()) ||
         (value.is_list() && !value.items().empty());
}

// The first line's `indent` columns are written already.
void AppendYaml(const Value& value, size_t indent, const QuotingRule& rule, std::string& out) {
  size_t margin = 0;
  if (!IsBlock(value)) {
    absl::StrAppend(&out, YamlLeaf(value, rule), "\n");
  } else if (value.is_list()) {
    for (const Value& item : value.items()) {
      out.append(std::exchange(margin, indent), ' ') += "- ";
      AppendYaml(item, indent + 2, rule, out);
    }
  } else {
    for (const auto& [key, child] : value.entries()) {
      out.append(std::exchange(margin, indent), ' ');
      const std::string name = YamlLeaf(key, nullptr);
      out += name.size() > kLongestSimpleKey
                 ? absl::StrCat("? ", name, "\n", std::string(indent, ' '), ":")
                 : name + ":";
      const size_t child_indent = child.is_list() ? indent : indent + 2;
      out += IsBlock(child) ? "\n" + std::string(child_indent, ' ') : " ";
      AppendYaml(child, child_indent, rule, out);
    }
  }
}

std::string JsonScalar(const Value& value) {
  if (value.is_string()) return DoubleQuoted(value.as_string());
  if (value.is_float()) return Json(value.as_double()).Dump({.allow_nan = true});
  return YamlLeaf(value, nullptr);
}

void AppendJson(const Value& value, std::string& out) {
  const char* separator = "";
  if (value.is_list()) {
    out += '[';
    for (const Value& item : value.items()) {
      out += std::exchange(separator, ", ");
      AppendJson(item, out);
    }
    out += ']';
  } else if (value.is_map()) {
    out += '{';
    for (const auto& [key, child] : value.entries()) {
      absl::StrAppend(&out, std::exchange(separator, ", "),
                      DoubleQuoted(key.is_string() ? key.as_string() : JsonScalar(key)), ": ");
      AppendJson(child, out);
    }
    out += '}';
  } else {
    out += JsonScalar(value);
  }
}

}  // namespace

std::string ToYaml(const Value& value, const QuotingRule& rule) {
  std::string out;
  AppendYaml(value, 0, rule, out);
  return out;
}

std::string ToJson(const Value& value) {
  std::string out;
  AppendJson(value, out);
  return out;
}

}  // namespace seedbed::compose
