#include "coordinator/compose/python_text.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "common/base/json.h"
#include "common/base/unicode.h"
#include "coordinator/compose/limits.h"

namespace seedbed::compose {
namespace {

// Drops underscores; fails unless each stands between two digits.
std::optional<std::string> WithoutUnderscores(absl::string_view text,
                                              bool (*is_digit)(unsigned char)) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_') {
      plain += text[i];
    } else if (i == 0 || i + 1 == text.size() || !is_digit(text[i - 1]) || !is_digit(text[i + 1])) {
      return std::nullopt;
    }
  }
  return plain;
}

// Removes a leading sign, and returns whether it was a minus.
bool ConsumeSign(absl::string_view& text) {
  return !absl::ConsumePrefix(&text, "+") && absl::ConsumePrefix(&text, "-");
}

int DigitValue(char digit) {
  if (absl::ascii_isdigit(digit)) return digit - '0';
  return absl::ascii_isalpha(digit) ? absl::ascii_tolower(digit) - 'a' + 10 : 99;
}

std::string ToDecimal(absl::string_view digits, int base) {
  constexpr uint64_t kLimb = 1'000'000'000'000'000;
  std::vector<uint64_t> limbs = {0};  // The least significant first.
  for (const char digit : digits) {
    uint64_t carry = DigitValue(digit);
    for (uint64_t& limb : limbs) {
      carry += limb * base;
      limb = carry % kLimb;
      carry /= kLimb;
    }
    if (carry > 0) limbs.push_back(carry);
  }
  std::string decimal = absl::StrCat(limbs.back());
  for (size_t i = limbs.size() - 1; i-- > 0;) absl::StrAppendFormat(&decimal, "%015d", limbs[i]);
  return decimal;
}

}  // namespace

std::string FloatRepr(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value < 0 ? "-inf" : "inf";
  return FormatDouble(value);
}

std::string StringRepr(absl::string_view text) {
  const char quote = absl::StrContains(text, '\'') && !absl::StrContains(text, '"') ? '"' : '\'';
  std::string out(1, quote);
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    text.remove_prefix(bytes.size());
    if (code == '\\' || bytes[0] == quote) {
      absl::StrAppend(&out, "\\", bytes);
    } else if (code == '\n' || code == '\r' || code == '\t') {
      out += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (IsPrintable(code)) {
      absl::StrAppend(&out, bytes);
    } else {
      out += HexEscape(code);
    }
  }
  return out + quote;
}

absl::StatusOr<Value> ParseInt(absl::string_view text, int base) {
  absl::string_view body = absl::StripAsciiWhitespace(text);
  const bool negative = ConsumeSign(body);
  const std::optional<std::string> digits = WithoutUnderscores(body, absl::ascii_isalnum);
  if (!digits || digits->empty() ||
      std::ranges::any_of(*digits, [base](char digit) { return DigitValue(digit) >= base; })) {
    return absl::InvalidArgumentError(absl::StrCat(StringRepr(text), " is not an integer"));
  }
  if (digits->size() > kMaxIntDigits) {
    return absl::ResourceExhaustedError(
        absl::StrCat("an integer has more than ", kMaxIntDigits, " digits"));
  }
  return Value::BigInt(absl::StrCat(negative ? "-" : "", ToDecimal(*digits, base)));
}

std::optional<double> ParseFloat(absl::string_view text) {
  absl::string_view body = absl::StripAsciiWhitespace(text);
  const double sign = ConsumeSign(body) ? -1 : 1;
  if (absl::EqualsIgnoreCase(body, "nan")) return NAN;
  if (absl::EqualsIgnoreCase(body, "inf") || absl::EqualsIgnoreCase(body, "infinity")) {
    return sign * HUGE_VAL;
  }
  const std::optional<std::string> plain = WithoutUnderscores(body, absl::ascii_isdigit);
  if (!plain || plain->empty() || plain->find_first_of("+-") == 0 ||
      plain->find_first_not_of("0123456789.eE+-") != std::string::npos) {
    return std::nullopt;
  }
  char* end = nullptr;
  const double value = std::strtod(plain->c_str(), &end);
  if (*end != '\0') return std::nullopt;
  return sign * value;
}

bool IsPrintable(char32_t code) {
  // Python hides Unicode's "other" and "separator" categories, but for the space.
  const char category = utf8proc_category_string(static_cast<int32_t>(code))[0];
  return code == ' ' || (category != 'C' && category != 'Z');
}

std::string HexEscape(char32_t code) {
  const uint32_t number = code;
  if (number <= 0xFF) return absl::StrFormat("\\x%02x", number);
  return number <= 0xFFFF ? absl::StrFormat("\\u%04x", number) : absl::StrFormat("\\U%08x", number);
}

}  // namespace seedbed::compose
