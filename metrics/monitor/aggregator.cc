#include "metrics/monitor/aggregator.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/run_files.h"
#include "metrics/read/keys.h"
#include "metrics/report/report.h"
#include "metrics/report/summary_file.h"

namespace seedbed::monitor {
namespace {

constexpr absl::string_view kDiffusionPolicyScore = "test/mean_score";
constexpr size_t kMostUnaskedRowKeys = 12;
constexpr int kMostSeedWarnings = 50;
// Log bytes read in a pass: few, so that the last is prompt even if the trainer never pauses.
constexpr int64_t kLogBytesPerPass = 8 << 20;

bool HasResults(const std::string& dir) {
  return Exists(SummaryPath(dir)) || Exists(JoinPath(MetricsDir(dir), "metrics.json"));
}

}  // namespace

Aggregator::Aggregator(const MonitorOptions& options, Journal& journal, WandbFeed* wandb)
    : options_(options),
      journal_(journal),
      metrics_dir_(MetricsDir(options.input)),
      read_options_{.keys = options.keys,
                    .patterns = options.patterns,
                    .step_key = options.format.index_key,
                    .max_log_bytes = kLogBytesPerPass},
      rows_(metrics_dir_, options.format, wandb),
      keeps_earlier_results_(options.attended && HasResults(options.input)) {}

absl::StatusOr<bool> Aggregator::Pass(bool last) {
  ASSIGN_OR_RETURN(std::vector<int> indexes, ListSeeds(options_.input));
  const bool same_seeds = indexes == indexes_ && !files_are_stale_;
  indexes_ = std::move(indexes);
  if (indexes_.empty()) {
    journal_.Note(
        absl::StrCat("waiting for folders named train_0, train_1, ... in ", options_.input));
  }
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

bool Aggregator::PollSeeds(bool last) {
  std::erase_if(
      seeds_, [&](const auto& seed) { return !std::ranges::binary_search(indexes_, seed.first); });
  bool changed = false;
  for (const int index : indexes_) changed |= PollSeed(index, last);
  return changed;
}

bool Aggregator::PollSeed(int index, bool last) {
  auto known = seeds_.find(index);
  if (known == seeds_.end()) {
    const TaskFiles files = TaskFiles::In(options_.input, SeedName(index));
    known = seeds_.try_emplace(index, files, read_options_).first;
  }
  metrics::SeedMetrics& seed = known->second;
  const bool changed = seed.Poll(last ? metrics::Writer::kGone : metrics::Writer::kRunning);
  // A trainer without metrics may still write odd files, which need no warning.
  const bool asked = !options_.keys.empty() || !options_.patterns.empty() || options_.attended;
  if (asked || !seed.series().empty()) {
    for (const std::string& warning : seed.TakeWarnings()) {
      if (seed_warnings_++ < kMostSeedWarnings) journal_.Warn(warning);
    }
  }
  if (seed.IsBlank() && (!asked || seed.KeysSeen().empty())) seeds_.erase(known);
  return changed;
}

void Aggregator::FindKeys() {
  std::set<std::string> found;
  for (const auto& [index, seed] : seeds_) {
    for (const auto& [key, series] : seed.series()) found.insert(key);
  }
  if (options_.keys.empty()) {
    keys_found_.assign(found.begin(), found.end());
    metrics::SortByInterest(keys_found_);
  } else {
    keys_found_ = options_.keys;
    std::erase_if(keys_found_, [&](const std::string& key) { return !found.contains(key); });
  }
}

// Whether what was asked for is missing from seeds that may well have logged something else.
bool Aggregator::MayBeMistyped() const {
  const auto has_keys = [](const auto& seed) { return !seed.second.KeysSeen().empty(); };
  return !HasMetrics() && (!options_.patterns.empty() || std::ranges::any_of(seeds_, has_keys));
}

bool Aggregator::HasDiffusionPolicyScore() const {
  return std::ranges::count(keys_found_, kDiffusionPolicyScore) > 0;
}

// A row has up to nine numbers for each key, so few are taken when the user names none.
std::vector<std::string> Aggregator::RowKeys() const {
  if (!options_.keys.empty()) return options_.keys;
  if (HasDiffusionPolicyScore()) return {std::string(kDiffusionPolicyScore)};
  std::vector<std::string> keys;
  std::set<std::string> names;
  for (const std::string& key : keys_found_) {
    if (keys.size() == kMostUnaskedRowKeys || metrics::IsBookkeeping(key)) break;
    if (names.insert(options_.format.NameOf(key)).second) keys.push_back(key);
  }
  return keys;
}

absl::Status Aggregator::WriteRows(bool same_seeds, bool last) {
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

absl::Status Aggregator::WriteSummary() const {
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

std::vector<std::string> Aggregator::Shortfalls() const {
  std::vector<std::string> shortfalls;
  if (options_.keys.empty() && !options_.patterns.empty() && !HasMetrics()) {
    shortfalls.push_back(absl::StrCat("no metrics were found in ", ListSome(options_.patterns),
                                      "; --metrics-from is relative to each seed's directory"));
  }
  if (keys_found_.size() >= options_.keys.size()) return shortfalls;
  std::set<std::string> seen;
  for (const auto& [index, seed] : seeds_) {
    for (std::string& key : seed.KeysSeen()) seen.insert(std::move(key));
  }
  for (const std::string& key : options_.keys) {
    if (std::ranges::count(keys_found_, key) > 0) continue;
    shortfalls.push_back(metrics::DescribeMissingKey(key, {seen.begin(), seen.end()}));
  }
  return shortfalls;
}

}  // namespace seedbed::monitor
