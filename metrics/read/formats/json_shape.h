#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// A JSON object's text with its numbers and strings cut out. A trainer writes
// millions of lines in a handful of shapes. A line that fits a known shape is
// valid JSON with the same keys, and is several times quicker to match than to
// parse: docs/performance.md has the figure.
class JsonShape {
 public:
  struct Slot {
    enum class Kind : uint8_t { kNumber, kString, kNull };

    std::string before;  // The text since the previous slot.
    // Empty for what is no metric: anything in a list, unless that is a short one of numbers.
    std::string key;
    bool in_list = false;  // Then `key` is that of the list, a slash, and the position.
    Kind kind = Kind::kNumber;
  };

  // Parses `line`, which must be one object, and fills `values` as Match() does.
  static absl::StatusOr<JsonShape> Learn(absl::string_view line,
                                         std::vector<absl::string_view>& values);

  // Whether `line` has this shape. If so, `values` holds each slot's text, a
  // string's without its quotes. It may say no to a line with escapes.
  bool Match(absl::string_view line, std::vector<absl::string_view>& values) const;

  const std::vector<Slot>& slots() const { return slots_; }

 private:
  std::vector<Slot> slots_;
  std::string after_;  // The text after the last slot.
};

}  // namespace seedbed::metrics
