#include "metrics/monitor/monitor.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <ctime>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/os/signals.h"
#include "common/rundir/run_files.h"
#include "metrics/monitor/journal.h"
#include "metrics/monitor/row_files.h"
#include "metrics/read/key_globs.h"
#include "metrics/read/keys.h"
#include "metrics/read/read_seeds.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/report.h"
#include "metrics/report/summary_file.h"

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
constexpr absl::string_view kDiffusionPolicyScore = "test/mean_score";
constexpr size_t kMostUnaskedRowKeys = 12;
constexpr int kMostSeedWarnings = 50;
// Log bytes read in a pass: few, so that the last is prompt even if the trainer never pauses.
constexpr int64_t kLogBytesPerPass = 8 << 20;
// So many are polled before the blank ones are dropped.
constexpr size_t kSeedsInBatch = 4096;
// After a quicker pass the next takes no threads, which would cost more than they save.
constexpr int64_t kSlowPassMs = 50;

bool HasResults(const std::string& dir) {
  return Exists(SummaryPath(dir)) || Exists(JoinPath(MetricsDir(dir), "metrics.json"));
}

Nanoseconds CpuTime() {
  timespec time = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Nanoseconds(time.tv_nsec);
}

// Also drops repeated keys.
absl::Status CheckOptions(MonitorOptions& options) {
  RETURN_IF_ERROR(metrics::CheckPatterns(options.patterns));
  RETURN_IF_ERROR(metrics::CheckMetricPatterns(options.metric_patterns));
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

// --index_key also names a step, but for the two values that Diffusion Policy's rows always have.
std::string StepKeyOf(const MonitorOptions& options) {
  const std::string& index_key = options.format.index_key;
  const bool is_usual = index_key == "global_step" || index_key == "epoch";
  return options.step_key.empty() && !is_usual ? index_key : options.step_key;
}

// Reads the files of a variant's seeds and updates its metrics/ folder, a pass at a time.
class Monitor {
 public:
  explicit Monitor(MonitorOptions options) : options_(std::move(options)) {}

  absl::StatusOr<bool> Run() {
    RETURN_IF_ERROR(MakeDirectories(metrics_dir_));
    if (options_.once) {
      journal_.Record("Monitor started for one pass");
    } else {
      const SignalQueue stop({SIGINT, SIGTERM});
      journal_.Record("Monitor started");
      FollowUntilStopped(stop);
    }
    RETURN_IF_ERROR(Pass(true).status());
    const std::vector<std::string> shortfalls = Shortfalls();
    for (const std::string& shortfall : shortfalls) journal_.Warn(shortfall);
    if (shortfalls.empty() && !HasMetrics()) journal_.Note("no metrics were found");
    if (wandb_ != nullptr) WarnIfFailed(wandb_->Finish());
    return !options_.once || (shortfalls.empty() && HasMetrics());
  }

 private:
  void WarnIfFailed(const absl::Status& status) {
    if (!status.ok()) journal_.Warn(std::string(status.message()));
  }

  void FollowUntilStopped(const SignalQueue& stop) {
    const auto start = std::chrono::steady_clock::now();
    bool warned_of_keys = false;
    for (Nanoseconds rest(0); stop.Take(rest / std::chrono::milliseconds(1)) == 0;) {
      const Nanoseconds cpu_before = CpuTime();
      const absl::StatusOr<bool> news = Pass(false);
      WarnIfFailed(news.status());
      if (wandb_ != nullptr) WarnIfFailed(wandb_->Pump());

      const bool overdue = std::chrono::steady_clock::now() - start > kPatienceForKeys;
      if (!warned_of_keys && (overdue || options_.attended)) {
        for (const std::string& shortfall : Shortfalls()) {
          const std::string message = "so far, " + shortfall;
          overdue ? journal_.Warn(message) : journal_.Note(message);
        }
        warned_of_keys = overdue;
      }
      const int factor = news.value_or(false) ? kRestAfterNews : kRestAfterNothing;
      rest = options_.interval_ms
                 ? std::chrono::milliseconds(*options_.interval_ms)
                 : std::clamp(factor * (CpuTime() - cpu_before), kShortestRest, kLongestRest);
    }
  }

  // Returns whether anything was new. After an error, the next pass writes all again.
  absl::StatusOr<bool> Pass(bool last) {
    ASSIGN_OR_RETURN(std::vector<int> indexes, ListSeeds(options_.input));
    const bool same_seeds = indexes == indexes_ && !files_are_stale_;
    indexes_ = std::move(indexes);
    if (indexes_.empty()) {
      journal_.Note(
          absl::StrCat("waiting for folders named train_0, train_1, ... in ", options_.input));
    }
    std::erase_if(seeds_, [&](const auto& seed) {
      return !std::ranges::binary_search(indexes_, seed.first);
    });
    const bool changed = PollSeeds(last);
    if (!changed && same_seeds && !last) return false;

    files_are_stale_ = true;
    FindKeys();
    if (keeps_earlier_results_ && MayBeMistyped()) {
      files_are_stale_ = false;
      return true;
    }
    keeps_earlier_results_ = false;
    RETURN_IF_ERROR(MakeDirectories(metrics_dir_));
    RETURN_IF_ERROR(WriteSummary());
    RETURN_IF_ERROR(WriteRows(same_seeds, last));
    files_are_stale_ = false;
    return true;
  }

  // Returns whether anything changed.
  bool PollSeeds(bool last) {
    const int64_t started_ms = SteadyMs();
    const metrics::Writer writer = last ? metrics::Writer::kGone : metrics::Writer::kRunning;
    std::atomic<bool> changed = false;
    for (std::span<const int> rest = indexes_; !rest.empty();) {
      const std::span<const int> batch = rest.first(std::min(rest.size(), kSeedsInBatch));
      rest = rest.subspan(batch.size());
      for (const int index : batch) {
        if (seeds_.contains(index)) continue;
        seeds_.try_emplace(index, TaskFiles::In(options_.input, SeedName(index)), read_options_);
      }
      ParallelFor(batch.size(), last || was_slow_ ? metrics::kOverlappedSeeds : 1, [&](size_t i) {
        if (seeds_.at(batch[i]).Poll(writer)) changed = true;
      });
      for (const int index : batch) AfterPoll(index);
    }
    was_slow_ = SteadyMs() - started_ms > kSlowPassMs;
    return changed;
  }

  void AfterPoll(int index) {
    metrics::SeedMetrics& seed = seeds_.at(index);
    // A trainer without metrics may still write odd files, which need no warning.
    const bool asked = !options_.keys.empty() || !options_.patterns.empty() || options_.attended;
    if (asked || !seed.series().empty()) {
      for (const std::string& warning : seed.TakeWarnings()) {
        if (seed_warnings_++ < kMostSeedWarnings) journal_.Warn(warning);
      }
    }
    if (seed.IsBlank() && (!asked || seed.KeysSeen().empty())) seeds_.erase(index);
  }

  void FindKeys() {
    std::set<std::string> found;
    for (const auto& [index, seed] : seeds_) {
      for (const auto& [key, series] : seed.series()) found.insert(key);
    }
    if (options_.keys.empty()) {
      keys_found_.assign(found.begin(), found.end());
      metrics::SortByInterest(keys_found_);
    } else {
      keys_found_ = keys_asked_ = metrics::ExpandGlobs(options_.keys, found);
      std::erase_if(keys_found_, [&](const std::string& key) { return !found.contains(key); });
    }
  }

  bool HasMetrics() const { return !keys_found_.empty(); }

  // Whether what was asked for is missing from seeds that may well have logged something else.
  bool MayBeMistyped() const {
    const auto has_keys = [](const auto& seed) { return !seed.second.KeysSeen().empty(); };
    return !HasMetrics() && (!options_.patterns.empty() || std::ranges::any_of(seeds_, has_keys));
  }

  bool HasDiffusionPolicyScore() const {
    return std::ranges::count(keys_found_, kDiffusionPolicyScore) > 0;
  }

  // A row has up to nine numbers for each key, so few are taken when the user names none.
  std::vector<std::string> RowKeys() const {
    if (!options_.keys.empty()) return keys_asked_;
    if (HasDiffusionPolicyScore()) return {std::string(kDiffusionPolicyScore)};
    std::vector<std::string> keys;
    std::set<std::string> names;
    for (const std::string& key : keys_found_) {
      if (keys.size() == kMostUnaskedRowKeys || metrics::IsBookkeeping(key)) break;
      if (names.insert(options_.format.NameOf(key)).second) keys.push_back(key);
    }
    return keys;
  }

  absl::Status WriteRows(bool same_seeds, bool last) {
    const std::vector<std::string> keys = RowKeys();
    std::vector<const metrics::SeedMetrics*> ready;
    std::vector<std::string> waited_for;
    for (size_t i = 0; i < indexes_.size() && !keys.empty(); ++i) {
      const auto seed = seeds_.find(indexes_[i]);
      const auto has = [&](const std::string& key) { return seed->second.Find(key) != nullptr; };
      if (seed != seeds_.end() && std::ranges::any_of(keys, has)) {
        ready.push_back(&seed->second);
      } else {
        waited_for.push_back(SeedName(indexes_[i]));
      }
    }
    if (!waited_for.empty()) {
      journal_.Note(absl::StrCat("metrics.json is waiting for '", keys.front(), "' from ",
                                 ListSome(waited_for)));
      ready.clear();
    }

    const bool chosen = !options_.keys.empty() || HasDiffusionPolicyScore();
    const std::optional<int64_t> index_before = rows_.newest_index();
    RETURN_IF_ERROR(rows_.Update({.keys = keys,
                                  .seeds = ready,
                                  .same_seeds = same_seeds && index_before && !ready.empty(),
                                  .thin = !chosen,
                                  .last_call = last}));
    if (const std::optional<int64_t> index = rows_.newest_index(); index && index != index_before) {
      journal_.Record(absl::StrCat("Metrics logged at step ", *index));
    }
    if (const auto& mismatch = rows_.first_mismatch();
        mismatch && chosen && mismatch->seed < indexes_.size()) {
      const std::string first = SeedName(indexes_.front());
      journal_.Warn(absl::StrCat("seeds evaluate at different steps: ", first, "'s step ",
                                 mismatch->step_of_first_seed, " is averaged with ",
                                 SeedName(indexes_[mismatch->seed]), "'s step ", mismatch->step,
                                 "; metrics/logs.json.txt gives the steps of ", first));
    }
    return absl::OkStatus();
  }

  absl::Status WriteSummary() const {
    metrics::VariantSummary variant = {.name = options_.variant,
                                       .n_expected = static_cast<int>(indexes_.size())};
    for (const std::string& key : keys_found_) {
      metrics::MetricSummary metric = {.key = key};
      for (const auto& [index, seed] : seeds_) {
        const metrics::Series* series = seed.Find(key);
        if (series == nullptr || !std::isfinite(series->Latest())) continue;
        metric.values.push_back(series->Latest());
        metric.seeds.push_back(SeedName(index));
      }
      variant.metrics.push_back(std::move(metric));
    }
    return metrics::WriteSummary(options_.input, std::move(variant));
  }

  // What was asked for and has not been found, one sentence each.
  std::vector<std::string> Shortfalls() const {
    std::vector<std::string> shortfalls;
    if (options_.keys.empty() && !options_.patterns.empty() && !HasMetrics()) {
      shortfalls.push_back(absl::StrCat("no metrics were found in ", ListSome(options_.patterns),
                                        "; --metrics-from is relative to each seed's directory"));
    }
    if (keys_found_.size() >= keys_asked_.size()) return shortfalls;
    std::set<std::string> seen;
    for (const auto& [index, seed] : seeds_) {
      for (std::string& key : seed.KeysSeen()) seen.insert(std::move(key));
    }
    for (const std::string& key : keys_asked_) {
      if (std::ranges::count(keys_found_, key) > 0) continue;
      shortfalls.push_back(metrics::DescribeMissingKey(key, {seen.begin(), seen.end()}));
    }
    return shortfalls;
  }

  const MonitorOptions options_;
  const std::string metrics_dir_ = MetricsDir(options_.input);
  const metrics::ReadOptions read_options_ = {.keys = metrics::KeysToFollow(options_.keys),
                                              .patterns = options_.patterns,
                                              .step_key = StepKeyOf(options_),
                                              .metric_patterns = options_.metric_patterns,
                                              .wandb = options_.seeds_wandb,
                                              .max_log_bytes = kLogBytesPerPass};
  Journal journal_{JoinPath(metrics_dir_, "metrics.log"), options_.attended};
  const std::unique_ptr<WandbFeed> wandb_ =
      options_.wandb ? std::make_unique<WandbFeed>(options_.input, *options_.wandb) : nullptr;

  std::vector<int> indexes_;
  // By index. Blank seeds are left out, so that very many of them take no memory.
  std::map<int, metrics::SeedMetrics> seeds_;
  bool was_slow_ = true;
  std::vector<std::string> keys_asked_ = options_.keys;  // With globs expanded.
  std::vector<std::string> keys_found_;
  int seed_warnings_ = 0;

  RowFiles rows_{metrics_dir_, options_.format, wandb_.get()};
  bool files_are_stale_ = true;
  // True until a metric is found, so that a mistyped key or path does not wipe metrics/.
  bool keeps_earlier_results_ = options_.attended && HasResults(options_.input);
};

}  // namespace

absl::StatusOr<bool> RunMonitor(MonitorOptions options) {
  RETURN_IF_ERROR(CheckOptions(options));
  return Monitor(std::move(options)).Run();
}

}  // namespace seedbed::monitor
