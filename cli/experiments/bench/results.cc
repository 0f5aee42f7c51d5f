#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_join.h"
#include "cli/experiments/bench/bench.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed::bench {
namespace {

absl::Status MissingTarget(const std::string& path, const Json& file, const std::string& key) {
  constexpr size_t kMostKeysListed = 20;
  if (file.Find(key) != nullptr) return Invalid("'", key, "' is not a finite number in ", path);
  std::vector<std::string> known;
  for (const auto& [name, value] : file.as_object()) known.push_back(name);
  std::string hint = DidYouMean(key, known);
  known.resize(std::min(known.size(), kMostKeysListed));
  if (hint.empty() && !known.empty()) hint = "; it has " + absl::StrJoin(known, ", ");
  return Invalid("there is no '", key, "' in ", path, hint);
}

std::optional<size_t> LowestMean(const Results& results) {
  std::optional<size_t> lowest;
  double least = 0;
  for (size_t i = 0; i < results.rows.size(); ++i) {
    const auto target = results.rows[i].Describe(results.keys[0]);
    if (!target || (lowest && target->mean >= least)) continue;
    lowest = i;
    least = target->mean;
  }
  return lowest;
}

void CompareWithBaseline(const VariationResult& baseline, const std::string& key,
                         VariationResult* row) {
  constexpr double kMostPercent = 1e15;
  const auto base = baseline.Describe(key);
  const auto own = row->Describe(key);
  if (!base || !own || base->mean == 0) return;
  const auto percent = [&](double difference) { return 100 * difference / std::abs(base->mean); };
  const double diff = percent(own->mean - base->mean);
  if (std::abs(diff) < kMostPercent) row->diff_percent = std::llrint(diff);
  if (row == &baseline) return;
  if (const auto test = metrics::WelchTest(row->values.at(key), baseline.values.at(key))) {
    row->diff_percent_ci95 = {percent(test->ci95.low), percent(test->ci95.high)};
  }
}

Json IntervalJson(const std::optional<metrics::Interval>& interval) {
  return interval ? Json(Json::Array{interval->low, interval->high}) : Json();
}

Json VariationJson(const VariationResult& row, const Words& keys) {
  Json means = Json::Object();
  for (const std::string& key : keys) {
    if (const auto statistics = row.Describe(key)) means.Set(key, statistics->mean);
  }
  const auto target = row.Describe(keys[0]);
  Json::Array values;
  if (target) values.assign(row.values.at(keys[0]).begin(), row.values.at(keys[0]).end());
  return Json::Object{{"variation", row.variation.text},
                      {"mean", target ? Json(target->mean) : Json()},
                      {"diff_percent", row.diff_percent ? Json(*row.diff_percent) : Json()},
                      {"failed", !row.failures.empty() || !target},
                      {"metrics", std::move(means)},
                      {"values", std::move(values)},
                      {"ci95", IntervalJson(target ? target->ci95 : std::nullopt)},
                      {"diff_percent_ci95", IntervalJson(row.diff_percent_ci95)},
                      {"failures", Json::Array(row.failures.begin(), row.failures.end())}};
}

}  // namespace

absl::StatusOr<std::map<std::string, double>> ReadRepeat(const pb::Task& task, const Words& keys) {
  if (task.state() == pb::STATE_FAILED) {
    const pb::Attempt* attempt = LatestAttempt(task);
    return absl::UnknownError(attempt == nullptr ? "it never started" : attempt->reason());
  }
  if (task.state() != pb::STATE_SUCCEEDED) return absl::CancelledError("it did not finish");
  const std::string path = JoinPath(task.dir(), "all_results.json");
  if (!Exists(path)) {
    return absl::NotFoundError(
        absl::StrCat("it wrote no ", path, "; the script must call trainer.save_metrics"));
  }
  ASSIGN_OR_RETURN(const Json file, ReadJsonObject(path));
  std::map<std::string, double> values;
  for (const std::string& key : keys) {
    const Json& value = file[key];
    if (value.is_number() && std::isfinite(value.as_number())) values[key] = value.as_number();
  }
  if (!values.contains(keys[0])) return MissingTarget(path, file, keys[0]);
  return values;
}

std::optional<metrics::SampleStatistics> VariationResult::Describe(const std::string& key) const {
  const auto found = values.find(key);
  if (found == values.end()) return std::nullopt;
  return metrics::Describe(found->second);
}

bool Results::AllRepeatsCount() const {
  return std::ranges::all_of(
      rows, [](const VariationResult& row) { return row.failures.empty() && row.unfinished == 0; });
}

Results CollectResults(const Experiment& experiment, const pb::Run& run) {
  Results results = {.keys = experiment.keys};
  std::map<std::string, size_t> row_of_variant;
  for (const Variation& variation : experiment.variations) {
    row_of_variant[variation.Label()] = results.rows.size();
    results.rows.push_back({.variation = variation});
  }
  for (const pb::Task& task : run.tasks()) {
    const auto position = row_of_variant.find(task.variant());
    if (position == row_of_variant.end()) continue;
    VariationResult& row = results.rows[position->second];
    results.repeats = std::max(results.repeats, task.index() + 1);
    const auto repeat = ReadRepeat(task, results.keys);
    if (repeat.ok()) {
      for (const auto& [key, value] : *repeat) row.values[key].push_back(value);
    } else if (absl::IsCancelled(repeat.status())) {
      ++row.unfinished;
    } else {
      row.failures.push_back(Printable(repeat.status().message()));
    }
  }
  results.baseline = experiment.baseline ? experiment.baseline : LowestMean(results);
  if (!results.baseline) return results;
  for (VariationResult& row : results.rows) {
    CompareWithBaseline(results.rows[*results.baseline], results.keys[0], &row);
  }
  return results;
}

Json ResultsJson(const Results& results) {
  Json::Array variations;
  for (const VariationResult& row : results.rows) {
    variations.push_back(VariationJson(row, results.keys));
  }
  return Json::Object{
      {"target_metric_key", results.keys[0]},
      {"baseline",
       results.baseline ? Json(results.rows[*results.baseline].variation.text) : Json()},
      {"variations", std::move(variations)}};
}

}  // namespace seedbed::bench
