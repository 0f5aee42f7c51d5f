#include "metrics/report/render/numbers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace seedbed::report {

Rounding::Rounding(double center, double spread, int digits) {
  const double scale = std::max(std::abs(center), spread);
  if (scale == 0 || !std::isfinite(scale)) return;
  const auto exponent = [](double size) { return static_cast<int>(std::floor(std::log10(size))); };
  if (spread > 0) digits = std::clamp(exponent(scale) - exponent(spread) + 2, digits, 12);
  scientific_ = scale < 1e-3 || scale >= 1e12;
  decimals_ = scientific_ ? digits - 1 : std::max(0, digits - 1 - exponent(scale));
}

std::string Rounding::operator()(std::optional<double> value) const {
  if (!value || !std::isfinite(*value)) return kUndefined;
  return scientific_ ? absl::StrFormat("%.*e", decimals_, *value)
                     : absl::StrFormat("%.*f", decimals_, *value);
}

std::string Rounding::operator()(const std::optional<metrics::Interval>& interval) const {
  if (!interval) return kUndefined;
  return absl::StrCat("[", (*this)(interval->low), ", ", (*this)(interval->high), "]");
}

std::string SeedsCounted(size_t counted, int expected) {
  return std::cmp_equal(counted, expected) ? absl::StrCat(counted)
                                           : absl::StrCat(counted, " of ", expected);
}

}  // namespace seedbed::report
