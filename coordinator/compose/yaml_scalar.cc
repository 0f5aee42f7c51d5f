#include "coordinator/compose/yaml_scalar.h"

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/python_text.h"
#include "re2/re2.h"

namespace seedbed::compose {
namespace {

// PyYAML's patterns. `12:30:05` is a number in base 60.
const LazyRE2 kYamlInt = {R"([-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*))"};
const LazyRE2 kYamlFloat = {R"([-+]?\d[\d_]*\.[\d_]*([eE][-+]\d+)?)"
                            R"(|\.\d[\d_]*([eE][-+]\d+)?)"
                            R"(|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*)"
                            R"(|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
                            // OmegaConf's addition: an exponent needs neither a point nor a sign.
                            R"(|[-+]?\d+(_\d+)*(\.[\d_]*)?[eE][-+]?\d+)"};
const LazyRE2 kYamlNull = {"|~|null|Null|NULL"};
const LazyRE2 kYamlBool = {"[Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF"};

absl::string_view Unsigned(absl::string_view text) {
  return text.substr(text.find_first_of("+-") == 0 ? 1 : 0);
}

absl::StatusOr<Value> ReadYamlInt(absl::string_view text) {
  const std::string plain = absl::StrReplaceAll(Unsigned(text), {{"_", ""}});
  absl::string_view digits = plain;
  int base = absl::StartsWith(digits, "0") ? 8 : 10;
  if (absl::ConsumePrefix(&digits, "0b")) {
    base = 2;
  } else if (absl::ConsumePrefix(&digits, "0x")) {
    base = 16;
  }
  const absl::string_view sign = absl::StartsWith(text, "-") ? "-" : "";
  Value total;
  for (const absl::string_view part : absl::StrSplit(digits, ':')) {
    ASSIGN_OR_RETURN(Value number, ParseInt(absl::StrCat(sign, part), base));
    if (!total.is_null()) {
      ASSIGN_OR_RETURN(const Value shifted, Calculate(Operator::kMultiply, total, Value::Int(60)));
      ASSIGN_OR_RETURN(number, Calculate(Operator::kAdd, shifted, number));
    }
    total = std::move(number);
  }
  return total;
}

absl::StatusOr<Value> ReadYamlFloat(absl::string_view text) {
  const std::string plain = absl::AsciiStrToLower(absl::StrReplaceAll(Unsigned(text), {{"_", ""}}));
  const double sign = absl::StartsWith(text, "-") ? -1 : 1;
  if (plain == ".inf") return Value::Float(sign * HUGE_VAL);
  if (plain == ".nan") return Value::Float(NAN);
  const std::vector<absl::string_view> parts = absl::StrSplit(plain, ':');
  double total = 0;
  double weight = 1;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    const std::optional<double> number = ParseFloat(*part);
    if (!number) return Invalid(StringRepr(text) + " is not a float");
    total += *number * weight;
    weight *= 60;
  }
  return Value::Float(sign * total);
}

absl::StatusOr<Value> ReadYamlBool(absl::string_view text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "true" || word == "yes" || word == "on") return Value::Bool(true);
  if (word == "false" || word == "no" || word == "off") return Value::Bool(false);
  return Invalid(StringRepr(text) + " is not a bool");
}

absl::StatusOr<Value> TypePlainScalar(const std::string& text) {
  if (RE2::FullMatch(text, *kYamlInt)) return ReadYamlInt(text);
  if (RE2::FullMatch(text, *kYamlFloat)) return ReadYamlFloat(text);
  if (RE2::FullMatch(text, *kYamlBool)) return ReadYamlBool(text);
  if (RE2::FullMatch(text, *kYamlNull)) return Value();
  return Value::String(text);
}

}  // namespace

absl::StatusOr<Value> TypeYamlScalar(absl::string_view tag, absl::string_view text) {
  if (tag == "?") return TypePlainScalar(std::string(text));
  if (tag == "!") return Value::String(text);
  absl::string_view type = tag;
  if (absl::ConsumePrefix(&type, kYamlTagPrefix)) {
    if (type == "str") return Value::String(text);
    if (type == "int") return ReadYamlInt(text);
    if (type == "float") return ReadYamlFloat(text);
    if (type == "bool") return ReadYamlBool(text);
    if (type == "null") return Value();
  }
  return UnsupportedYamlTag(tag);
}

absl::Status UnsupportedYamlTag(absl::string_view tag) {
  return Invalid("the tag ", absl::StrReplaceAll(tag, {{kYamlTagPrefix, "!!"}}),
                 " is not supported here; write the value itself, or quote it");
}

}  // namespace seedbed::compose
