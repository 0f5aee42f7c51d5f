#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/json.h"
#include "metrics/read/series.h"
#include "metrics/report/runs.h"
#include "metrics/report/sources.h"
#include "metrics/stats/curves.h"
#include "metrics/stats/reduction.h"
#include "metrics/stats/statistics.h"

namespace seedbed::metrics {

// One key across one variant's seeds.
struct MetricSummary {
  std::optional<SampleStatistics> Statistics() const {
    return values.empty() ? std::nullopt : std::optional(Describe(values));
  }

  std::string key;
  // One finite value for each seed that has one, and those seeds' names.
  std::vector<double> values;
  std::vector<std::string> seeds;
  std::vector<int64_t> seed_numbers;  // Empty without a run record.

  // Filled only under ReportOptions::curve_points.
  std::string step_key;
  std::vector<std::string> curve_seeds;
  std::vector<std::vector<Point>> curves;
  std::vector<BandPoint> band;
};

// Where one part of the trainer spent its time; one value a seed in each.
struct ComponentTiming {
  std::string name;
  std::vector<double> seconds;
  std::vector<double> calls;
  std::vector<double> ms_per_call;
  std::vector<double> wall_share;  // From 0 to 1.
};

struct VariantSummary {
  // Null if no seed logged `key`.
  const MetricSummary* Find(absl::string_view key) const;

  std::string name;
  int n_expected = 0;
  std::vector<MetricSummary> metrics;

  // Filled only under ReportOptions::timing. The slowest component is first.
  std::vector<ComponentTiming> timing;
  std::vector<double> wall_seconds;
};

// One variant against the baseline, on one key.
struct Comparison {
  // "VARIANT against BASELINE on KEY: FINDING."
  std::string Sentence(absl::string_view finding) const;

  std::string key;
  std::string variant;
  std::string baseline;
  bool minimize = false;
  double diff = 0;  // The variant's mean minus the baseline's.
  std::optional<Interval> ci95;
  // Set if the run added seeds until it could tell. Tests that assume one look are then absent.
  std::string sequential_result;
  std::optional<TTest> welch;
  std::optional<double> p_adjusted;  // Holm's, over this key's comparisons.
  std::optional<TTest> paired;       // Where both ran the same seeds.
  std::optional<Permutation> permutation;
  double probability_of_improvement = 0;  // That a seed of the variant beats one of the baseline.
  std::optional<int> seeds_needed;        // Each, to find a difference this size.
  bool significant = false;
  std::string verdict;  // One plain sentence.
};

// Compares every other variant that has values for `key` with `baseline`, which
// is one of `variants`.
std::vector<Comparison> CompareVariants(const std::vector<VariantSummary>& variants,
                                        const VariantSummary& baseline, const std::string& key,
                                        bool minimize);

// Replaces the tests, which would be wrong after repeated looks, by `verdict`.
void ApplySequentialVerdict(const pb::Verdict& verdict, Comparison& comparison);

struct Report {
  std::string title;
  Reduction reduction;
  std::vector<std::string> keys;  // As asked for, else the most interesting first.
  bool keys_were_named = false;
  std::vector<VariantSummary> variants;
  std::vector<Comparison> comparisons;
  // For a run with a stopping rule: the verdicts that no comparison shows, and the seeds used.
  std::vector<std::string> stopping;
  std::vector<LeftOutSeed> left_out;
  std::vector<KeySource> sources;  // Filled only under ReportOptions::sources.
  std::vector<std::string> warnings;
};

struct SeedsRead;

struct ReportOptions {
  // If empty, the runs' own monitor keys and patterns; failing those, all
  // found.
  std::vector<std::string> keys;
  std::vector<std::string> patterns;
  // As in ReadOptions. If empty, the runs' own.
  std::string step_key;
  std::vector<std::string> metric_patterns;
  std::optional<Reduction> reduction;  // By default a stopping rule's, else the last value.
  std::optional<bool> minimize;     // Whether lower is better for every key; else its name decides.
  std::string baseline;             // By default the first variant.
  bool include_unfinished = false;  // Count seeds whatever their state.
  bool timing = false;
  bool sources = false;
  FileSystem* fs = &FileSystem::Real();
  size_t curve_points = 0;  // From 4, keeps each seed's curve, thinned to this many points.
  SeedsRead* progress = nullptr;
};

// A run with a stopping rule is reported as it was judged, unless `options` say otherwise.
ReportOptions WithRuleOf(const std::vector<pb::Run>& runs, ReportOptions options);

// Reads the seeds' metrics, a few in memory at a time. Seeds known not to
// have succeeded are left out, but running ones count until one has succeeded.
// Fails only for an unknown baseline: a report without metrics has no keys.
absl::StatusOr<Report> BuildReport(const std::vector<pb::Run>& runs, const ReportOptions& options);

// The document of `report --format json` and of metrics/summary.json.
Json ReportJson(const Report& report);

// "no seed has logged 'KEY'", with a list of the keys `seen` and the nearest of them.
std::string DescribeMissingKey(const std::string& key, std::vector<std::string> seen);

}  // namespace seedbed::metrics
