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

struct BandPoint {
  int64_t step = 0;
  int n = 0;  // The curves that reach this step.
  double mean = 0;
  std::optional<Interval> ci95;
};

// The mean of `curves` at up to `limit` (from 2) of their steps. A curve is
// interpolated between its own points, and never extended past its ends.
std::vector<BandPoint> MeanBand(std::span<const std::vector<Point>> curves, size_t limit);

}  // namespace seedbed::metrics
