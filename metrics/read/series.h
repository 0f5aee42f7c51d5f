#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace seedbed::metrics {

struct Point {
  int64_t step = 0;
  double value = 0;  // May be NaN or infinite.

  friend bool operator==(const Point&, const Point&) = default;
};

// At most `limit` (from 4) of the points, in order. It keeps the first, the
// last, and the extremes of each stretch between, so that spikes survive.
std::vector<Point> Thin(std::span<const Point> points, size_t limit);

// What one seed logged under one key.
struct Series {
  // Steps rise strictly. Where a step has several values, this is their mean. What a resume
  // abandoned has been dropped.
  std::vector<Point> points;

  // Every value in order, if some step has several; else empty. Use values().
  std::vector<Point> samples;

  // The trainer's closing result (all_results.json, say), where it wrote one
  // besides the curve.
  std::optional<double> final_value;

  // The field that gave the steps. Empty where they only count records.
  std::string step_key;

  // What it was read from, as FileGroup::name has it.
  std::string file;

  // Values of this key that the file has and values() lacks: not numbers, replaced, abandoned by
  // a resume, or thinned.
  int64_t skipped = 0;
  bool thinned = false;  // To save memory.

  // Unique to this series, and changed by every edit other than an append: a
  // consumer that sees the same revision again need only read the new points.
  uint64_t revision = 0;

  // Every value that was read, the several of one step too. Steps never fall.
  const std::vector<Point>& values() const { return samples.empty() ? points : samples; }

  // The closing result, else the last point. Requires a point.
  double Latest() const { return final_value.value_or(points.back().value); }

  // The value at exactly `step`.
  std::optional<double> At(int64_t step) const;
};

// Series by key. None is null or empty.
using SeriesMap = std::map<std::string, const Series*, std::less<>>;

}  // namespace seedbed::metrics
