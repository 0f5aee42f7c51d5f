// The cells of CSV files, as programs and spreadsheets write them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// Splits a row into trimmed, unquoted cells. False if it ends inside quotes.
bool SplitCells(absl::string_view row, char delimiter, std::vector<std::string>& cells);

// The delimiter that gives the most cells. A comma loses a tie, as it may be a decimal mark.
char GuessDelimiter(absl::string_view row);

bool IsMissingCell(absl::string_view cell);

// Reads a number whose decimal mark is `mark`, and whose thousands may be set off.
std::optional<double> ParseWithMark(absl::string_view cell, char mark);

// What one file's cells show of its decimal mark. `point` and `comma` are a cell's two readings.
class DecimalMarks {
 public:
  void Note(std::optional<double> point, std::optional<double> comma) {
    seen_point_ |= point && !comma;
    seen_comma_ |= comma && !point;
  }

  // Absent where it cannot be told, as for 1,234 in a file with no other number.
  std::optional<double> Choose(absl::string_view cell, std::optional<double> point,
                               std::optional<double> comma, char delimiter) const;

  bool seen_point() const { return seen_point_; }
  bool seen_comma() const { return seen_comma_; }

 private:
  bool seen_point_ = false;
  bool seen_comma_ = false;
};

}  // namespace seedbed::metrics
