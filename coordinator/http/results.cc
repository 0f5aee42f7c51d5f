#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rundir/log_tail.h"
#include "common/rundir/run_files.h"
#include "coordinator/http/routes.h"
#include "metrics/read/keys.h"
#include "metrics/read/progress.h"
#include "metrics/read/read_seeds.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/report.h"
#include "metrics/report/seed_summary.h"

namespace seedbed::http {
namespace {

constexpr size_t kRunsRemembered = 8;
constexpr int64_t kRememberMs = 600'000;
constexpr size_t kMostKeys = 32;
constexpr size_t kMostSeedsDrawn = 100;
constexpr int kMostTasksScanned = 10'000;
constexpr size_t kEndedSeedsAtOnce = 16;
constexpr size_t kUsualCharts = 4;
constexpr int kPointsInChart = 10'000;
constexpr int64_t kReadingTimeMs = 2000;

absl::StatusOr<std::vector<std::string>> AskedKeys(const Target& target) {
  std::vector<std::string> keys;
  for (const std::string& key : target.GetAll("key")) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    if (keys.size() > kMostKeys) return Invalid("ask for at most ", kMostKeys, " keys at once");
  }
  return keys;
}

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

// As in a report, the mean is of the seeds that have succeeded, or until then of those that run.
void AverageOnlyThoseThatCount(std::vector<metrics::SeedSummary>& seeds) {
  const auto state_of = [](const metrics::SeedSummary& seed) { return seed.task->state(); };
  const pb::State counted = std::ranges::count(seeds, pb::STATE_SUCCEEDED, state_of) > 0
                                ? pb::STATE_SUCCEEDED
                                : pb::STATE_RUNNING;
  for (metrics::SeedSummary& seed : seeds) {
    if (state_of(seed) == counted) continue;
    for (auto& [key, series] : seed.series) series.samples.clear();
  }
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

Json SeedJson(const pb::Task& task, const metrics::SeedSummary& summary,
              const std::vector<std::string>& keys) {
  Json::Object latest;
  std::optional<int64_t> step;
  for (const std::string& key : keys) {
    const metrics::SeriesSummary* series = summary.Find(key);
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

// One run's curves and progress bars. Each call reads only what was written since the last, and of
// a seed that has ended it keeps only what is drawn. Not thread-safe.
class SeriesReader {
 public:
  // The curves of `keys`, or of the most interesting few. A first call on a large run may stop
  // early, and say so: the next goes on from there.
  Json Read(const RunSnapshot& run, std::vector<std::string> keys) {
    const std::vector<pb::Task> tasks = SeedsToDraw(run);
    const size_t points = std::clamp(kPointsInChart / std::max(run.task_count, 1), 100, 300);
    const bool complete = RefreshAll(run.header, tasks, points);
    const std::vector<std::string> all_keys = KeysByInterest(run.header);
    if (keys.empty()) keys = UsualKeys(run.header, all_keys);

    Json::Array seeds;
    std::map<std::string, std::vector<metrics::SeedSummary>> by_variant;
    for (const pb::Task& task : tasks) {
      if (!seeds_.contains(task.id())) continue;
      const Seed& seed = seeds_[task.id()];
      seeds.push_back(SeedJson(task, seed.summary, keys));
      metrics::SeedSummary& shown = by_variant[task.variant()].emplace_back();
      shown.task = &seed.task;
      for (const std::string& key : keys) {
        if (const metrics::SeriesSummary* series = seed.summary.Find(key))
          shown.series[key] = *series;
      }
    }
    metrics::Report report;
    for (const pb::VariantRecord& variant : run.header.variants()) {
      std::vector<metrics::SeedSummary>& summaries = by_variant[variant.name()];
      AverageOnlyThoseThatCount(summaries);
      report.variants.push_back({.name = variant.name(),
                                 .n_expected = static_cast<int>(summaries.size()),
                                 .coordinates = CoordinatesOf(variant)});
      for (const std::string& key : keys) {
        metrics::MetricSummary metric = metrics::SummarizeKey(summaries, key, points);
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

 private:
  struct Seed {
    // As it was when its files were last read.
    pb::Task task;
    metrics::SeedSummary summary;
    // Absent once they have been read to their end.
    std::optional<metrics::SeedMetrics> files;
  };

  // Returns whether there was time for every task.
  bool RefreshAll(const pb::Run& header, const std::vector<pb::Task>& tasks, size_t points) {
    std::erase_if(seeds_, [&](const auto& seed) {
      return std::ranges::count(tasks, seed.first, &pb::Task::id) == 0;
    });
    const int64_t deadline_ms = SteadyMs() + kReadingTimeMs;
    for (size_t done = 0; done < tasks.size();) {
      if (SteadyMs() > deadline_ms) return false;
      std::vector<const pb::Task*> ended;
      for (; done < tasks.size() && ended.size() < kEndedSeedsAtOnce && SteadyMs() <= deadline_ms;
           ++done) {
        const pb::Task& task = tasks[next_++ % tasks.size()];
        const Seed& seed = seeds_[task.id()];
        if (!HasEnded(task.state())) {
          Follow(header, task, points);
        } else if (seed.files || seed.task.attempts_size() != task.attempts_size()) {
          ended.push_back(&task);
        }
      }
      ReadEnded(header, ended, points);
    }
    return true;
  }

  void Follow(const pb::Run& header, const pb::Task& task, size_t points) {
    Seed& seed = seeds_[task.id()];
    if (!seed.files) seed.files.emplace(TaskFiles::Of(task), metrics::ReadOptionsOf(header, task));
    seed.task = task;
    if (seed.files->Poll()) {
      seed.summary = {metrics::SummarizeSeed(*seed.files, {.curve_points = points})};
    }
  }

  void ReadEnded(const pb::Run& header, const std::vector<const pb::Task*>& tasks, size_t points) {
    std::vector<metrics::SeedToRead> ended;
    ended.reserve(tasks.size());
    for (const pb::Task* task : tasks) {
      ended.push_back({.files = TaskFiles::Of(*task),
                       .options = metrics::ReadOptionsOf(header, *task),
                       .writer = metrics::WriterOf(*task),
                       .run_dir = header.dir()});
    }
    std::vector<metrics::SeedContent> contents = metrics::ReadSeeds(
        ended, metrics::SummarizeSeed, metrics::SummaryOptions{.curve_points = points});
    for (size_t i = 0; i < tasks.size(); ++i) {
      seeds_[tasks[i]->id()] = {.task = *tasks[i], .summary = {std::move(contents[i])}};
    }
  }

  std::vector<std::string> KeysByInterest(const pb::Run& header) const {
    std::set<std::string> found;
    for (const auto& [id, seed] : seeds_) {
      for (const auto& [key, series] : seed.summary.series) found.insert(key);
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

  // By task id.
  std::map<int, Seed> seeds_;
  size_t next_ = 0;
};

struct Results::Memory {
  int64_t used_at_ms = 0;
  SeriesReader series;
  // The last report, and all that it depends on.
  Json report;
  std::string report_basis;
};

absl::StatusOr<Json> Results::Series(const RunSnapshot& run, const Target& target) {
  ASSIGN_OR_RETURN(std::vector<std::string> keys, AskedKeys(target));
  return Recall(run.header)->series.Read(run, std::move(keys));
}

absl::StatusOr<Json> Results::Report(const RunSnapshot& run, const Target& target) {
  metrics::ReportOptions options = {.baseline = target.Get("baseline")};
  ASSIGN_OR_RETURN(options.keys, AskedKeys(target));
  const std::string reduce = target.Get("reduce");
  if (!reduce.empty()) {
    ASSIGN_OR_RETURN(options.reduction, metrics::Reduction::Parse(reduce));
  }
  // The report goes by run.json, which may lag behind `run`.
  const pb::Run saved = RunFiles(run.header.dir()).LoadHeader().value_or(pb::Run());
  const std::string basis =
      absl::StrCat(saved.SerializeAsString(), "\n", run.header.state(), "\n", options.baseline,
                   "\n", reduce, "\n", absl::StrJoin(options.keys, "\n"));
  const std::shared_ptr<Memory> memory = Recall(run.header);
  // Running seeds count only until one has succeeded.
  const bool steady = saved.counts().succeeded() > 0 || HasEnded(saved.state());
  if (!steady || basis != memory->report_basis) {
    ASSIGN_OR_RETURN(const auto runs, metrics::LoadRuns(run.header.dir()));
    ASSIGN_OR_RETURN(const metrics::Report report, metrics::BuildReport(runs, options));
    memory->report = metrics::ReportJson(report);
    memory->report_basis = basis;
  }
  return memory->report;
}

std::shared_ptr<Results::Memory> Results::Recall(const pb::Run& header) {
  const int64_t now_ms = NowMs();
  const std::lock_guard lock(mutex_);
  std::erase_if(runs_,
                [&](const auto& run) { return now_ms - run.second->used_at_ms > kRememberMs; });
  const std::string key = absl::StrCat(header.id(), ".", header.generation());
  if (!runs_.contains(key)) {
    if (runs_.size() == kRunsRemembered) {
      runs_.erase(std::ranges::min_element(runs_, {},
                                           [](const auto& run) { return run.second->used_at_ms; }));
    }
    runs_[key] = std::make_shared<Memory>();
  }
  runs_[key]->used_at_ms = now_ms;
  return runs_[key];
}

}  // namespace seedbed::http
