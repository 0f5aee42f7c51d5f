#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <set>
#include <utility>

#include "metrics/report/analysis.h"

namespace seedbed::metrics {
namespace {

// At one setting of the other axes, the scores at each value of the axis.
using Slice = std::map<std::string, SampleStatistics>;

// Of the mean, over `slices`, of the difference between two values of the axis.
std::optional<Interval> IntervalOfContrast(const std::vector<Slice>& slices,
                                           const std::string& value, const std::string& first,
                                           double diff) {
  std::vector<VariancePart> parts;
  double variance = 0;
  for (const Slice& slice : slices) {
    for (const SampleStatistics& side : {slice.at(value), slice.at(first)}) {
      if (!side.sem) return std::nullopt;
      parts.push_back({.variance = std::pow(*side.sem / static_cast<double>(slices.size()), 2),
                       .df = side.n - 1.0});
      variance += parts.back().variance;
    }
  }
  if (variance == 0 || !std::isfinite(variance)) return std::nullopt;
  const double reach = StudentQuantile(0.975, CombinedDf(parts)) * std::sqrt(variance);
  return Interval{.low = diff - reach, .high = diff + reach};
}

MainEffect EffectOfAxis(const Report& report, const std::string& key, const std::string& axis) {
  std::vector<std::string> values;
  std::map<std::string, Slice> by_setting;
  for (const VariantSummary& variant : report.variants) {
    const MetricSummary* metric = variant.FindScored(key);
    if (metric == nullptr) continue;
    const Cell cell = Cell::Of(variant.name, variant.coordinates, axis);
    if (std::ranges::count(values, cell.problem) == 0) values.push_back(cell.problem);
    by_setting[cell.method][cell.problem] = Describe(metric->values);
  }
  // A setting that lacks a value would credit the axis with the other axes' effects.
  std::vector<Slice> slices;
  for (auto& [setting, slice] : by_setting) {
    if (slice.size() == values.size()) slices.push_back(std::move(slice));
  }
  MainEffect effect = {.axis = axis, .settings = static_cast<int>(slices.size())};
  if (slices.empty() || values.size() < 2) return effect;
  for (const std::string& value : values) {
    Level level = {.value = value};
    for (const Slice& slice : slices) level.mean += slice.at(value).mean / effect.settings;
    if (!effect.levels.empty()) {
      level.diff = level.mean - effect.levels[0].mean;
      level.ci95 = IntervalOfContrast(slices, value, values[0], level.diff);
    }
    effect.levels.push_back(std::move(level));
  }
  return effect;
}

}  // namespace

std::optional<Grid> GridOf(const Report& report) {
  std::vector<Coordinates> points;
  points.reserve(report.variants.size());
  for (const VariantSummary& variant : report.variants) points.push_back(variant.coordinates);
  const std::vector<std::string> axes = AxesOf(points);
  const auto is_on_all = [&](const Coordinates& point) { return point.size() == axes.size(); };
  if (axes.size() < 2 || !std::ranges::all_of(points, is_on_all) ||
      std::set(points.begin(), points.end()).size() < std::max<size_t>(points.size(), 2)) {
    return std::nullopt;
  }

  Grid grid = {.key = report.main_keys[0]};
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t i = 0; i < report.variants.size(); ++i) {
    if (const MetricSummary* metric = report.variants[i].FindScored(grid.key)) {
      const double mean = Describe(metric->values).mean;
      ranked.emplace_back(metric->direction == Direction::kLower ? mean : -mean, i);
    }
  }
  std::ranges::sort(ranked);
  for (const auto& [mean, position] : ranked) grid.ranking.push_back(position);
  for (const std::string& axis : axes) grid.effects.push_back(EffectOfAxis(report, grid.key, axis));
  return grid;
}

}  // namespace seedbed::metrics
