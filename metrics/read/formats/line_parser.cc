#include "metrics/read/formats/line_parser.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {

size_t LineParser::Parse(absl::string_view bytes) {
  const auto find = [&](char byte, size_t from) {
    return std::min(bytes.find(byte, from), bytes.size());
  };
  // Each search is kept until it is passed, so that no byte is searched twice.
  size_t newline = find('\n', 0);
  size_t carriage_return = syntax_.carriage_return_ends_line ? find('\r', 0) : bytes.size();
  size_t start = 0;
  for (size_t end = 0; (end = std::min(newline, carriage_return)) < bytes.size(); start = end + 1) {
    const bool second_half_of_crlf = after_carriage_return_ && end == start && end == newline;
    if (!second_half_of_crlf) TakeLine(absl::string_view(bytes.data() + start, end - start));
    after_carriage_return_ = end == carriage_return;
    if (after_carriage_return_) {
      carriage_return = find('\r', end + 1);
    } else {
      newline = find('\n', end + 1);
      ++terminal_row_;
    }
  }
  if (!in_long_line_ && bytes.size() - start <= syntax_.max_line_bytes) return start;
  in_long_line_ = true;
  after_carriage_return_ = false;
  return bytes.size();
}

bool LineParser::Finish(absl::string_view rest, bool whole) {
  const std::string line = line_number_ == 1 ? DecodeFirstLine(rest) : std::string(rest);
  if (refused_ || line.empty() || !AcceptsUnended(line, whole)) return false;
  TakeLine(rest);
  return true;
}

void LineParser::Warn(std::string problem) {
  if (!syntax_.quiet) sink_.Warn(line_number_, std::move(problem));
}

std::string LineParser::DecodeFirstLine(absl::string_view bytes) {
  if (LooksLikeUtf16(bytes) && !std::exchange(refused_, true)) {
    sink_.Warn(1, "the file is UTF-16, and was not read; save it as UTF-8");
  }
  return DecodeText(bytes);
}

void LineParser::TakeLine(absl::string_view line) {
  std::string first_line;
  if (line_number_ == 1) line = first_line = DecodeFirstLine(line);
  if (!line.empty() && line.back() == '\r') line.remove_suffix(1);
  if (in_long_line_ || line.size() > syntax_.max_line_bytes) {
    Warn(absl::StrCat("skipped a line of more than ", syntax_.max_line_bytes >> 20, " MiB"));
  } else if (!refused_ && !line.empty()) {
    ParseLine(line);
  }
  in_long_line_ = false;
  ++line_number_;
}

}  // namespace seedbed::metrics
