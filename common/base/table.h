// Widths and columns on a terminal. Text here is Printable(), but for ANSI colours.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed {

// Columns that `text` takes on a terminal.
size_t DisplayWidth(absl::string_view text);
// `text`, or as much as fits in `width` columns with ".." at its end.
std::string Shorten(absl::string_view text, size_t width);

// One line a row. The first `left_columns` are aligned left, and the others right. A row's last
// cell, if aligned left, may run on under later columns. A column of empty cells takes no room.
std::vector<std::string> AlignColumns(const std::vector<std::vector<std::string>>& rows,
                                      size_t left_columns = SIZE_MAX);
// Those lines as text, each after `indent`.
std::string FormatColumns(const std::vector<std::vector<std::string>>& rows,
                          absl::string_view indent, size_t left_columns = SIZE_MAX);

}  // namespace seedbed
