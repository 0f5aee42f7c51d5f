#include "metrics/monitor/monitor.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <map>
#include <memory>
#include <utility>

#include "common/base/status.h"
#include "common/os/files.h"
#include "common/os/signals.h"
#include "common/rundir/run_files.h"
#include "metrics/monitor/aggregator.h"
#include "metrics/monitor/journal.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::monitor {
namespace {

using Nanoseconds = std::chrono::nanoseconds;

constexpr Nanoseconds kShortestRest = std::chrono::seconds(2);
constexpr Nanoseconds kLongestRest = std::chrono::minutes(30);
// The pause after a pass, as a multiple of the CPU time that it took.
constexpr int kRestAfterNews = 50;
constexpr int kRestAfterNothing = 5'000;
// How long a run may go without a key before that looks like a mistake.
constexpr std::chrono::minutes kPatienceForKeys(15);

Nanoseconds CpuTime() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Nanoseconds(time.tv_nsec);
}

// Also drops repeated keys.
absl::Status CheckOptions(MonitorOptions& options) {
  RETURN_IF_ERROR(metrics::CheckPatterns(options.patterns));
  std::map<std::string, std::string> key_by_name;
  for (const std::string& key : std::exchange(options.keys, {})) {
    const auto [taken, is_new] = key_by_name.try_emplace(options.format.NameOf(key), key);
    if (is_new) options.keys.push_back(key);
    if (taken->second == key) continue;
    return Invalid("the keys '", taken->second, "' and '", key, "' would both be written as '",
                   taken->first, "'; drop one, or pass --replace_slash false");
  }
  if (!IsDirectory(options.input)) return Invalid("--input ", options.input, " is not a directory");
  if (!options.once) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<int> indexes, ListSeeds(options.input));
  if (!indexes.empty()) return absl::OkStatus();
  return Invalid(options.input,
                 " has no folders named train_0, train_1, ...; if the run has variants, "
                 "pass one variant's folder");
}

void WarnIfFailed(const absl::Status& status, Journal& journal) {
  if (!status.ok()) journal.Warn(std::string(status.message()));
}

void FollowUntilStopped(const MonitorOptions& options, const SignalQueue& stop,
                        Aggregator& aggregator, WandbFeed* wandb, Journal& journal) {
  const auto start = std::chrono::steady_clock::now();
  bool warned_of_keys = false;
  for (Nanoseconds rest(0); stop.Take(rest / std::chrono::milliseconds(1)) == 0;) {
    const Nanoseconds cpu_before = CpuTime();
    const absl::StatusOr<bool> news = aggregator.Pass(false);
    WarnIfFailed(news.status(), journal);
    if (wandb != nullptr) WarnIfFailed(wandb->Pump(), journal);

    const bool overdue = std::chrono::steady_clock::now() - start > kPatienceForKeys;
    if (!warned_of_keys && (overdue || options.attended)) {
      for (const std::string& shortfall : aggregator.Shortfalls()) {
        const std::string message = "so far, " + shortfall;
        overdue ? journal.Warn(message) : journal.Note(message);
      }
      warned_of_keys = overdue;
    }
    const int factor = news.value_or(false) ? kRestAfterNews : kRestAfterNothing;
    rest = options.interval_ms
               ? std::chrono::milliseconds(*options.interval_ms)
               : std::clamp(factor * (CpuTime() - cpu_before), kShortestRest, kLongestRest);
  }
}

}  // namespace

absl::StatusOr<bool> RunMonitor(MonitorOptions options) {
  RETURN_IF_ERROR(CheckOptions(options));
  const std::string metrics_dir = MetricsDir(options.input);
  RETURN_IF_ERROR(MakeDirectories(metrics_dir));
  Journal journal(JoinPath(metrics_dir, "metrics.log"), options.attended);
  const std::unique_ptr<WandbFeed> wandb =
      options.wandb ? std::make_unique<WandbFeed>(options.input, *options.wandb) : nullptr;
  Aggregator aggregator(options, journal, wandb.get());

  if (options.once) {
    journal.Record("Monitor started for one pass");
  } else {
    const SignalQueue stop({SIGINT, SIGTERM});
    journal.Record("Monitor started");
    FollowUntilStopped(options, stop, aggregator, wandb.get(), journal);
  }
  RETURN_IF_ERROR(aggregator.Pass(true).status());
  const std::vector<std::string> shortfalls = aggregator.Shortfalls();
  for (const std::string& shortfall : shortfalls) journal.Warn(shortfall);
  if (shortfalls.empty() && !aggregator.HasMetrics()) journal.Note("no metrics were found");
  if (wandb != nullptr) WarnIfFailed(wandb->Finish(), journal);
  return !options.once || (shortfalls.empty() && aggregator.HasMetrics());
}

}  // namespace seedbed::monitor
