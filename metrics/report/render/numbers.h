// Numbers as a report's tables show them.
#pragma once

#include <optional>
#include <string>

#include "metrics/stats/statistics.h"

namespace seedbed::report {

inline constexpr char kUndefined[] = "-";

// Rounds numbers alike: to `digits` of the larger of `center` and `spread`, or as many more as it
// takes to show two of the spread.
class Rounding {
 public:
  Rounding(double center, double spread, int digits = 4);

  std::string operator()(std::optional<double> value) const;
  std::string operator()(const std::optional<metrics::Interval>& interval) const;
  std::string Signed(double value) const { return (value > 0 ? "+" : "") + (*this)(value); }

 private:
  int decimals_ = 0;
  bool scientific_ = false;
};

// "3", or "2 of 3".
std::string SeedsCounted(size_t counted, int expected);

}  // namespace seedbed::report
