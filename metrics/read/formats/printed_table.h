#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "metrics/read/formats/parsers.h"

namespace seedbed::metrics {

// Follows the tables in a log. One kind is a box with a name and a value in each row, which is one
// record. The other has a header that names a counter, and a record in each row of numbers.
//   ----------------------------
//   | rollout/       |         |       epoch   loss    acc
//   |    ep_rew_mean | 20.5    |           1   0.52   0.81
//   ----------------------------
class PrintedTable {
 public:
  explicit PrintedTable(RecordSink& sink) : sink_(sink) {}

  // Takes each line of the log, and returns whether it is part of a table's frame or values.
  bool Take(absl::string_view line);

  // The record that the last line completed, if any.
  std::span<const Field> finished() const { return finished_; }

 private:
  void Split(absl::string_view line, bool at_bars);
  bool TakeRowOfBox(absl::string_view name, absl::string_view value, bool is_indented);
  bool TakeRowOfNumbers(bool at_bars);
  void CloseBox();

  RecordSink& sink_;
  std::vector<Field> box_;
  std::vector<Field> finished_;
  std::string section_;
  bool in_open_box_ = false;  // One with no bars, between rules that are parted by spaces.
  std::string last_text_;     // It may prove to be a header.
  std::vector<int> column_ids_;

  // Of the line in hand, and kept for their memory.
  std::string plain_;
  std::vector<absl::string_view> cells_;
  std::string name_;
};

}  // namespace seedbed::metrics
