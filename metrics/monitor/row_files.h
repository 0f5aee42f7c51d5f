#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/base/json.h"
#include "common/os/file_system.h"
#include "metrics/monitor/row_builder.h"
#include "metrics/monitor/wandb_feed.h"

namespace seedbed::monitor {

// Keeps logs.json.txt and metrics.json, the files of Diffusion Policy's
// monitor, equal to what the seeds' metrics give. It appends where it can, and
// otherwise replaces the file in one step.
class RowFiles {
 public:
  struct Input {
    std::vector<std::string> keys;
    RowBuilder::Seeds seeds;
    bool same_seeds = true;  // Whether `seeds` are those of the last call.
    // After 1,000 rows keep every tenth, after 10,000 every hundredth, and so on.
    bool thin = false;
    bool last_call = false;  // The newest row is kept in any case.
  };

  // Two seeds' steps in one row.
  struct Mismatch {
    size_t seed = 0;
    int64_t step = 0;
    int64_t step_of_first_seed = 0;
  };

  // `wandb` may be null, and gets each row that is written.
  RowFiles(std::string metrics_dir, RowFormat format, WandbFeed* wandb)
      : dir_(std::move(metrics_dir)), format_(std::move(format)), wandb_(wandb) {}

  // After an error, the next call writes both files afresh.
  absl::Status Update(const Input& input);

  // Where the newest row is: its step, else its number. Absent without rows.
  std::optional<int64_t> newest_index() const { return newest_index_; }
  const std::optional<Mismatch>& first_mismatch() const { return first_mismatch_; }

 private:
  absl::Status WriteRows(const Input& input, bool afresh);
  void RenderNewRows(const Input& input, FileSystem::Sink write);
  void AppendRow(const Input& input, std::string& text);
  int64_t IndexOf(const Json& row) const;
  absl::Status WriteNewestRow(const Input& input);

  std::string dir_;
  RowFormat format_;
  WandbFeed* wandb_;

  std::optional<RowBuilder> builder_;
  int64_t written_up_to_ = 0;  // The count of rows when one was last written.
  int64_t bytes_written_ = 0;  // The size of logs.json.txt as this object left it.
  std::optional<int64_t> newest_index_;
  std::optional<Mismatch> first_mismatch_;
};

}  // namespace seedbed::monitor
