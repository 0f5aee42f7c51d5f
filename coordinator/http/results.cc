#include "coordinator/http/results.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/rundir/run_files.h"
#include "coordinator/http/series.h"
#include "metrics/report/report.h"
#include "metrics/report/runs.h"

namespace seedbed::http {
namespace {

constexpr size_t kRunsRemembered = 8;
constexpr int64_t kRememberMs = 600'000;
constexpr size_t kMostKeys = 32;

absl::StatusOr<std::vector<std::string>> AskedKeys(const Target& target) {
  std::vector<std::string> keys;
  for (const std::string& key : target.GetAll("key")) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    if (keys.size() > kMostKeys) return Invalid("ask for at most ", kMostKeys, " keys at once");
  }
  return keys;
}

}  // namespace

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
