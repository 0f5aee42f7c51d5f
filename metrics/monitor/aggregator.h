#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "metrics/monitor/journal.h"
#include "metrics/monitor/monitor.h"
#include "metrics/monitor/row_files.h"
#include "metrics/monitor/wandb_feed.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::monitor {

// Reads the files of a variant's seeds and updates its metrics/ folder, a pass at a time.
class Aggregator {
 public:
  // The arguments must outlive it. `wandb` may be null.
  Aggregator(const MonitorOptions& options, Journal& journal, WandbFeed* wandb);

  // Returns whether anything was new. After an error, the next pass writes all again.
  absl::StatusOr<bool> Pass(bool last);

  // What was asked for and has not been found, one sentence each.
  std::vector<std::string> Shortfalls() const;
  bool HasMetrics() const { return !keys_found_.empty(); }

 private:
  // Both return whether anything changed.
  bool PollSeeds(bool last);
  bool PollSeed(int index, bool last);

  void FindKeys();
  std::vector<std::string> RowKeys() const;
  bool MayBeMistyped() const;
  bool HasDiffusionPolicyScore() const;
  absl::Status WriteRows(bool same_seeds, bool last);
  absl::Status WriteSummary() const;

  const MonitorOptions& options_;
  Journal& journal_;
  const std::string metrics_dir_;
  const metrics::ReadOptions read_options_;

  std::vector<int> indexes_;
  // By index. Blank seeds are left out, so that very many of them take no memory.
  std::map<int, metrics::SeedMetrics> seeds_;
  std::vector<std::string> keys_found_;
  int seed_warnings_ = 0;

  RowFiles rows_;
  bool files_are_stale_ = true;
  // True until a metric is found, so that a mistyped key or path does not wipe metrics/.
  bool keeps_earlier_results_;
};

}  // namespace seedbed::monitor
