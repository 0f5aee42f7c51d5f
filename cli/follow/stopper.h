#pragma once

#include <atomic>
#include <string>

#include "absl/functional/function_ref.h"
#include "cli/client/run_handle.h"

namespace seedbed::follow {

// What Ctrl-C and SIGTERM do to the run of the command that gets them: the first stops it, the
// second kills it, and the third leaves. It needs no file.
class Stopper {
 public:
  explicit Stopper(RunHandle& run) : run_(run) {}

  // Returns whether to go on waiting for the run's end.
  bool OnSignal(int signal, absl::FunctionRef<void(const std::string&)> say);
  // The run's tasks have all ended, and it is waiting to be finalized. Any thread may call this.
  void OnUnfinalized(const pb::Run& header);

  int requests() const { return requests_; }
  bool ended() const { return ended_; }
  // Whether it was asked to stop, has stopped, and is not worth waiting for.
  bool GivesUp() const { return ended_ && requests_ > (record_is_stuck_ ? 0 : 1); }

 private:
  RunHandle& run_;
  int requests_ = 0;
  bool unanswered_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> record_is_stuck_ = false;
};

}  // namespace seedbed::follow
