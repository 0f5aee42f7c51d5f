#include "metrics/stats/curves.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>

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

// Whether the curve could not have been expected to log again by `end`.
bool AllButReaches(const std::vector<Point>& curve, int64_t end) {
  constexpr double kShare = 0.01;
  const auto distance = [](int64_t from, int64_t to) {
    return static_cast<double>(to) - static_cast<double>(from);
  };
  const double short_by = distance(curve.back().step, end);
  if (short_by <= kShare * std::abs(static_cast<double>(end))) return true;
  for (size_t i = 1; i < curve.size(); ++i) {
    if (short_by < distance(curve[i - 1].step, curve[i].step)) return true;
  }
  return false;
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

std::vector<Point> Smooth(std::span<const Point> points, size_t window) {
  std::vector<Point> smooth(points.begin(), points.end());
  // Each window is the end of one block and the start of the next. A running sum would have to
  // subtract, and so never recover from a NaN or a spike.
  std::vector<double> to_end_of_block(points.size() + 1);
  for (size_t i = points.size(); i-- > 0;) {
    to_end_of_block[i] = points[i].value + ((i + 1) % window == 0 ? 0 : to_end_of_block[i + 1]);
  }
  double from_start_of_block = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    from_start_of_block = points[i].value + (i % window == 0 ? 0 : from_start_of_block);
    const bool straddles = i >= window && (i + 1) % window != 0;
    const double sum = from_start_of_block + (straddles ? to_end_of_block[i + 1 - window] : 0);
    smooth[i].value = sum / static_cast<double>(std::min(i + 1, window));
  }
  return smooth;
}

std::vector<Point> MeansOfStretches(std::span<const Point> points, size_t count) {
  std::vector<Point> means;
  means.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t first = i * points.size() / count;
    const size_t end = (i + 1) * points.size() / count;
    double sum = 0;
    size_t finite = 0;
    for (const Point& point : points.subspan(first, end - first)) {
      if (!std::isfinite(point.value)) continue;
      sum += point.value;
      ++finite;
    }
    means.push_back({.step = std::midpoint(points[first].step, points[end - 1].step),
                     .value = finite > 0 ? sum / static_cast<double>(finite) : std::nan("")});
  }
  return means;
}

Drawing Drawing::Of(std::span<const Point> points, size_t limit) {
  Drawing drawing = {.outline = Thin(points, limit), .samples = SampleEvenly(points, limit)};
  if (points.size() > limit) drawing.means = MeansOfStretches(points, limit);
  return drawing;
}

std::vector<BandPoint> MeanBand(std::span<const std::vector<Point>> curves, size_t limit) {
  if (curves.empty()) return {};
  int64_t all_started = curves[0].front().step;
  int64_t first_end = curves[0].back().step;
  int64_t last_end = first_end;
  for (const std::vector<Point>& curve : curves) {
    all_started = std::max(all_started, curve.front().step);
    first_end = std::min(first_end, curve.back().step);
    last_end = std::max(last_end, curve.back().step);
  }
  const bool end_together = std::ranges::all_of(
      curves, [&](const std::vector<Point>& curve) { return AllButReaches(curve, last_end); });

  std::vector<int64_t> steps;
  for (const std::vector<Point>& curve : curves) {
    for (const Point& point : curve) {
      const bool shared = point.step >= all_started && point.step <= first_end;
      if (shared && !(end_together && point.step == first_end)) steps.push_back(point.step);
    }
  }
  if (end_together) steps.push_back(last_end);
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());

  std::vector<BandPoint> band;
  std::vector<double> values;
  for (const int64_t step : EvenlySpaced<int64_t>(steps, limit)) {
    values.clear();
    for (const std::vector<Point>& curve : curves) {
      const double value = step == last_end ? curve.back().value : Interpolate(curve, step);
      if (std::isfinite(value)) values.push_back(value);
    }
    if (values.size() < curves.size()) continue;
    const SampleStatistics across = Describe(values);
    band.push_back({.step = step, .n = across.n, .mean = across.mean, .ci95 = across.ci95});
  }
  return band;
}

}  // namespace seedbed::metrics
