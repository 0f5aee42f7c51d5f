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
  kept.reserve(limit);
  for (size_t i = 0; i < stretches; ++i) {
    const size_t end = (i + 1) * inner.size() / stretches;
    size_t low = i * inner.size() / stretches;
    while (low + 1 < end && std::isnan(inner[low].value)) ++low;
    size_t high = low;
    // Without branches, which noisy values would make the processor guess wrongly.
    double least = inner[low].value;
    double most = least;
    for (size_t j = low + 1; j < end; ++j) {
      const double value = inner[j].value;
      low += (j - low) * static_cast<size_t>(value < least);
      high += (j - high) * static_cast<size_t>(value > most);
      least = std::min(least, value);
      most = std::max(most, value);
    }
    const size_t first = std::min(low, high);
    kept.push_back(inner[first]);
    if (low != high) kept.push_back(inner[low + high - first]);
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace seedbed::metrics
