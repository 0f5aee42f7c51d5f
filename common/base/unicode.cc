#include "common/base/unicode.h"

#include <utf8proc.h>

#include <cstdint>
#include <cstdlib>
#include <memory>

#include "absl/strings/match.h"

namespace seedbed {

Character FirstCharacter(absl::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  int32_t code = 0;
  const ptrdiff_t length = utf8proc_iterate(bytes, std::ssize(text), &code);
  if (length < 0) return {0xDC00U + bytes[0], text.substr(0, 1)};
  return {static_cast<char32_t>(code), text.substr(0, length)};
}

size_t TornBytes(absl::string_view text) {
  for (int count = 1; count <= 3 && count <= std::ssize(text); ++count) {
    // The length of the character that this byte starts; 0 if it starts none.
    const int8_t length = utf8proc_utf8class[static_cast<uint8_t>(text[text.size() - count])];
    if (length > 0) return length > count ? count : 0;
  }
  return 0;
}

std::string Folded(const std::string& text) {
  const std::unique_ptr<uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t*>(text.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : text;
}

bool HasUtf16Mark(absl::string_view bytes) {
  return absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF");
}

}  // namespace seedbed
