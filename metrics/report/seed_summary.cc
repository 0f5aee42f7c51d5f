#include "metrics/report/seed_summary.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/run/warnings.h"
#include "metrics/read/keys.h"
#include "metrics/stats/curves.h"

namespace seedbed::metrics {
namespace {

// A step of a hash that is the same in every process, and quick enough for every value read. The
// rotation brings down the high bits, which are all that a round number has.
size_t MixedWith(size_t hash, double value) {
  return (std::rotl(hash + 1, 27) ^ std::bit_cast<uint64_t>(value)) * 0x9E3779B97F4A7C15;
}

// Episodes end when they will, so the last may be at any step near the end of training, and there
// may be any number of them. What is logged at a fixed stride has no such excuse.
double EndSlack(const Series& series) {
  if (series.step_key.empty()) return IsEpisodeLog(series.file) ? HUGE_VAL : 0;
  const std::vector<Point>& points = series.points;
  int64_t widest = 0;
  size_t uneven = 0;
  for (size_t i = 2; i < points.size(); ++i) {
    const int64_t gap = points[i].step - points[i - 1].step;
    widest = std::max(widest, gap);
    uneven += gap != points[i - 1].step - points[i - 2].step ? 1 : 0;
  }
  // Late in training every episode may last as long as it can, so a few uneven gaps suffice.
  return uneven > 2 ? 2 * static_cast<double>(widest) : 0;
}

}  // namespace

const SeriesSummary* SeedSummary::Find(const std::string& key) const {
  const auto found = series.find(key);
  return found == series.end() ? nullptr : &found->second;
}

SeedContent SummarizeSeed(SeedMetrics& seed, const SummaryOptions& options) {
  SeedContent content = {
      .rewound = seed.rewinds() > 0, .keys_seen = seed.KeysSeen(), .warnings = seed.TakeWarnings()};
  for (const auto& [key, series] : seed.series()) {
    content.series[key] = SummarizeSeries(*series, options, seed.series());
  }
  return content;
}

SeriesSummary SummarizeSeries(const Series& series, const SummaryOptions& options,
                              const SeriesMap& seed) {
  SeriesSummary summary = {.score = Reduce(series, options.reduction, seed),
                           .last = series.Latest(),
                           .last_point = series.points.back(),
                           .step_key = series.step_key,
                           .file = series.file,
                           .values_read = std::ssize(series.values()),
                           .values_skipped = series.skipped,
                           .thinned = series.thinned,
                           .end_slack = EndSlack(series)};
  int64_t changes = 0;
  double previous = series.points.front().value;
  double sum = 0;
  size_t hash = 0;
  for (const Point& point : series.points) {
    hash = MixedWith(hash, point.value);
    if (!std::isfinite(point.value)) {
      if (!summary.first_step_not_finite) summary.first_step_not_finite = point.step;
      continue;
    }
    sum += point.value;
    changes += point.value != previous ? 1 : 0;
    previous = point.value;
  }
  summary.sum = sum;
  summary.hash = hash;
  summary.varied = changes >= 2;
  if (options.curve_points > 0) {
    summary.drawing = options.smoothing > 1 ? Drawing::Of(Smooth(series.points, options.smoothing),
                                                          options.curve_points)
                                            : Drawing::Of(series.points, options.curve_points);
  }
  return summary;
}

MetricSummary SummarizeKey(const std::vector<SeedSummary>& seeds, const std::string& key,
                           size_t curve_points) {
  MetricSummary metric = {.key = key};
  std::vector<std::vector<Point>> samples;
  for (const SeedSummary& seed : seeds) {
    const SeriesSummary* series = seed.Find(key);
    if (series == nullptr) continue;
    if (curve_points > 0) {
      metric.step_key = series->step_key;
      metric.curves.push_back(
          {.name = SeedLabel(*seed.task),
           .state = seed.task->has_seed() ? std::optional(seed.task->state()) : std::nullopt,
           .first_step_not_finite = series->first_step_not_finite,
           .points = series->drawing.outline,
           .means = series->drawing.means});
    }
    if (!series->score) continue;
    if (!std::isfinite(series->score->value)) {
      ++metric.n_lost;
      continue;
    }
    if (curve_points > 0 && !series->drawing.samples.empty()) {
      samples.push_back(series->drawing.samples);
      metric.curves.back().in_band = true;
    }
    metric.step_slack = std::max(metric.step_slack, series->end_slack);
    if (!series->step_key.empty()) metric.steps.push_back(series->score->step);
    metric.values.push_back(series->score->value);
    metric.seeds.push_back(seed.task->name());
    if (seed.task->has_seed()) metric.seed_numbers.push_back(seed.task->seed());
    for (const pb::Code* code : CodeOfResult(seed.task->attempts())) {
      metric.code_ids.insert(code->id());
    }
  }
  metric.band = MeanBand(samples, curve_points);
  return metric;
}

}  // namespace seedbed::metrics
