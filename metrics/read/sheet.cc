#include "metrics/read/sheet.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxSheetBytes = size_t{128} << 20;
constexpr size_t kMaxLinesInSheetRow = 100;
constexpr size_t kMaxLinesAboveSheet = 100;

bool IsNumberCell(const std::string& cell) {
  return ParseWithMark(cell, '.') || ParseWithMark(cell, ',');
}

bool IsRemark(absl::string_view line) {
  return absl::StartsWith(line, "#") || absl::StartsWith(line, "sep=");
}

struct HeaderLine {
  size_t index = 0;
  char delimiter = ',';
};

// The fullest row of words before the first row of data.
std::optional<HeaderLine> FindHeader(const std::vector<absl::string_view>& lines) {
  std::optional<HeaderLine> header;
  std::ptrdiff_t most = 2;
  std::vector<std::string> cells;
  for (size_t i = 0; i < std::min(lines.size(), kMaxLinesAboveSheet); ++i) {
    if (IsRemark(lines[i])) continue;
    const char delimiter = GuessDelimiter(lines[i]);
    SplitCells(lines[i], delimiter, cells);
    const std::ptrdiff_t filled = std::ssize(cells) - std::ranges::count_if(cells, IsMissingCell);
    if (filled < most) continue;
    if (std::ranges::none_of(cells, IsNumberCell)) {
      header = {.index = i, .delimiter = delimiter};
      most = filled;
    } else if (header) {
      break;
    }
  }
  return header;
}

}  // namespace

absl::StatusOr<Sheet> Sheet::Read(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxSheetBytes));
  Sheet sheet;
  sheet.path_ = Printable(path);
  if (absl::StartsWith(text, "PK\x03\x04"))
    return Invalid(sheet.path_, " is a workbook or an archive; save it as CSV");
  text = DecodeText(text);
  if (ValidUtf8(text) != text)
    return Invalid(sheet.path_, " is not UTF-8; save it as CSV in UTF-8");
  const std::vector<absl::string_view> lines = absl::StrSplit(text, absl::ByAnyChar("\n\r"));
  const std::optional<HeaderLine> header = FindHeader(lines);
  if (!header) return Invalid(sheet.path_, " has no header; its first row must name the columns");
  sheet.delimiter_ = header->delimiter;

  std::vector<Row> rows;
  for (size_t i = header->index; i < lines.size(); ++i) {
    if (IsRemark(lines[i])) continue;
    Row row = {.line = static_cast<int64_t>(i + 1)};
    std::string whole(lines[i]);
    for (const size_t first = i; !SplitCells(whole, sheet.delimiter_, row.cells);) {
      ++i;
      if (i == lines.size() || i - first == kMaxLinesInSheetRow)
        return sheet.Error(row, "a quote is never closed");
      absl::StrAppend(&whole, " ", lines[i]);
    }
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  RETURN_IF_ERROR(sheet.TakeRows(std::move(rows)));
  return sheet;
}

absl::Status Sheet::TakeRows(std::vector<Row> rows) {
  const Row names = rows[0];
  std::set<std::string> taken;
  for (const std::string& name : names.cells) {
    if (name.empty()) continue;
    if (!taken.insert(name).second)
      return Error(names, absl::StrCat("two columns are named '", name, "'"));
    header_.push_back(name);
  }
  for (Row& row : rows) {
    if (row.cells == names.cells) continue;  // As where files were joined.
    while (row.cells.size() > names.cells.size() && row.cells.back().empty()) row.cells.pop_back();
    Row kept = {.line = row.line};
    for (size_t i = 0; i < std::min(row.cells.size(), names.cells.size()); ++i) {
      if (!names.cells[i].empty()) kept.cells.push_back(std::move(row.cells[i]));
    }
    if (row.cells.size() > names.cells.size() || kept.cells.size() < header_.size()) {
      return Error(row, absl::StrCat("the row has ", Count(std::ssize(row.cells), "cell"),
                                     ", and the header ", names.cells.size()));
    }
    row.cells = {};
    for (const std::string& cell : kept.cells) {
      if (cell.find_first_of(".,") == std::string::npos) continue;
      marks_.Note(ParseWithMark(cell, '.'), ParseWithMark(cell, ','));
    }
    rows_.push_back(std::move(kept));
  }
  return rows_.empty() ? Invalid(path_, " has no rows under its header") : absl::OkStatus();
}

std::optional<size_t> Sheet::FindColumn(absl::string_view name) const {
  for (size_t i = 0; i < header_.size(); ++i) {
    if (absl::EqualsIgnoreCase(header_[i], name)) return i;
  }
  return std::nullopt;
}

bool Sheet::HoldsNumbers(size_t column) const {
  int64_t lead = 0;
  for (const Row& row : rows_) {
    if (!IsMissingCell(row.cells[column])) lead += IsNumberCell(row.cells[column]) ? 1 : -1;
  }
  return lead >= 0;
}

absl::StatusOr<double> Sheet::Number(const Row& row, size_t column) const {
  const std::string& cell = row.cells[column];
  const std::optional<double> point = ParseWithMark(cell, '.');
  const std::optional<double> comma = ParseWithMark(cell, ',');
  if (const std::optional<double> value = marks_.Choose(cell, point, comma, delimiter_))
    return *value;
  return Error(
      row,
      absl::StrCat("'", cell.substr(0, 40), "' in the column '", header_[column], "' ",
                   point ? "may have thousands or decimals; write it without a mark for thousands"
                         : "is not a plain number"));
}

absl::Status Sheet::Error(const Row& row, absl::string_view message) const {
  return Invalid(path_, ", line ", row.line, ": ", Printable(message));
}

}  // namespace seedbed::metrics
