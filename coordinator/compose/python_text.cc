#include "coordinator/compose/python_text.h"

#include <utf8proc.h>

#include <cmath>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/json.h"
#include "common/base/unicode.h"

namespace seedbed::compose {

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
