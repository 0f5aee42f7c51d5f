#include "metrics/report/summary_file.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed::metrics {
namespace {

absl::Status SaveSummary(const std::string& variant_dir, VariantSummary variant, Report report) {
  for (MetricSummary& metric : variant.metrics) {
    if (!metric.values.empty()) metric.statistics = Describe(metric.values);
  }
  report.variants.push_back(std::move(variant));
  return WriteFileAtomically(SummaryPath(variant_dir),
                             ReportJson(report).Dump({.pretty = true}) + "\n");
}

MetricSummary MetricWithout(const std::set<std::string>& seeds, const std::string& key,
                            const Json& saved) {
  MetricSummary metric = {.key = key};
  for (size_t i = 0; i < saved["seeds"].as_array().size(); ++i) {
    const std::string& seed = saved["seeds"].at(i).as_string();
    if (seeds.contains(seed)) continue;
    metric.seeds.push_back(seed);
    metric.values.push_back(saved["values"].at(i).as_number());
  }
  return metric;
}

}  // namespace

absl::Status WriteSummary(const std::string& variant_dir, VariantSummary variant) {
  return SaveSummary(variant_dir, std::move(variant), Report());
}

absl::Status DropUnfinishedFromSummary(const std::string& variant_dir, const VariantSeeds& variant,
                                       bool had_last_pass) {
  const absl::StatusOr<std::string> text = ReadFile(SummaryPath(variant_dir));
  if (absl::IsNotFound(text.status())) return absl::OkStatus();
  RETURN_IF_ERROR(text.status());
  const Json summary = Json::Parse(*text).value_or(Json());
  if (summary["variants"].as_array().empty()) return absl::OkStatus();

  const bool any_succeeded =
      std::ranges::any_of(variant.seeds, [](const pb::Task* seed) { return HasSucceeded(*seed); });
  Report report;
  std::set<std::string> left_out;
  std::vector<std::string> labels;
  for (const pb::Task* seed : variant.seeds) {
    if (!IsUnfinished(*seed)) continue;
    labels.push_back(DescribeUnfinished(*seed));
    if (!any_succeeded) continue;
    left_out.insert(seed->name());
    report.left_out.push_back({variant.name, seed->name(), seed->seed(), seed->state()});
  }
  if (!labels.empty()) {
    report.warnings.push_back(
        absl::StrCat(any_succeeded ? kLeftOutWarning : kUnfinishedWarning, ListSome(labels)));
  }
  if (!had_last_pass) {
    report.warnings.emplace_back(
        "the monitor made no last pass, so values may be old; run seedbed monitor --once");
  }
  VariantSummary kept = {.name = variant.name};
  for (const auto& [key, metric] : summary["variants"].at(0)["metrics"].as_object()) {
    kept.n_expected = static_cast<int>(metric["n_expected"].as_int());
    kept.metrics.push_back(MetricWithout(left_out, key, metric));
  }
  return SaveSummary(variant_dir, std::move(kept), std::move(report));
}

}  // namespace seedbed::metrics
