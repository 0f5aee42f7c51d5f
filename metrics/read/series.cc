#include "metrics/read/series.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace seedbed::metrics {

std::optional<double> Series::At(int64_t step) const {
  const auto found = std::ranges::lower_bound(points, step, {}, &Point::step);
  if (found == points.end() || found->step != step) return std::nullopt;
  return found->value;
}

std::vector<Point> Thin(std::span<const Point> points, size_t limit) {
  if (points.size() <= limit) return {points.begin(), points.end()};
  const std::span<const Point> inner = points.subspan(1, points.size() - 2);
  const size_t stretches = (limit - 2) / 2;
  std::vector<Point> kept = {points.front()};
  for (size_t i = 0; i < stretches; ++i) {
    const size_t end = (i + 1) * inner.size() / stretches;
    size_t low = i * inner.size() / stretches;
    size_t high = low;
    for (size_t j = low + 1; j < end; ++j) {
      if (inner[j].value < inner[low].value || std::isnan(inner[low].value)) low = j;
      if (inner[j].value > inner[high].value || std::isnan(inner[high].value)) high = j;
    }
    kept.push_back(inner[std::min(low, high)]);
    if (low != high) kept.push_back(inner[std::max(low, high)]);
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace seedbed::metrics
