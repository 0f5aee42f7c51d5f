#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "metrics/read/formats/cells.h"
#include "metrics/read/formats/line_parser.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/row_scope.h"
#include "metrics/read/formats/short_decimal.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

constexpr int kMaxLinesInRow = 100;

// A cell read with a decimal point and with a decimal comma. Most cells have
// one reading, or two that agree; 1,234 has two that differ.
struct CellReadings {
  explicit CellReadings(absl::string_view cell)
      : point(ParseWithMark(cell, '.')), comma(ParseWithMark(cell, ',')) {
    if (!IsNumber()) point = ParseWrappedNumber(cell);
  }

  bool IsNumber() const { return point || comma; }

  std::optional<double> point;
  std::optional<double> comma;
};

class CsvParser final : public LineParser {
 public:
  explicit CsvParser(RecordSink& sink) : LineParser(sink, {.carriage_return_ends_line = true}) {}

 private:
  struct Column {
    std::string name;
    Key key;
    bool has_numbers = false;
    int64_t first_text_line = 0;  // Where the column had text before any number.
  };

  void ParseLine(absl::string_view line) override {
    if (open_lines_ == 0 && (line.front() == '#' || absl::StartsWith(line, "sep="))) return;
    if (open_lines_ == 0 && TakeUsualRow(line)) return;
    if (open_lines_ == 0) row_.clear();
    absl::StrAppend(&row_, open_lines_ == 0 ? "" : " ", line);
    // Until a row of numbers confirms the header, a line may be a title or the real header.
    const char delimiter = confirmed_ ? delimiter_ : GuessDelimiter(row_);
    if (!SplitCells(row_, delimiter, cells_)) {
      if (++open_lines_ < kMaxLinesInRow) return;
      Warn(absl::StrCat("skipped ", kMaxLinesInRow, " lines after a quote that is never closed"));
      open_lines_ = 0;
      return;
    }
    open_lines_ = 0;
    if (std::ranges::all_of(cells_, &std::string::empty)) return;

    readings_.clear();
    for (const std::string& cell : cells_) readings_.emplace_back(cell);
    if (std::ranges::none_of(readings_, &CellReadings::IsNumber) && CouldBeHeader()) {
      TakeHeader(delimiter);
    } else if (columns_.empty()) {
      Warn("skipped a row that comes before any header; the first row must name the columns");
    } else {
      TakeRow(delimiter);
    }
  }

  // Nearly every row has only plain numbers, gaps, and text where earlier rows had the same. This
  // takes such a row as TakeRow() would, in one pass and without copying. For any other it returns
  // false, and has changed nothing that lasts.
  bool TakeUsualRow(absl::string_view row) {
    if (!confirmed_ || marks_.seen_comma()) return false;
    if (!marks_.seen_point() && absl::StrContains(row, '.')) return false;
    fields_.clear();
    RowScope scope;
    const char* at = row.data();
    const char* const end = at + row.size();
    for (const Column& column : columns_) {
      if (&column != columns_.data()) {
        if (at == end || *at != delimiter_) return false;
        ++at;
      }
      while (at != end && *at == ' ') ++at;
      if (at == end || *at == delimiter_) continue;
      if ((column.has_numbers || column.name.empty()) && TakePlainNumber(column, at, end)) continue;
      const char* const stop = std::find(at, end, delimiter_);
      if (!TakeUsualText(column, absl::string_view(at, stop - at), scope)) return false;
      at = stop;
    }
    if (at != end || fields_.empty()) return false;
    sink().Add(scope.Applied({.fields = fields_}));
    return true;
  }

  // Moves `at` past the number that starts there, if one does.
  bool TakePlainNumber(const Column& column, const char*& at, const char* end) {
    const ShortDecimal decimal(at, end);
    const bool fills_cell = decimal.end() == end || *decimal.end() == delimiter_;
    double value = 0;
    if (fills_cell && decimal.is_number() && column.key.need == Key::Need::kNever) {
      at = decimal.end();
    } else if (fills_cell && decimal.has_value()) {
      at = decimal.end();
      value = decimal.value();
    } else {
      const std::from_chars_result read = std::from_chars(at, end, value);
      if (read.ec != std::errc()) return false;
      at = read.ptr;
    }
    if (!column.name.empty()) {
      Field& field = fields_.emplace_back();
      field.key_id = column.key.id;
      field.value = value;
    }
    return true;
  }

