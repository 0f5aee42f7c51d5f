#include <optional>
#include <utility>
#include <vector>

#include "common/base/json.h"
#include "common/base/proto_json.h"
#include "metrics/report/report.h"
#include "metrics/stats/statistics.h"

namespace seedbed::metrics {
namespace {

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json IntervalJson(const std::optional<Interval>& interval) {
  return interval ? Json(Json::Array{interval->low, interval->high}) : Json();
}

// `member` of `owner`, if there is one.
template <typename Owner, typename Member>
Json MemberOrNull(const std::optional<Owner>& owner, Member Owner::* member) {
  return owner ? Json((*owner).*member) : Json();
}

template <typename T>
Json ArrayOf(const std::vector<T>& values) {
  return Json::Array(values.begin(), values.end());
}

Json CurvesJson(const MetricSummary& metric) {
  Json::Array seeds;
  for (size_t i = 0; i < metric.curves.size(); ++i) {
    Json::Array points;
    for (const Point& point : metric.curves[i])
      points.emplace_back(Json::Array{point.step, point.value});
    seeds.emplace_back(
        Json::Object{{"name", metric.curve_seeds[i]}, {"points", std::move(points)}});
  }
  Json::Array band;
  for (const BandPoint& point : metric.band) {
    band.emplace_back(Json::Object{{"step", point.step},
                                   {"n", point.n},
                                   {"mean", point.mean},
                                   {"ci95", IntervalJson(point.ci95)}});
  }
  return Json::Object{
      {"step_key", metric.step_key}, {"seeds", std::move(seeds)}, {"band", std::move(band)}};
}

Json MetricJson(const MetricSummary& metric, int n_expected) {
  const std::optional<SampleStatistics> all = metric.Statistics();
  Json json = Json::Object{{"n", metric.values.size()},
                           {"n_expected", n_expected},
                           {"values", ArrayOf(metric.values)},
                           {"seeds", ArrayOf(metric.seeds)},
                           {"mean", MemberOrNull(all, &SampleStatistics::mean)},
                           {"std", all ? OrNull(all->std) : Json()},
                           {"sem", all ? OrNull(all->sem) : Json()},
                           {"ci95", all ? IntervalJson(all->ci95) : Json()},
                           {"median", MemberOrNull(all, &SampleStatistics::median)},
                           {"iqm", MemberOrNull(all, &SampleStatistics::iqm)}};
  if (!metric.curves.empty()) json.Set("curves", CurvesJson(metric));
  return json;
}

Json SpreadJson(const std::vector<double>& values) {
  if (values.empty()) return {};
  const SampleStatistics spread = Describe(values);
  return Json::Object{
      {"mean", spread.mean}, {"std", OrNull(spread.std)}, {"values", ArrayOf(values)}};
}

Json TimingJson(const VariantSummary& variant) {
  Json::Array components;
  for (const ComponentTiming& part : variant.timing) {
    components.emplace_back(Json::Object{{"name", part.name},
                                         {"seconds", SpreadJson(part.seconds)},
                                         {"calls", SpreadJson(part.calls)},
                                         {"ms_per_call", SpreadJson(part.ms_per_call)},
                                         {"wall_share", SpreadJson(part.wall_share)}});
  }
  return Json::Object{{"wall_seconds", SpreadJson(variant.wall_seconds)},
                      {"components", std::move(components)}};
}

Json VariantJson(const VariantSummary& variant) {
  Json::Object metrics;
  for (const MetricSummary& metric : variant.metrics) {
    metrics.emplace_back(metric.key, MetricJson(metric, variant.n_expected));
  }
  Json json = Json::Object{{"name", variant.name}};
  json.Set("metrics", std::move(metrics));
  if (!variant.timing.empty()) json.Set("timing", TimingJson(variant));
  return json;
}

Json ComparisonJson(const Comparison& result) {
  return Json::Object{
      {"key", result.key},
      {"variant", result.variant},
      {"baseline", result.baseline},
      {"minimize", result.minimize},
      {"diff", result.diff},
      {"ci95", IntervalJson(result.ci95)},
      {"t", MemberOrNull(result.welch, &TTest::t)},
      {"df", MemberOrNull(result.welch, &TTest::df)},
      {"p_value", MemberOrNull(result.welch, &TTest::p)},
      {"p_adjusted", OrNull(result.p_adjusted)},
      {"p_paired", MemberOrNull(result.paired, &TTest::p)},
      {"p_permutation", MemberOrNull(result.permutation, &Permutation::p)},
      {"probability_of_improvement", result.probability_of_improvement},
      {"seeds_needed", OrNull(result.seeds_needed)},
      {"significant", result.significant},
      {"sequential_result", result.sequential_result.empty() ? Json() : result.sequential_result},
      {"verdict", result.verdict}};
}

}  // namespace

Json ReportJson(const Report& report) {
  Json::Array variants;
  for (const VariantSummary& variant : report.variants) variants.push_back(VariantJson(variant));
  Json::Array comparisons;
  for (const Comparison& result : report.comparisons) comparisons.push_back(ComparisonJson(result));
  Json::Array left_out;
  for (const LeftOutSeed& seed : report.left_out) {
    left_out.emplace_back(Json::Object{{"variant", seed.variant},
                                       {"name", seed.name},
                                       {"seed", seed.seed},
                                       {"state", EnumWord(seed.state)}});
  }
  Json json = Json::Object{{"schema_version", 1}, {"reduce", report.reduction.Name()}};
  json.Set("variants", std::move(variants));
  json.Set("comparisons", std::move(comparisons));
  if (!report.stopping.empty()) json.Set("stopping", ArrayOf(report.stopping));
  if (!report.sources.empty()) json.Set("sources", SourcesJson(report.sources));
  json.Set("left_out", std::move(left_out));
  json.Set("warnings", ArrayOf(report.warnings));
  return json;
}

}  // namespace seedbed::metrics
