#include "coordinator/compose/quote.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "coordinator/compose/scanner.h"

namespace seedbed::compose {
namespace {

// Puts a backslash before each `mark`, and doubles those that were there.
std::string EscapeMark(absl::string_view text, absl::string_view mark) {
  std::string out;
  size_t backslashes = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (absl::StartsWith(text.substr(i), mark)) out.append(backslashes + 1, '\\');
    backslashes = text[i] == '\\' ? backslashes + 1 : 0;
    out += text[i];
  }
  return out;
}

bool StaysTextUnquoted(absl::string_view text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./", c);
  };
  if (!std::ranges::all_of(text, is_plain) || IsTypedWord(text)) return false;
  return text.size() > 1 || NameLength(text) == 1;
}

}  // namespace

std::string InOverrideQuotes(absl::string_view text, char quote) {
  const std::string mark(1, quote);
  // The closing quote is escaped like the others, and then loses its own backslash.
  std::string quoted = mark + EscapeMark(std::string(text) + quote, mark);
  return quoted.erase(quoted.size() - 2, 1);
}

std::string QuoteOverrideValue(absl::string_view text) {
  if (StaysTextUnquoted(text)) return std::string(text);
  // Written directly, `???` would mean that the value is missing.
  if (text == "???") return R"("${oc.decode:'???'}")";
  return InOverrideQuotes(EscapeInterpolations(text), '\'');
}

std::string EscapeInterpolations(absl::string_view text) { return EscapeMark(text, "${"); }

}  // namespace seedbed::compose
