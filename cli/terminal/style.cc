#include "cli/terminal/style.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/environment.h"

namespace seedbed::follow {
namespace {

constexpr absl::string_view kResetInk = "\x1b[0m";

bool LocaleIsUtf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = absl::AsciiStrToLower(GetEnv(name).value_or(""));
    if (!locale.empty()) return absl::StrContains(locale, ".utf");
  }
  return false;
}

// One character or escape sequence.
struct Piece {
  size_t bytes;
  size_t columns;
};

// An estimate, since wcwidth() needs locale files that a static program cannot count on: accents
// take no column, and East Asian scripts and emoji take two.
Piece FirstPiece(absl::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead == 0x1B) return {std::min(text.find('m'), text.size() - 1) + 1, 0};
  if (lead < 0x80) return {1, 1};
  const absl::string_view character = text.substr(0, lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2);
  // UTF-8 sorts as its code points do.
  const auto within = [&](absl::string_view first, absl::string_view last) {
    return character >= first && character <= last;
  };
  if (within("\u0300", "\u036F")) return {character.size(), 0};
  const bool wide = within("\u2E80", "\uD7A3") || within("\uFF01", "\uFF60") || lead >= 0xF0;
  return {character.size(), wide ? size_t{2} : 1};
}

}  // namespace

Style Style::Of(int fd) {
  const bool terminal = isatty(fd) == 1 && GetEnv("TERM").value_or("dumb") != "dumb";
  return {.terminal = terminal,
          .color = terminal && GetEnv("NO_COLOR").value_or("").empty(),
          .unicode = terminal && LocaleIsUtf8()};
}

std::string Style::Paint(absl::string_view text, Ink ink) const {
  if (!color || ink == Ink::kPlain || text.empty()) return std::string(text);
  return absl::StrCat("\x1b[", static_cast<int>(ink), "m", text, kResetInk);
}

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
  return absl::StrCat(text.substr(0, end), dots, absl::StrContains(text, '\x1b') ? kResetInk : "");
}

std::vector<std::string> AlignColumns(const std::vector<Row>& rows) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      if (!row[i].empty()) widths[i] = std::max(widths[i], DisplayWidth(row[i]) + kGap);
    }
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      if (i + 1 < row.size()) line.append(widths[i] - DisplayWidth(row[i]), ' ');
    }
    absl::StripTrailingAsciiWhitespace(&line);
    lines.push_back(std::move(line));
  }
  return lines;
}

std::string FormatColumns(const std::vector<Row>& rows, absl::string_view indent) {
  std::string text;
  for (const std::string& line : AlignColumns(rows)) absl::StrAppend(&text, indent, line, "\n");
  return text;
}

Row Heading(Row titles, const Style& style) {
  for (std::string& title : titles) title = style.Paint(title, Ink::kDim);
  return titles;
}

}  // namespace seedbed::follow
