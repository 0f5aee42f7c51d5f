#include "common/base/units.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "common/base/status.h"

namespace seedbed {
namespace {

using Units = std::initializer_list<std::pair<absl::string_view, double>>;

// The nearest whole amount, but never 0 for one above zero, since 0 often means "no limit".
std::optional<int64_t> RoundAmount(double amount) {
  if (!(amount >= 0 && amount < 1e15)) return std::nullopt;
  return std::max<int64_t>(std::llround(amount), amount > 0 ? 1 : 0);
}

// A number followed by one of `units`, times that unit.
std::optional<int64_t> ParseScaled(absl::string_view text, Units units) {
  text = absl::StripAsciiWhitespace(text);
  const size_t digits = text.find_last_of("0123456789.") + 1;
  const std::string suffix = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits)));
  double number = 0;
  if (!absl::SimpleAtod(text.substr(0, digits), &number)) return std::nullopt;
  for (const auto& [name, scale] : units) {
    if (name == suffix) return RoundAmount(number * scale);
  }
  return std::nullopt;
}

// `1h30m`, `4d01h` or `1h 30m`. Abseil knows every unit but days.
std::optional<int64_t> ParseSumOfUnitsMs(absl::string_view text) {
  const std::string sum =
      absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)),
                          {{"d ", "d"}, {"h ", "h"}, {"m ", "m"}});
  const size_t days_end = sum.find('d') + 1;
  const std::optional<int64_t> days_ms =
      days_end == 0 ? 0 : ParseScaled(sum.substr(0, days_end), {{"d", 864e5}});
  absl::Duration rest;
  if (!days_ms || !absl::ParseDuration(sum.substr(days_end), &rest) ||
      rest < absl::ZeroDuration()) {
    return std::nullopt;
  }
  return RoundAmount(absl::ToDoubleMilliseconds(absl::Milliseconds(*days_ms) + rest));
}

}  // namespace

absl::StatusOr<int64_t> ParseDurationMs(absl::string_view text) {
  // Abseil refuses a bare number, an exponent (`1e3s`) and a space before the unit.
  std::optional<int64_t> ms =
      ParseScaled(text, {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}, {"d", 864e5}});
  if (!ms) ms = ParseSumOfUnitsMs(text);
  if (!ms) return Invalid("'", text, "' is not a duration; write 30, 0.5, 30s, 5m, 1h30m or 1d");
  return *ms;
}

absl::StatusOr<int64_t> ParseBytes(absl::string_view text) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const std::optional<int64_t> bytes =
      ParseScaled(absl::StripSuffix(absl::StripSuffix(lower, "b"), "i"),
                  {{"", 1}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}});
  if (!bytes) return Invalid("'", text, "' is not a size; write 512M or 16G");
  return *bytes;
}

absl::StatusOr<int64_t> ParseMillis(absl::string_view text) {
  const std::optional<int64_t> millis = ParseScaled(text, {{"", 1e3}});
  if (!millis || *millis > 1'000'000'000) {
    return Invalid("'", text, "' is not an amount; write a number such as 2 or 0.5");
  }
  return *millis;
}

std::string FormatDurationMs(int64_t ms) {
  const int64_t s = ms / 1000;
  if (s < 10 && ms % 1000 != 0) return absl::StrFormat("%.1fs", static_cast<double>(ms) / 1000);
  if (s < 60) return absl::StrFormat("%ds", s);
  if (s < 3600) return absl::StrFormat("%dm%02ds", s / 60, s % 60);
  if (s < 86400) return absl::StrFormat("%dh%02dm", s / 3600, s / 60 % 60);
  return absl::StrFormat("%dd%02dh", s / 86400, s / 3600 % 24);
}

std::string FormatBytes(int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (amount < 1024) return absl::StrCat(std::round(amount * 10) / 10, " ", unit);
    amount /= 1024;
  }
  return absl::StrCat(std::round(amount * 10) / 10, " TiB");
}

std::string FormatMillis(int64_t millis) {
  return absl::StrFormat("%.12g", static_cast<double>(millis) / 1000);
}

int64_t NowMs() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

std::string FormatTimeMs(int64_t ms) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(ms), absl::UTCTimeZone());
}

}  // namespace seedbed
