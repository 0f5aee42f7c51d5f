// Colour and glyphs, where a stream can show them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed::follow {

// The values are ANSI's.
enum class Ink : uint8_t {
  kPlain = 0,
  kBold = 1,
  kDim = 2,
  kRed = 31,
  kGreen = 32,
  kYellow = 33,
  kBlue = 34,
  kMagenta = 35,
  kCyan = 36,
};

// What a stream can show.
struct Style {
  // From the descriptor, TERM, NO_COLOR and the locale.
  static Style Of(int fd);

  std::string Paint(absl::string_view text, Ink ink) const;
  // `fancy` where the terminal is known to have it.
  absl::string_view Glyph(absl::string_view fancy, absl::string_view ascii) const {
    return unicode ? fancy : ascii;
  }

  // A terminal whose cursor can be moved.
  bool terminal = false;
  bool color = false;
  bool unicode = false;
};

using Row = std::vector<std::string>;
// Column titles.
Row Heading(Row titles, const Style& style);

}  // namespace seedbed::follow
