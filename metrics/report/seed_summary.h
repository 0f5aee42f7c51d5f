#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "metrics/read/seed_metrics.h"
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
  std::string file;
  int64_t values_read = 0;
  int64_t values_skipped = 0;
  bool thinned = false;
  double end_slack = 0;  // How many steps sooner or later it might have ended by chance.
  std::optional<int64_t> first_step_not_finite;
  size_t hash = 0;      // Of the values, in order.
  bool varied = false;  // Enough for an equal hash to be no accident.
  Drawing drawing;
};

// What a seed's files say. It is cached, field by field, so it holds only values, and none that
// differs between processes as absl::Hash does.
struct SeedContent {
  std::map<std::string, SeriesSummary> series;
  bool rewound = false;
  std::vector<std::string> keys_seen;
  std::vector<std::string> warnings;
};

struct SeedSummary : SeedContent {
  const SeriesSummary* Find(const std::string& key) const;

  const pb::Task* task = nullptr;
};

// All that a summary depends on besides the curves. It is part of the cache's key.
struct SummaryOptions {
  Reduction reduction;
  // As in ReportOptions.
  size_t curve_points = 0;
  size_t smoothing = 1;
};

SeedContent SummarizeSeed(SeedMetrics& seed, const SummaryOptions& options);
// `seed` has all of the seed's series, for a reduction that goes by another key.
SeriesSummary SummarizeSeries(const Series& series, const SummaryOptions& options,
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
