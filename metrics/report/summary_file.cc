#include "metrics/report/summary_file.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/json.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed::metrics {
namespace {

absl::Status SaveSummary(const std::string& variant_dir, Report report) {
  report.variants[0].coordinates = CoordinatesInName(report.variants[0].name);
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
  return SaveSummary(variant_dir, {.variants = {std::move(variant)}});
}

absl::Status DropUnfinishedFromSummary(const std::string& variant_dir, const VariantSeeds& variant,
                                       bool had_last_pass) {
  const absl::StatusOr<std::string> text = ReadFile(SummaryPath(variant_dir));
  if (absl::IsNotFound(text.status())) return absl::OkStatus();
  RETURN_IF_ERROR(text.status());
  const Json summary = Json::Parse(*text).value_or(Json());
  if (summary["variants"].as_array().empty()) return absl::OkStatus();

  const bool any_succeeded =
      std::ranges::count(variant.seeds, pb::STATE_SUCCEEDED, &pb::Task::state) > 0;
  const CountedSeeds counted =
      ChooseSeeds(variant, any_succeeded ? Unfinished::kNone : Unfinished::kAll);
  std::set<std::string> left_out;
  for (const LeftOutSeed& seed : counted.left_out) left_out.insert(seed.name);
  Report report = {.left_out = counted.left_out, .warnings = counted.warnings};
  if (!had_last_pass) {
    report.warnings.emplace_back(
        "the monitor made no last pass, so values may be old; run seedbed monitor --once");
  }
  VariantSummary& kept = report.variants.emplace_back(VariantSummary{.name = variant.name});
  for (const auto& [key, metric] : summary["variants"].at(0)["metrics"].as_object()) {
    kept.n_expected = static_cast<int>(metric["n_expected"].as_int());
    kept.metrics.push_back(MetricWithout(left_out, key, metric));
  }
  return SaveSummary(variant_dir, std::move(report));
}

}  // namespace seedbed::metrics