  static bool TakeUsualText(const Column& column, absl::string_view cell, RowScope& scope) {
    cell = absl::StripAsciiWhitespace(cell);
    if (IsMissingCell(cell)) return true;
    const auto is_plain = [](char c) { return c != '"' && absl::ascii_isascii(c); };
    if (!std::ranges::all_of(cell, is_plain) || CellReadings(cell).IsNumber()) return false;
    if (scope.Take(column.name, cell)) return true;
    return !column.has_numbers && column.first_text_line != 0 && !absl::EndsWith(cell, "%");
  }

  bool AcceptsUnended(absl::string_view /*line*/, bool whole) override {
    if (!whole) Warn("skipped the last row, which has no line end and may be half written");
    return whole;
  }

  // A resumed trainer may write its header again, with other columns.
  bool CouldBeHeader() const {
    if (confirmed_) {
      return std::ranges::any_of(columns_, [&](const Column& column) {
        return !column.name.empty() && std::ranges::find(cells_, column.name) != cells_.end();
      });
    }
    return cells_.size() >= columns_.size() && !std::ranges::all_of(cells_, IsMissingCell);
  }

  void TakeHeader(char delimiter) {
    if (confirmed_) sink().ChangeWriter();
    delimiter_ = delimiter;
    confirmed_ = false;
    columns_.clear();
    absl::flat_hash_set<std::string> names;
    for (std::string& name : cells_) {
      if (!name.empty() && !names.insert(name).second) {
        Warn(absl::StrCat("skipped a second column named '", name, "'"));
        name.clear();
      }
      columns_.push_back({.name = name, .key = name.empty() ? Key{} : sink().Intern(name)});
    }
  }

  void TakeRow(char split_at) {
    if (split_at != delimiter_) {
      SplitCells(row_, delimiter_, cells_);
      readings_.clear();
      for (const std::string& cell : cells_) readings_.emplace_back(cell);
    }
    while (cells_.size() > columns_.size() && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() != columns_.size()) {
      Warn(absl::StrCat("skipped a row of ", cells_.size(), " cells under a header of ",
                        columns_.size()));
      return;
    }
    confirmed_ = true;
    for (const CellReadings& cell : readings_) marks_.Note(cell.point, cell.comma);
    fields_.clear();
    RowScope scope;
    for (size_t i = 0; i < columns_.size(); ++i) {
      Column& column = columns_[i];
      if (column.name.empty() || IsMissingCell(cells_[i])) continue;
      if (!readings_[i].IsNumber() && scope.Take(column.name, cells_[i])) continue;
      if (const std::optional<double> value = ValueOf(column, cells_[i], readings_[i])) {
        fields_.push_back({.key_id = column.key.id, .value = *value});
      } else if (column.has_numbers && column.key.need == Key::Need::kAlways) {
        return;  // Without its step the row has no place: a row of totals, say.
      }
    }
    sink().Add(scope.Applied({.fields = fields_}));
  }

  std::optional<double> ValueOf(Column& column, absl::string_view cell, const CellReadings& read) {
    const auto skip = [&](int64_t line, absl::string_view what) {
      if (column.key.need == Key::Need::kNever) return;
      sink().CountSkipped(column.key.id);
      sink().Warn(line, absl::StrCat("skipped ", what, " in the column '", column.name, "'"));
    };
    const auto quoted = [&] { return absl::StrCat("\"", cell.substr(0, 40), "\""); };
    if (!read.IsNumber()) {
      if (column.has_numbers || absl::EndsWith(cell, "%")) {
        skip(line_number(), absl::StrCat(quoted(), ", which is not a plain number,"));
      } else if (column.first_text_line == 0) {
        column.first_text_line = line_number();
      }
      return std::nullopt;
    }
    if (!column.has_numbers && column.first_text_line != 0) skip(column.first_text_line, "text");
    column.has_numbers = true;
    if (const auto value = marks_.Choose(cell, read.point, read.comma, delimiter_)) return value;
    skip(line_number(), absl::StrCat(quoted(), ", which may have thousands or decimals,"));
    return std::nullopt;
  }

  char delimiter_ = ',';
  std::vector<Column> columns_;
  bool confirmed_ = false;
  DecimalMarks marks_;

  std::string row_;
  int open_lines_ = 0;  // Lines of `row_` so far, while a quoted cell runs on.
  std::vector<std::string> cells_;
  std::vector<CellReadings> readings_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<Parser> NewCsvParser(RecordSink& sink) { return std::make_unique<CsvParser>(sink); }

}  // namespace seedbed::metrics
