// The characters of UTF-8 text, which need not be valid.
#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace seedbed {

// A byte that is not UTF-8 is one character, U+DC00 plus its value, as in Python's `sys.argv`.
struct Character {
  bool IsStrayByte() const { return code >= 0xDC80 && code <= 0xDCFF; }

  char32_t code;
  absl::string_view bytes;
};
// `text` must not be empty.
Character FirstCharacter(absl::string_view text);

// How many bytes at the end of `text` are a character that is not yet whole.
size_t TornBytes(absl::string_view text);

// The same for texts that differ only in letter case or in how Unicode spells a letter.
std::string Folded(const std::string& text);

// Whether a file starts with UTF-16's byte order mark. Every other file is taken for UTF-8.
bool HasUtf16Mark(absl::string_view bytes);

}  // namespace seedbed
