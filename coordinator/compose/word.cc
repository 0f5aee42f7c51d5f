#include "coordinator/compose/word.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/unicode.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/python_text.h"

namespace seedbed::compose {
namespace {

bool HasAt(absl::string_view text, size_t position, absl::string_view set) {
  return position < text.size() && absl::StrContains(set, text[position]);
}

// Digits with single underscores between them.
size_t DigitsLength(absl::string_view text) {
  size_t length = 0;
  while (true) {
    const size_t next = length > 0 && HasAt(text, length, "_") ? length + 1 : length;
    if (next >= text.size() || !absl::ascii_isdigit(text[next])) return length;
    length = next + 1;
  }
}

// The length of the unsigned float that starts `text`, or 0.
size_t FloatLength(absl::string_view text) {
  if (absl::StartsWithIgnoreCase(text, "inf") || absl::StartsWithIgnoreCase(text, "nan")) return 3;
  size_t length = UnsignedLength(text);
  const bool has_point = HasAt(text, length, ".");
  if (has_point) length += 1 + DigitsLength(text.substr(length + 1));
  if (length == (has_point ? 1 : 0)) return 0;
  if (HasAt(text, length, "eE")) {
    const size_t start = length + (HasAt(text, length + 1, "+-") ? 2 : 1);
    if (const size_t digits = DigitsLength(text.substr(start))) return start + digits;
  }
  return has_point ? length : 0;
}

}  // namespace

absl::string_view Word::Text() const { return kind == Kind::kEscape ? source.substr(1) : source; }

absl::StatusOr<Value> Word::Meaning() const {
  switch (kind) {
    case Kind::kFloat:
      return ToFloat(Value::String(source));
    case Kind::kInt:
      return ParseInt(source);
    case Kind::kBool:
      return Value::Bool(absl::EqualsIgnoreCase(source, "true"));
    case Kind::kNull:
      return Value();
    default:
      return Value::String(Text());
  }
}

std::optional<Word> ScanWord(absl::string_view text) {
  std::optional<Word> longest;
  // Among equally long words, the first to be offered wins.
  const auto offer = [&](Word::Kind kind, size_t length) {
    if (length > (longest ? longest->source.size() : 0)) longest = {kind, text.substr(0, length)};
  };
  const size_t sign = HasAt(text, 0, "+-") ? 1 : 0;
  if (const size_t n = FloatLength(text.substr(sign))) offer(Word::Kind::kFloat, sign + n);
  if (const size_t n = UnsignedLength(text.substr(sign))) offer(Word::Kind::kInt, sign + n);
  if (absl::StartsWithIgnoreCase(text, "true")) offer(Word::Kind::kBool, 4);
  if (absl::StartsWithIgnoreCase(text, "false")) offer(Word::Kind::kBool, 5);
  if (absl::StartsWithIgnoreCase(text, "null")) offer(Word::Kind::kNull, 4);
  offer(Word::Kind::kName, NameLength(text));
  if (HasAt(text, 0, "/-\\+.$%*@?|")) offer(Word::Kind::kSymbol, 1);
  if (HasAt(text, 0, "\\") && HasAt(text, 1, kEscapable)) offer(Word::Kind::kEscape, 2);
  return longest;
}

size_t BlankLength(absl::string_view text) {
  return std::min(text.find_first_not_of(" \t"), text.size());
}

size_t NameLength(absl::string_view text) {
  if (text.empty() || !(absl::ascii_isalpha(text[0]) || text[0] == '_')) return 0;
  size_t length = 1;
  while (length < text.size() && (absl::ascii_isalnum(text[length]) || HasAt(text, length, "_-"))) {
    ++length;
  }
  return length;
}

size_t UnsignedLength(absl::string_view text) {
  return HasAt(text, 0, "0") ? 1 : DigitsLength(text);
}

std::string DescribeUnexpected(absl::string_view whole, absl::string_view rest) {
  if (rest.empty()) return "unexpected end";
  return absl::StrCat("unexpected ", StringRepr(FirstCharacter(rest).bytes), " at column ",
                      whole.size() - rest.size() + 1);
}

}  // namespace seedbed::compose
