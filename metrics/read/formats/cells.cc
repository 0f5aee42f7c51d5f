#include "metrics/read/formats/cells.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

// Whether `digits` could be a whole number in groups of three: 1,234,567.
bool IsGrouped(absl::string_view digits, char mark) {
  const std::vector<absl::string_view> groups =
      absl::StrSplit(absl::StripPrefix(digits, "-"), mark);
  const auto is_group = [](absl::string_view group, size_t least) {
    return group.size() >= least && group.size() <= 3 &&
           std::ranges::all_of(group, absl::ascii_isdigit);
  };
  return groups.size() > 1 && is_group(groups[0], 1) && groups[0][0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [&](absl::string_view group) { return is_group(group, 3); });
}

}  // namespace

bool SplitCells(absl::string_view row, char delimiter, std::vector<std::string>& cells) {
  cells.assign(1, {});
  bool quoted = false;
  for (size_t i = 0; i < row.size(); ++i) {
    const char c = row[i];
    if (c == '"' && quoted && i + 1 < row.size() && row[i + 1] == '"') {
      cells.back() += row[++i];
    } else if (c == '"' && (quoted || absl::StripAsciiWhitespace(cells.back()).empty())) {
      quoted = !quoted;
    } else if (c == delimiter && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) {
    if (!std::ranges::all_of(cell, absl::ascii_isascii)) {
      // What spreadsheets write for a space and a minus.
      absl::StrReplaceAll({{"\u00A0", " "}, {"\u202F", " "}, {"\u2212", "-"}}, &cell);
    }
    absl::StripAsciiWhitespace(&cell);
  }
  return !quoted;
}

char GuessDelimiter(absl::string_view row) {
  std::vector<std::string> cells;
  char best = ',';
  size_t most = 1;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    SplitCells(row, delimiter, cells);
    if (cells.size() <= most) continue;
    most = cells.size();
    best = delimiter;
  }
  return best;
}

bool IsMissingCell(absl::string_view cell) {
  return IsAnyWord(cell, {"", "-", "NA", "N/A", "#N/A", "null", "None"});
}

std::optional<double> ParseWithMark(absl::string_view cell, char mark) {
  const char other = mark == '.' ? ',' : '.';
  const size_t split = std::min(cell.find(mark), cell.size());
  std::string plain(cell.substr(0, split));
  for (const char separator : {other, ' ', '\''}) {
    if (absl::StrContains(plain, separator) && IsGrouped(plain, separator)) {
      std::erase(plain, separator);
    }
  }
  if (absl::StrContains(plain, other)) return std::nullopt;
  if (split < cell.size()) absl::StrAppend(&plain, ".", cell.substr(split + 1));
  return ParseNumber(plain);
}

std::optional<double> DecimalMarks::Choose(absl::string_view cell, std::optional<double> point,
                                           std::optional<double> comma, char delimiter) const {
  if (!comma) return point;
  if (!point) return comma;
  if (!absl::StrContains(cell, ',') && !absl::StrContains(cell, '.')) return point;
  if (seen_point_ != seen_comma_) return seen_point_ ? point : comma;
  // With no evidence, trust the marks that programs and spreadsheets write by default.
  if (!seen_comma_ && !absl::StrContains(cell, ',')) return point;
  if (!seen_point_ && delimiter == ';') return comma;
  return std::nullopt;
}

}  // namespace seedbed::metrics
