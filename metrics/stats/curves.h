#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "metrics/read/series.h"
#include "metrics/stats/statistics.h"

// Prepares series for plotting.
namespace seedbed::metrics {

// At most `limit` (from 2) of the points, the first and last among them. Unlike
// Thin(), it leaves the values' distribution as it is, as MeanBand() needs.
std::vector<Point> SampleEvenly(std::span<const Point> points, size_t limit);

// Each value replaced by the mean of the last `window` (from 1), or of as many as there are.
std::vector<Point> Smooth(std::span<const Point> points, size_t window);

// The mean of the finite values in each of `count` equal stretches, at its middle step; NaN where
// there is none. `points` must be at least as many.
std::vector<Point> MeansOfStretches(std::span<const Point> points, size_t count);

// A long curve in few points.
struct Drawing {
  static Drawing Of(std::span<const Point> points, size_t limit);

  std::vector<Point> outline;  // From Thin(), to draw.
  std::vector<Point> samples;  // From SampleEvenly(), to average.
  std::vector<Point> means;    // From MeansOfStretches(), to smooth. Empty if none was left out.
};

struct BandPoint {
  int64_t step = 0;
  int n = 0;
  double mean = 0;
  std::optional<Interval> ci95;
};

// The mean of all of `curves`, none of them empty, at up to `limit` (from 2) of their steps. Curves
// are interpolated, and the band covers only steps where each has a value: a mean of changing seeds
// would show who is left, not what was learnt. If the curves end as good as together, the last
// point is the mean of their last values.
std::vector<BandPoint> MeanBand(std::span<const std::vector<Point>> curves, size_t limit);

}  // namespace seedbed::metrics
