#include "metrics/read/formats/printed_table.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "metrics/read/formats/words.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxBoxRows = 1'000;
constexpr size_t kMaxCellNameBytes = 200;

// Writes `line` with `|` and `-` for the characters that draw boxes, U+2500 to U+257F.
void DrawInAscii(absl::string_view line, std::string& plain) {
  plain.clear();
  while (!line.empty()) {
    const bool draws = line.size() >= 3 &&
                       (absl::StartsWith(line, "\xE2\x94") || absl::StartsWith(line, "\xE2\x95"));
    if (draws) {
      plain += IsAnyWord(line.substr(0, 3), {"│", "┃", "║"}) ? '|' : '-';
    } else {
      plain += line[0];
    }
    line.remove_prefix(draws ? 3 : 1);
  }
}

bool IsRule(absl::string_view line) {
  return line.size() >= 5 && line.find_first_not_of("-=+|: ") == absl::string_view::npos &&
         line.find_first_of("-=") != absl::string_view::npos;
}

}  // namespace

bool PrintedTable::Take(absl::string_view line) {
  finished_.clear();
  if (absl::StrContains(line, '\xE2')) {
    DrawInAscii(line, plain_);
    line = plain_;
  }
  line = absl::StripAsciiWhitespace(line);
  if (line.empty()) return false;
  if (IsRule(line)) {
    in_open_box_ = box_.empty() && line[0] == '-' && absl::StrContains(line, "- ");
    CloseBox();
    return true;
  }
  const bool is_framed = line.size() > 1 && line.front() == '|' && line.back() == '|';
  if (is_framed) line = line.substr(1, line.size() - 2);
  const bool has_bars = is_framed || absl::StrContains(line, '|');
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(line);
  if (!start.empty() && absl::ascii_isdigit(start[0])) {
    CloseBox();
    Split(line, has_bars);
    return finished_.empty() && TakeRowOfNumbers(has_bars);
  }
  if (is_framed && std::ranges::count(line, '|') == 1) {
    Split(line, true);
    if (TakeRowOfBox(cells_[0], cells_[1], absl::StartsWith(line, "  "))) return true;
    if (!box_.empty()) return false;
  } else if (const size_t gap = line.rfind("  "); in_open_box_ && gap != absl::string_view::npos) {
    const absl::string_view name = absl::StripAsciiWhitespace(line.substr(0, gap));
    if (!absl::StrContains(name, "  ") && TakeRowOfBox(name, line.substr(gap + 2), false)) {
      return true;
    }
  } else {
    in_open_box_ = false;
    CloseBox();
  }
  if (line.find_first_of(":=") == absl::string_view::npos) {
    last_text_.assign(line.data(), line.size());
  }
  return false;
}

void PrintedTable::Split(absl::string_view line, bool at_bars) {
  cells_.clear();
  for (const absl::string_view cell :
       absl::StrSplit(line, absl::ByAnyChar(at_bars ? "|" : " \t"))) {
    if (at_bars || !cell.empty()) cells_.push_back(absl::StripAsciiWhitespace(cell));
  }
}

bool PrintedTable::TakeRowOfBox(absl::string_view name, absl::string_view value, bool is_indented) {
  if (name.empty() || name.size() > kMaxCellNameBytes) return false;
  if (value.empty() && absl::EndsWith(name, "/")) {
    section_.assign(name.data(), name.size());
    return true;
  }
  const std::optional<double> number = ParseWrappedNumber(value);
  if (!number) return false;
  if (!is_indented) section_.clear();
  name_ = section_;
  absl::StrAppend(&name_, name);
  if (box_.size() < kMaxBoxRows)
    box_.push_back({.key_id = sink_.Intern(name_).id, .value = *number});
  return true;
}

bool PrintedTable::TakeRowOfNumbers(bool at_bars) {
  for (const absl::string_view cell : cells_) {
    const std::optional<double> number = ParseNumber(cell);
    if (!number) {
      finished_.clear();
      return false;
    }
    finished_.push_back({.value = *number});
  }
  if (!last_text_.empty()) {
    Split(absl::StripPrefix(last_text_, "#"), at_bars);
    const auto is_name = [](absl::string_view cell) {
      return !cell.empty() && cell.size() <= kMaxCellNameBytes && !ParseNumber(cell);
    };
    const auto counts = [](absl::string_view cell) { return AsCounter(cell).has_value(); };
    if (cells_.size() == finished_.size() && cells_.size() > 1 &&
        std::ranges::all_of(cells_, is_name) && std::ranges::any_of(cells_, counts) &&
        (column_ids_.size() != cells_.size() || std::ranges::any_of(cells_, IsOutcome))) {
      column_ids_.clear();
      for (const absl::string_view cell : cells_) column_ids_.push_back(sink_.Intern(cell).id);
    }
    last_text_.clear();
  }
  if (finished_.size() != column_ids_.size()) finished_.clear();
  for (size_t i = 0; i < finished_.size(); ++i) finished_[i].key_id = column_ids_[i];
  return !finished_.empty();
}

void PrintedTable::CloseBox() {
  finished_.swap(box_);
  section_.clear();
}

}  // namespace seedbed::metrics
