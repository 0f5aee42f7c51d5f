#include "common/base/table.h"

#include <utf8proc.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/unicode.h"

namespace seedbed {
namespace {

// One character or escape sequence.
struct Piece {
  size_t bytes;
  size_t columns;
};

Piece FirstPiece(absl::string_view text) {
  if (text[0] == '\x1b') return {std::min(text.find('m'), text.size() - 1) + 1, 0};
  const auto [code, bytes] = FirstCharacter(text);
  return {bytes.size(), static_cast<size_t>(utf8proc_charwidth(static_cast<int32_t>(code)))};
}

}  // namespace

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Piece piece = FirstPiece(text);
    width += piece.columns;
    text.remove_prefix(piece.bytes);
  }
  return width;
}

std::string Shorten(absl::string_view text, size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  const absl::string_view dots = absl::string_view("..").substr(0, width);
  size_t end = 0;
  for (size_t used = dots.size();;) {
    const Piece piece = FirstPiece(text.substr(end));
    used += piece.columns;
    if (used > width) break;
    end += piece.bytes;
  }
  return absl::StrCat(text.substr(0, end), dots, absl::StrContains(text, '\x1b') ? "\x1b[0m" : "");
}

std::vector<std::string> AlignColumns(const std::vector<std::vector<std::string>>& rows,
                                      size_t left_columns) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths;  // Each with the gap that follows it.
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      const bool runs_on = i + 1 == row.size() && i < left_columns;
      if (!runs_on && !row[i].empty()) widths[i] = std::max(widths[i], DisplayWidth(row[i]) + kGap);
    }
  }
  std::vector<std::string> lines;
  for (const std::vector<std::string>& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t spaces = widths[i] - std::min(widths[i], DisplayWidth(row[i]));
      const size_t before = i >= left_columns && spaces > kGap ? spaces - kGap : 0;
      line.append(before, ' ').append(row[i]).append(spaces - before, ' ');
    }
    absl::StripTrailingAsciiWhitespace(&line);
  }
  return lines;
}

std::string FormatColumns(const std::vector<std::vector<std::string>>& rows,
                          absl::string_view indent, size_t left_columns) {
  std::string text;
  for (const std::string& line : AlignColumns(rows, left_columns)) {
    absl::StrAppend(&text, indent, line, "\n");
  }
  return text;
}

}  // namespace seedbed
