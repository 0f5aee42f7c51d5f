#include "metrics/read/formats/words.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/unicode.h"
#include "metrics/read/formats/short_decimal.h"

namespace seedbed::metrics {

bool IsAnyWord(absl::string_view word, std::initializer_list<absl::string_view> choices) {
  return std::ranges::any_of(
      choices, [&](absl::string_view choice) { return absl::EqualsIgnoreCase(word, choice); });
}

bool IsSplitName(absl::string_view word) {
  return IsAnyWord(word, {"train", "training", "val", "valid", "validation", "eval", "test"});
}

std::optional<double> ParseNumber(absl::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  const char* const end = text.data() + text.size();
  // Longer text has too many digits.
  if (text.size() <= 17) {
    const ShortDecimal decimal(text.data(), end);
    if (decimal.end() == end && decimal.has_value()) return decimal.value();
  }
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  // from_chars does not say at which end of the range the number lies.
  if (error == std::errc::result_out_of_range)
    return std::strtod(std::string(text).c_str(), nullptr);
  return value;
}

bool LooksLikeUtf16(absl::string_view head) {
  if (HasUtf16Mark(head)) return true;
  return head.size() >= 3 && (head[0] == '\0') != (head[1] == '\0') &&
         (head[0] == '\0') == (head[2] == '\0');
}

bool SkipNumberWrapper(absl::string_view& text) {
  const size_t open = text.substr(0, 12).find('(');
  if (open == absl::string_view::npos) return false;
  const absl::string_view name = text.substr(0, open);
  if (!absl::StartsWith(name, "np.") && !IsAnyWord(name, {"tensor", "tf.Tensor", "array"})) {
    return false;
  }
  text = absl::StripLeadingAsciiWhitespace(text.substr(open + 1));
  return true;
}

std::optional<double> ParseWrappedNumber(absl::string_view text) {
  const bool is_wrapped = SkipNumberWrapper(text);
  if (absl::ConsumePrefix(&text, "[")) {
    const size_t close = text.find(']');
    if (close == absl::string_view::npos || (!is_wrapped && close + 1 < text.size())) {
      return std::nullopt;
    }
    text = text.substr(0, close);
  } else if (is_wrapped) {
    text = text.substr(0, text.find_first_of(",)"));
  }
  return ParseNumber(absl::StripAsciiWhitespace(text));
}

}  // namespace seedbed::metrics
