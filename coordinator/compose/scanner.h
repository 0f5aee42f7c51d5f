#pragma once

// What the grammars of Hydra's overrides and of OmegaConf's resolver arguments share.

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// What a backslash can escape outside quotes.
inline constexpr absl::string_view kEscapable = "\\()[]{}:=, \t";

// Whether `c` may stand in a value with neither quotes nor a backslash.
bool MayBeUnquoted(char c);

// Whether unquoted text is a number, a bool or null, rather than a string; and which one.
bool IsTypedWord(absl::string_view text);
absl::StatusOr<Value> ReadTypedWord(absl::string_view text);

// Lengths of what starts `text`: spaces and tabs; a name such as `_a-1`.
size_t BlankLength(absl::string_view text);
size_t NameLength(absl::string_view text);

// "unexpected 'x' at column 7", or "unexpected end", for a parser stopped at `rest`.
std::string DescribeUnexpected(absl::string_view whole, absl::string_view rest);

// The base of both parsers.
class Scanner {
 public:
  explicit Scanner(absl::string_view text) : whole_(text), rest_(text) {}
  virtual ~Scanner() = default;

 protected:
  // The error for what comes next.
  virtual absl::Status Unexpected() const = 0;

  absl::string_view Cut(size_t length);
  void SkipBlanks() { Cut(BlankLength(rest_)); }
  // Punctuation is consumed with the blanks before it and, unless it closes, those after it.
  bool AtPunctuation(absl::string_view set) const;
  bool TakePunctuation(absl::string_view mark);
  // Consumes one unquoted or escaped character, and returns it; or nothing, if none is next.
  absl::string_view TakeUnquoted();
  // Calls `read_item` for each item between commas, up to and past `close`.
  absl::Status Items(absl::string_view close, absl::FunctionRef<absl::Status()> read_item);

  absl::string_view whole_;
  absl::string_view rest_;
  int depth_ = 0;
};

}  // namespace seedbed::compose
