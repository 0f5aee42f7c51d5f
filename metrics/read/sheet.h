#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "metrics/read/formats/cells.h"

namespace seedbed::metrics {

// A CSV file that a person made, read whole, as a spreadsheet may have saved it. Unlike a trainer's
// growing log, it is an error for it to have a row that makes no sense.
class Sheet {
 public:
  struct Row {
    int64_t line = 0;
    std::vector<std::string> cells;  // One for each column.
  };

  // Titles above the header, comments, empty rows and columns without a name are passed over. The
  // file must have a header, and a row with a number. Errors name it, here and below.
  static absl::StatusOr<Sheet> Read(const std::string& path);

  const std::vector<std::string>& header() const { return header_; }
  const std::vector<Row>& rows() const { return rows_; }

  // In any letter case.
  std::optional<size_t> FindColumn(absl::string_view name) const;
  // Whether at least half of the cells that are not missing are numbers.
  bool HoldsNumbers(size_t column) const;

  // It may be NaN or infinite.
  absl::StatusOr<double> Number(const Row& row, size_t column) const;

  // "PATH, line N: MESSAGE".
  absl::Status Error(const Row& row, absl::string_view message) const;

 private:
  absl::Status TakeRows(std::vector<Row> rows);

  std::string path_;
  char delimiter_ = ',';
  std::vector<std::string> header_;
  std::vector<Row> rows_;
  DecimalMarks marks_;
};

}  // namespace seedbed::metrics
