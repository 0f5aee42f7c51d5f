#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "cli/client/run_handle.h"

namespace seedbed::follow {

// Watches a run on a thread of its own, and calls Signals::Wake() when there is news.
class WatchThread {
 public:
  struct News {
    std::vector<pb::Run> updates;
    std::vector<std::string> notices;
    // What RunHandle::Watch returned, once it has.
    std::optional<absl::Status> end;
  };

  explicit WatchThread(RunHandle& run);
  ~WatchThread();

  // All since the last call.
  News Take();

 private:
  void Watch();

  RunHandle& run_;
  std::mutex mutex_;
  News news_;
  std::thread thread_;
};

}  // namespace seedbed::follow
