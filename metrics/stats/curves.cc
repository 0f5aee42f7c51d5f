#include "metrics/stats/curves.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

namespace seedbed::metrics {
namespace {

// NaN outside the curve.
double Interpolate(const std::vector<Point>& curve, int64_t step) {
  const auto after = std::ranges::lower_bound(curve, step, {}, &Point::step);
  if (after != curve.end() && after->step == step) return after->value;
  if (after == curve.end() || after == curve.begin()) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const Point& before = *std::prev(after);
  return std::lerp(
      before.value, after->value,
      static_cast<double>(step - before.step) / static_cast<double>(after->step - before.step));
}

template <typename T>
std::vector<T> EvenlySpaced(std::span<const T> all, size_t limit) {
  std::vector<T> kept(std::min(all.size(), limit));
  for (size_t i = 0; i < kept.size(); ++i) {
    kept[i] = all[i == 0 ? 0 : i * (all.size() - 1) / (kept.size() - 1)];
  }
  return kept;
}

}  // namespace

std::vector<Point> SampleEvenly(std::span<const Point> points, size_t limit) {
  return EvenlySpaced(points, limit);
}

std::vector<BandPoint> MeanBand(std::span<const std::vector<Point>> curves, size_t limit) {
  std::vector<int64_t> steps;
  for (const std::vector<Point>& curve : curves) {
    for (const Point& point : curve) steps.push_back(point.step);
  }
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());

  std::vector<BandPoint> band;
  std::vector<double> values;
  for (const int64_t step : EvenlySpaced<int64_t>(steps, limit)) {
    values.clear();
    for (const std::vector<Point>& curve : curves) {
      const double value = Interpolate(curve, step);
      if (std::isfinite(value)) values.push_back(value);
    }
    if (values.empty()) continue;
    const SampleStatistics across = Describe(values);
    band.push_back({.step = step, .n = across.n, .mean = across.mean, .ci95 = across.ci95});
  }
  return band;
}

}  // namespace seedbed::metrics
