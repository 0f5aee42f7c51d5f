#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/run/roster.h"
#include "seedbed/v1/record.pb.h"

namespace seedbed::metrics {

// One more with every change to what some file is taken to mean, so that nothing which was read
// under the old rules is used again.
inline constexpr int kReadingRulesVersion = 1;

// How to find the runs that a variant's seeds log to Weights & Biases outside their own folders.
struct WandbRuns {
  std::string group;              // The run of train_N has the id GROUP_train_N. Empty for none.
  std::vector<std::string> dirs;  // Each may have a folder `wandb`.
};

WandbRuns WandbRunsOf(const pb::Run& header, absl::string_view variant);

// All but the files themselves that decides what is read from them.
struct ReadOptions {
  // The keys to keep; empty keeps all. Naming them saves time and memory, and a key may be named
  // in ways that are not listed: `val/loss` for the `loss` of val.csv.
  std::vector<std::string> keys;

  // `--metrics-from`: globs relative to the seed's directory, or `stdout` or
  // `stderr`. Empty finds metric files unaided, and falls back on the logs.
  std::vector<std::string> patterns;

  // `--step-key`: the field that gives the step. Empty takes the finest counter.
  std::string step_key;

  // `--metric-pattern`: each is KEY=REGEX, and makes the logs the only source of KEY.
  std::vector<std::string> metric_patterns;

  WandbRuns wandb;

  // The seed's attempts after its first. Each may have written the last step of the one before
  // again.
  int restarts = 0;

  // A poll reads at most this much of a log, and skips to its newest lines. A
  // caller that only shows latest values can afford far less.
  int64_t max_log_bytes = int64_t{32} << 20;

  // The most values kept of one file, beyond which the older ones are thinned; 0 for the usual.
  size_t max_values = 0;
};

// What the record says of how to read one seed. It names no keys.
ReadOptions ReadOptionsOf(const pb::Run& header, const pb::Task& task);

// Refuses a `--metrics-from` pattern that could never match.
absl::Status CheckPatterns(const std::vector<std::string>& patterns);

// Refuses a `--metric-pattern` that lacks a key, a valid regular expression, or a group in that.
absl::Status CheckMetricPatterns(const std::vector<std::string>& patterns);

}  // namespace seedbed::metrics
