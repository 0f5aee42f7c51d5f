#include "coordinator/compose/yaml_scalar.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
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

namespace seedbed::compose {
namespace {

constexpr absl::string_view kDigits = "0123456789";
constexpr absl::string_view kDigitsAndUnderscore = "0123456789_";

bool IsOneOf(absl::string_view text, std::initializer_list<absl::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// Whether `text` is one or more of the characters in `set`.
bool ConsistsOf(absl::string_view text, absl::string_view set) {
  return !text.empty() && text.find_first_not_of(set) == absl::string_view::npos;
}

absl::string_view Unsigned(absl::string_view text) {
  return text.substr(text.find_first_of("+-") == 0 ? 1 : 0);
}

bool IsDigitRun(absl::string_view text) {
  return ConsistsOf(text, kDigitsAndUnderscore) && text[0] != '_';
}

// Digits with underscores only between them, as OmegaConf's own floats need.
bool IsStrictDigitRun(absl::string_view text) {
  return IsDigitRun(text) && text.back() != '_' && !absl::StrContains(text, "__");
}

// `12:30:05`: any digits, then numbers below 60.
bool IsBase60(absl::string_view text) {
  if (!absl::StrContains(text, ':')) return false;
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
  return IsDigitRun(parts[0]) &&
         std::all_of(parts.begin() + 1, parts.end(), [](absl::string_view part) {
           return ConsistsOf(part, kDigits) &&
                  (part.size() == 1 || (part.size() == 2 && part[0] < '6'));
         });
}

bool LooksLikeInt(absl::string_view text) {
  text = Unsigned(text);
  if (absl::ConsumePrefix(&text, "0b")) return ConsistsOf(text, "01_");
  if (absl::ConsumePrefix(&text, "0x")) return ConsistsOf(text, "0123456789abcdefABCDEF_");
  if (absl::StartsWith(text, "0")) return ConsistsOf(text, "01234567_");
  return IsDigitRun(text) || IsBase60(text);
}

bool LooksLikeFloat(absl::string_view text) {
  absl::string_view body = Unsigned(text);
  const bool has_sign = body.size() < text.size();
  if (IsOneOf(body, {".inf", ".Inf", ".INF"}) || IsOneOf(text, {".nan", ".NaN", ".NAN"})) {
    return true;
  }
  const size_t e = body.find_first_of("eE");
  const bool has_exponent = e != absl::string_view::npos;
  bool bare_exponent = false;  // One with no sign, which only OmegaConf allows.
  if (has_exponent) {
    const absl::string_view exponent = body.substr(e + 1);
    if (!ConsistsOf(Unsigned(exponent), kDigits)) return false;
    bare_exponent = Unsigned(exponent).size() == exponent.size();
    body = body.substr(0, e);
  }
  const size_t point = body.find('.');
  if (point == absl::string_view::npos) return has_exponent && IsStrictDigitRun(body);
  const absl::string_view whole = body.substr(0, point);
  const absl::string_view fraction = body.substr(point + 1);
  if (whole.empty()) return !has_sign && !bare_exponent && IsDigitRun(fraction);
  if (!fraction.empty() && !ConsistsOf(fraction, kDigitsAndUnderscore)) return false;
  if (IsBase60(whole)) return !has_exponent;
  return bare_exponent ? IsStrictDigitRun(whole) : IsDigitRun(whole);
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
  std::optional<Value> total;
  for (const absl::string_view part : absl::StrSplit(digits, ':')) {
    ASSIGN_OR_RETURN(Value number, ParseInt(absl::StrCat(sign, part), base));
    if (total) {
      ASSIGN_OR_RETURN(const Value shifted, Calculate(Operator::kMultiply, *total, Value::Int(60)));
      ASSIGN_OR_RETURN(number, Calculate(Operator::kAdd, shifted, number));
    }
    total = std::move(number);
  }
  return std::move(total).value_or(Value());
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
  if (IsOneOf(word, {"true", "yes", "on"})) return Value::Bool(true);
  if (IsOneOf(word, {"false", "no", "off"})) return Value::Bool(false);
  return Invalid(StringRepr(text) + " is not a bool");
}

absl::StatusOr<Value> TypePlainScalar(absl::string_view text) {
  if (text.find_first_of("+-.0123456789") == 0) {
    if (LooksLikeInt(text)) return ReadYamlInt(text);
    if (LooksLikeFloat(text)) return ReadYamlFloat(text);
  } else if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) {
    return Value();
  } else if (IsOneOf(text, {"true", "True", "TRUE", "false", "False", "FALSE", "yes", "Yes", "YES",
                            "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF"})) {
    return ReadYamlBool(text);
  }
  return Value::String(text);
}

}  // namespace

absl::StatusOr<Value> TypeYamlScalar(absl::string_view tag, absl::string_view text) {
  if (tag == "?") return TypePlainScalar(text);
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
