#include "coordinator/http/series.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/clock.h"
#include "common/rundir/log_tail.h"
#include "metrics/read/keys.h"
#include "metrics/read/progress.h"
#include "metrics/report/report.h"

namespace seedbed::http {
namespace {

constexpr size_t kMostSeedsDrawn = 100;
constexpr int kMostTasksScanned = 10'000;
constexpr size_t kUsualCharts = 4;
constexpr int kPointsInChart = 10'000;
constexpr int64_t kReadingTimeMs = 2000;

// The first seeds that have had an attempt.
std::vector<pb::Task> SeedsToDraw(const RunSnapshot& run) {
  std::vector<pb::Task> seeds;
  const int end = std::min(run.task_count, kMostTasksScanned);
  for (int at = 0; at < end && seeds.size() < kMostSeedsDrawn; ++at) {
    pb::Task task = run.task_at(at);
    if (task.kind() == pb::KIND_TRAIN && !task.attempts().empty()) seeds.push_back(std::move(task));
  }
  return seeds;
}

std::vector<std::string> UsualKeys(const pb::Run& header, const std::vector<std::string>& all) {
  std::vector<std::string> keys;
  for (const std::string& key : all) {
    const bool named = std::ranges::count(header.monitor_keys(), key) > 0;
    if (keys.size() < kUsualCharts && (named || keys.empty() || !metrics::IsBookkeeping(key))) {
      keys.push_back(key);
    }
  }
  return keys;
}

Json ProgressJson(const pb::Task& task) {
  constexpr int64_t kBarWindowBytes = 4096;
  if (task.state() != pb::STATE_RUNNING) return {};
  for (const std::string& path : {task.stderr_path(), task.stdout_path()}) {
    if (const auto bar = LastProgress(LogTail(path, 0).Read(kBarWindowBytes, 0).bytes)) {
      return Json::Object{{"label", bar->label},
                          {"percent", bar->percent},
                          {"count", bar->count},
                          {"time_left", bar->time_left}};
    }
  }
  return {};
}

Json SeedJson(const pb::Task& task, const metrics::SeedSummary& digest,
              const std::vector<std::string>& keys) {
  Json::Object latest;
  std::optional<int64_t> step;
  for (const std::string& key : keys) {
    const metrics::SeriesSummary* series = digest.Find(key);
    if (series == nullptr) continue;
    latest.emplace_back(key, series->last);
    if (!series->step_key.empty()) step = std::max(step.value_or(0), series->last_point.step);
  }
  return Json::Object{{"task", task.id()},
                      {"step", step ? Json(*step) : Json()},
                      {"latest", std::move(latest)},
                      {"progress", ProgressJson(task)}};
}

}  // namespace

Json SeriesReader::Read(const RunSnapshot& run, std::vector<std::string> keys) {
  const std::vector<pb::Task> tasks = SeedsToDraw(run);
  const size_t points = std::clamp(kPointsInChart / std::max(run.task_count, 1), 100, 300);
  const bool complete = Refresh(run.header, tasks, points);
  const std::vector<std::string> all_keys = KeysByInterest(run.header);
  if (keys.empty()) keys = UsualKeys(run.header, all_keys);

  Json::Array seeds;
  std::map<std::string, std::vector<metrics::SeedSummary>> by_variant;
  for (const pb::Task& task : tasks) {
    if (!seeds_.contains(task.id())) continue;
    const Seed& seed = seeds_[task.id()];
    seeds.push_back(SeedJson(task, seed.digest, keys));
    metrics::SeedSummary& shown = by_variant[task.variant()].emplace_back();
    shown.task = &seed.task;
    for (const std::string& key : keys) {
      if (const metrics::SeriesSummary* series = seed.digest.Find(key)) shown.series[key] = *series;
    }
  }
  metrics::Report report;
  for (const pb::VariantRecord& variant : run.header.variants()) {
    const std::vector<metrics::SeedSummary>& digests = by_variant[variant.name()];
    report.variants.push_back(
        {.name = variant.name(), .n_expected = static_cast<int>(digests.size())});
    for (const std::string& key : keys) {
      metrics::MetricSummary metric = metrics::SummarizeKey(digests, key, points);
      if (!metric.curves.empty()) report.variants.back().metrics.push_back(std::move(metric));
    }
  }
  Json json = Json::Object{{"complete", complete},
                           {"all_keys", Json::Array(all_keys.begin(), all_keys.end())},
                           {"keys", Json::Array(keys.begin(), keys.end())}};
  json.Set("seeds", std::move(seeds));
  json.Set("variants", metrics::ReportJson(report)["variants"]);
  return json;
}

bool SeriesReader::Refresh(const pb::Run& header, const std::vector<pb::Task>& tasks,
                           size_t points) {
  std::erase_if(seeds_, [&](const auto& seed) {
    return std::ranges::count(tasks, seed.first, &pb::Task::id) == 0;
  });
  const int64_t deadline_ms = SteadyMs() + kReadingTimeMs;
  for (size_t done = 0; done < tasks.size(); ++done) {
    if (SteadyMs() > deadline_ms) return false;
    Refresh(header, tasks[next_++ % tasks.size()], points);
  }
  return true;
}

void SeriesReader::Refresh(const pb::Run& header, const pb::Task& task, size_t points) {
  Seed& seed = seeds_[task.id()];
  if (!seed.files) {
    if (seed.attempts == task.attempts_size()) return;
    seed.task = task;
    seed.files.emplace(TaskFiles::Of(task),
                       metrics::ReadOptions{.patterns = {header.metrics_from().begin(),
                                                         header.metrics_from().end()}});
  }
  if (seed.files->Poll(metrics::WriterOf(task))) {
    seed.digest.series.clear();
    for (const auto& [key, series] : seed.files->series()) {
      seed.digest.series[key] = metrics::SummarizeSeries(*series, {.curve_points = points});
    }
  }
  seed.files->TakeWarnings();  // The report gives the same ones.
  seed.attempts = task.attempts_size();
  if (HasEnded(task.state())) seed.files.reset();
}

std::vector<std::string> SeriesReader::KeysByInterest(const pb::Run& header) const {
  std::set<std::string> found;
  for (const auto& [id, seed] : seeds_) {
    for (const auto& [key, series] : seed.digest.series) found.insert(key);
  }
  std::vector<std::string> keys;
  for (const std::string& key : header.monitor_keys()) {
    if (found.erase(key) > 0) keys.push_back(key);
  }
  std::vector<std::string> others(found.begin(), found.end());
  metrics::SortByInterest(others);
  keys.insert(keys.end(), others.begin(), others.end());
  return keys;
}

}  // namespace seedbed::http
