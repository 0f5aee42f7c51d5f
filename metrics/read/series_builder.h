#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "metrics/read/series.h"

namespace seedbed::metrics {

// Edits one Series, and keeps its points, samples, revision and count of skipped values in accord.
class SeriesBuilder {
 public:
  SeriesBuilder();

  Series& series() { return series_; }
  const Series& series() const { return series_; }
  bool empty() const { return series_.points.empty(); }
  size_t size() const { return series_.values().size(); }

  // `point` must be at a later step than all before it.
  void Append(Point point) {
    // Field by field: to copy a Point that was just put together stalls the processor.
    Point& added = series_.points.emplace_back();
    added.step = point.step;
    added.value = point.value;
    // A row adds to more curves than the processor can foresee.
    constexpr size_t kAhead = 8;
    if (series_.points.size() + kAhead < series_.points.capacity())
      __builtin_prefetch(&added + kAhead, 1);
    if (!series_.samples.empty()) series_.samples.push_back(added);
    summed_ = 0;
  }

  // Adds another value at the last step. A trainer that is restarted may write that step again,
  // so while no more than `restarts` values have come like this, each replaces the one before.
  void AddSample(double value, int restarts);

  // Returns whether there was anything to drop.
  bool DropFrom(int64_t step);

  // Moves all values to step 0, as samples.
  void GatherAtStepZero();

  // Keeps the newest points, and about a quarter of the others.
  void ThinOlderPoints();

  // Forgets all values, and that any were skipped.
  void Clear();

 private:
  // Makes the last point the mean of the samples at its step, to which `value` is added.
  void Average(double value);
  void Revise();

  Series series_;
  std::vector<Point> replaced_;  // What AddSample() has replaced, in case they prove to be samples.
  // Of the samples at the last step. `summed_` is 0 until there are two.
  double sum_ = 0;
  int64_t summed_ = 0;
};

}  // namespace seedbed::metrics
