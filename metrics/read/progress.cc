#include "metrics/read/progress.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

constexpr size_t kNone = absl::string_view::npos;

std::optional<Progress> ParseBar(absl::string_view line) {
  const size_t bar = line.rfind("%|");
  const size_t bar_end = bar == kNone ? kNone : line.find('|', bar + 2);
  if (bar_end == kNone) return std::nullopt;

  Progress progress;
  const absl::string_view head = line.substr(0, bar);
  const size_t digits = head.find_last_not_of("0123456789.") + 1;
  double percent = 0;
  if (!absl::SimpleAtod(head.substr(digits), &percent) || percent > 100) return std::nullopt;
  progress.percent = static_cast<int>(percent);
  progress.label =
      std::string(absl::StripSuffix(absl::StripAsciiWhitespace(head.substr(0, digits)), ":"));

  const absl::string_view tail = absl::StripLeadingAsciiWhitespace(line.substr(bar_end + 1));
  const absl::string_view count = tail.substr(0, tail.find(' '));
  if (absl::StrContains(count, '/')) progress.count = std::string(count);
  if (const size_t less = tail.find('<'); less != kNone) {
    const absl::string_view left = tail.substr(less + 1);
    progress.time_left = std::string(left.substr(0, left.find_first_not_of("0123456789:")));
  }
  return progress;
}

}  // namespace

std::optional<Progress> LastProgress(absl::string_view output) {
  for (size_t bar = output.rfind("%|"); bar != kNone; bar = output.rfind("%|")) {
    const size_t start = output.find_last_of("\r\n", bar) + 1;
    const size_t end = output.find_first_of("\r\n", bar);
    if (auto progress = ParseBar(Printable(output.substr(start, end - start)))) return progress;
    output = output.substr(0, start);
  }
  return std::nullopt;
}

}  // namespace seedbed
