#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/read/series.h"
#include "metrics/report/report.h"

// The little that a report keeps of a seed once it has read it, and what follows from that.
namespace seedbed::metrics {

struct SeriesSummary {
  std::optional<Point> score;  // From Reduce().
  double last = 0;
  double sum = 0;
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

// `seed` has all of the seed's series, which the reduction may need.
SeriesSummary SummarizeSeries(const Series& series, const ReportOptions& options,
                              const SeriesMap& seed = {});

// `key` across those of `seeds` that have it. `curve_points` is what SummarizeSeries had.
MetricSummary SummarizeKey(const std::vector<SeedSummary>& seeds, const std::string& key,
                           size_t curve_points);

// Reasons to distrust what one variant's `seeds` show for `keys`, one sentence
// each: identical curves, NaN, missing values, unequal lengths, resumes, and a
// best value that flatters. `keys` has the most important first.
std::vector<std::string> CheckData(const std::vector<SeedSummary>& seeds,
                                   const std::vector<std::string>& keys,
                                   const Reduction& reduction);

bool IsTimingKey(absl::string_view key);

// Fills in the variant's timing from seeds that wrote `wall_sec` with
// `totals/NAME/{total_sec,calls}`, or else logged each iteration's `prof/NAME`
// and `prof/NAME_calls`.
void SummarizeTiming(const std::vector<SeedSummary>& seeds, VariantSummary& variant);

}  // namespace seedbed::metrics
