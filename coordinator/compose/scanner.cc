#include "coordinator/compose/scanner.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/unicode.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/python_text.h"
#include "re2/re2.h"

namespace seedbed::compose {

bool MayBeUnquoted(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("_/-\\+.$%*@?|", c);
}

bool IsTypedWord(absl::string_view text) {
  static const LazyRE2 kTypedWord = {
      R"(true|false|null|[-+]?(inf|nan))"
      R"(|[-+]?((0|[1-9](_?\d)*)(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[-+]?\d(_?\d)*)?)"};
  return RE2::FullMatch(absl::AsciiStrToLower(text), *kTypedWord);
}

absl::StatusOr<Value> ReadTypedWord(absl::string_view text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "null") return Value();
  if (word == "true" || word == "false") return Value::Bool(word == "true");
  const bool is_int = word.find_first_not_of("+-0123456789_") == std::string::npos;
  return is_int ? ParseInt(word) : ToFloat(Value::String(word));
}

size_t BlankLength(absl::string_view text) {
  return std::min(text.find_first_not_of(" \t"), text.size());
}

size_t NameLength(absl::string_view text) {
  if (text.empty() || !(absl::ascii_isalpha(text[0]) || text[0] == '_')) return 0;
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  return std::ranges::find_if_not(text, in_name) - text.begin();
}

std::string DescribeUnexpected(absl::string_view whole, absl::string_view rest) {
  if (rest.empty()) return "unexpected end";
  return absl::StrCat("unexpected ", StringRepr(FirstCharacter(rest).bytes), " at column ",
                      whole.size() - rest.size() + 1);
}

absl::string_view Scanner::Cut(size_t length) {
  const absl::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  return taken;
}

bool Scanner::AtPunctuation(absl::string_view set) const {
  return rest_.substr(BlankLength(rest_), 1).find_first_of(set) == 0;
}

bool Scanner::TakePunctuation(absl::string_view mark) {
  if (!AtPunctuation(mark)) return false;
  Cut(BlankLength(rest_) + 1);
  if (!absl::StrContains(")]}", mark)) SkipBlanks();
  return true;
}

absl::string_view Scanner::TakeUnquoted() {
  if (rest_.empty() || !MayBeUnquoted(rest_[0])) return "";
  if (rest_[0] == '\\' && rest_.substr(1, 1).find_first_of(kEscapable) == 0) Cut(1);
  return Cut(1);
}

absl::Status Scanner::Items(absl::string_view close, absl::FunctionRef<absl::Status()> read_item) {
  const NestingLevel level(depth_);
  RETURN_IF_ERROR(CheckNesting(depth_));
  if (TakePunctuation(close)) return absl::OkStatus();
  do {
    RETURN_IF_ERROR(read_item());
  } while (TakePunctuation(","));
  return TakePunctuation(close) ? absl::OkStatus() : Unexpected();
}

}  // namespace seedbed::compose
