#pragma once

#include <cmath>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "common/os/files.h"
#include "metrics/read/series.h"
#include "tests/support/sandbox.h"

namespace seedbed::metrics {

inline void PrintTo(const Point& point, std::ostream* out) {
  *out << point.step << ":" << point.value;
}

using Points = std::vector<Point>;

inline std::string DataPath(const std::string& relative) {
  return SourcePath("tests/metrics/data/" + relative);
}

inline std::string ReadData(const std::string& relative) {
  return ReadFile(DataPath(relative)).value();
}

// A null `expected` means that there must be no number.
inline void ExpectClose(std::optional<double> actual, const Json& expected,
                        double relative = 1e-9) {
  ASSERT_EQ(actual.has_value(), !expected.is_null());
  if (!actual) return;
  const double value = expected.as_number();
  EXPECT_NEAR(*actual, value, value == 0 ? 1e-12 : relative * std::abs(value));
}

}  // namespace seedbed::metrics
