#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/os/fd.h"

namespace seedbed::monitor {

struct WandbOptions {
  std::string python;  // If empty, `python` or else `python3`.
  // Those left empty come from config.yaml's `logging`, or from the environment.
  std::string project;
  std::string group;
  std::string name;
  std::string id;
  int64_t finish_timeout_ms = 20'000;
};

// Sends rows to Weights & Biases through its Python client, in a child process
// that starts with the first row. Only Finish() waits for it. Once a call has
// returned an error, the feed is off and all calls succeed.
class WandbFeed {
 public:
  WandbFeed(std::string input_dir, WandbOptions options)
      : input_dir_(std::move(input_dir)), options_(std::move(options)) {}
  WandbFeed(const WandbFeed&) = delete;
  WandbFeed& operator=(const WandbFeed&) = delete;
  ~WandbFeed() { Kill(); }

  // Queues a line of JSON. wandb cannot revise a step, so one not beyond the last is dropped.
  void Add(int64_t step, absl::string_view row);

  // Sends as much as the child takes now.
  absl::Status Pump();

  // Sends the rest, and waits for the child to end.
  absl::Status Finish();

 private:
  absl::Status Start();
  absl::Status Send();
  // Reaps the child if it has ended.
  absl::Status CheckChild();
  absl::Status TurnOffIfFailed(const absl::Status& status);
  void Kill();
  std::string LogPath() const;

  std::string input_dir_;
  WandbOptions options_;
  bool off_ = false;
  std::optional<int64_t> last_step_;
  std::string queue_;
  pid_t child_ = 0;
  Fd pipe_;
};

}  // namespace seedbed::monitor
