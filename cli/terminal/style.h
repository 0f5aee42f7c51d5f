// Colour, widths and columns. Text here is valid UTF-8 whose only escape sequences are Paint()'s,
// so what comes from a user goes through Printable() first.
#pragma once

#include <cstddef>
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

// Columns that `text` takes on a terminal.
size_t DisplayWidth(absl::string_view text);
// `text`, or as much as fits in `width` columns with ".." at its end.
std::string Shorten(absl::string_view text, size_t width);

using Row = std::vector<std::string>;
// One line a row, with cells aligned. A row's last cell may run on under later columns. A column
// whose cells are all empty takes no room.
std::vector<std::string> AlignColumns(const std::vector<Row>& rows);
// Those lines as text, each after `indent`.
std::string FormatColumns(const std::vector<Row>& rows, absl::string_view indent = "");
// Column titles.
Row Heading(Row titles, const Style& style);

}  // namespace seedbed::follow
