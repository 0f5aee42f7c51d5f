#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "metrics/monitor/row_builder.h"
#include "metrics/monitor/wandb_feed.h"

namespace seedbed::monitor {

struct MonitorOptions {
  std::string input;              // A folder of train_N/.
  std::string variant;            // Its name in summary.json.
  std::vector<std::string> keys;  // Empty takes all that are found.
  // As in ReadOptions.
  std::vector<std::string> patterns;
  std::string step_key;
  std::vector<std::string> metric_patterns;
  metrics::WandbRuns seeds_wandb;

  RowFormat format;
  std::optional<WandbOptions> wandb;

  bool once = false;
  // Between passes. By default 2 s, or as much longer as keeps the monitor's cost negligible.
  std::optional<int64_t> interval_ms;
  // A person started the monitor, so it says what it is waiting for.
  bool attended = true;
};

// Keeps the files in `input`/metrics/ up to date until SIGINT or SIGTERM, then
// makes a last pass. It blocks both signals, so no other thread may exist.
// Returns false if `once` is set and there was nothing, or not every key, to read.
absl::StatusOr<bool> RunMonitor(MonitorOptions options);

}  // namespace seedbed::monitor
