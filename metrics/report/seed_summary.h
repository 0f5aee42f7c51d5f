#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/read/series.h"
#include "metrics/report/report.h"
#include "metrics/report/runs.h"

// The little that a report keeps of a seed once it has read it.
namespace seedbed::metrics {

struct SeriesSummary {
  double value = 0;  // Reduced.
  double last = 0;
  double sum = 0;
  size_t points = 0;
  Point last_point;
  std::string step_key;
  std::optional<int64_t> first_step_not_finite;
  size_t hash = 0;             // Of the values, in order.
  bool varied = false;         // Enough for an equal hash to be no accident.
  std::vector<Point> curve;    // To draw.
  std::vector<Point> samples;  // To average.
};

struct SeedSummary {
  const SeriesSummary* Find(const std::string& key) const;

  const pb::Task* task = nullptr;
  std::map<std::string, SeriesSummary> series;
  bool rewound = false;
};

SeriesSummary SummarizeSeries(const Series& series, const ReportOptions& options);

// `key` across those of `seeds` that have it. `curve_points` is as they were digested with.
MetricSummary SummarizeKey(const std::vector<SeedSummary>& seeds, const std::string& key,
                           size_t curve_points);

}  // namespace seedbed::metrics
