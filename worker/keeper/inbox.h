// All that reaches a keeper from outside: its worker's orders, signals, and the ends of its
// errands.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "common/base/clock.h"
#include "common/os/fd.h"
#include "common/os/signals.h"
#include "common/run/lifetime.h"
#include "common/run/roster.h"
#include "seedbed/v1/keeper.pb.h"
#include "worker/keeper/channel.h"

namespace seedbed {

// Why and how an attempt is to end.
struct StopRequest {
  pb::Stop::Mode mode = pb::Stop::MODE_GRACEFUL;
  // What the attempt will have been. Succeeded goes with MODE_FINISH, and still needs a good exit.
  pb::Outcome outcome = pb::OUTCOME_CANCELLED;
  std::string reason;
  // In place of the run's stop signal, if not 0.
  int signal = 0;
};

class Inbox {
 public:
  // Without a `listener`, losing the worker is a request to stop.
  Inbox(Fd socket, Fd listener, int errands_fd);

  // The rest of this class is about the latest one that was taken.
  std::optional<pb::Assignment> TakeAssignment() {
    return std::exchange(assignment_, std::nullopt);
  }
  bool has_worker() const { return channel_.fd() >= 0; }

  // Returns when something has happened, a child's end included, or at that SteadyMs.
  void Wait(int64_t deadline_ms);

  // The most urgent request so far, with the outcome and reason of the first.
  const std::optional<StopRequest>& stop() const { return stop_; }
  void RequestStop(StopRequest request);
  // Whether SIGTERM has reached this process, as it reaches all of a Slurm job's.
  bool terminated() const { return terminated_; }
  // Since when its worker has kept saying that it is joined to the coordinator, as a SteadyMs;
  // else kNever.
  int64_t InTouchSinceMs() const {
    return SteadyMs() < in_touch_until_ms_ ? in_touch_since_ms_ : kNever;
  }
  bool acknowledged() const { return acknowledged_; }
  Lifetime lifetime() const { return listener_ ? Lifetime::kStanding : Lifetime::kEmbedded; }
  std::optional<pb::GpuSample> TakeGpuSample() { return std::exchange(sample_, std::nullopt); }
  std::optional<pb::Attempt> TakeNotes() { return std::exchange(notes_, std::nullopt); }

  // Tells the worker, and any successor when it connects.
  void Report(const pb::AttemptReport& report);
  // Waits until a connected worker has been sent everything.
  void Flush();

 private:
  void OnChannelReady();
  void OnOrder(pb::KeeperOrder order);
  void OnAssignment(pb::Assignment assignment);
  void OnSignal(int signal);
  void OnSuccessor();

  KeeperChannel channel_;
  const Fd listener_;
  const SignalQueue signals_;
  const int errands_fd_;
  int64_t in_touch_since_ms_ = 0;
  int64_t in_touch_until_ms_ = 0;
  // How long one word of that holds, since a stopped worker cannot take it back.
  int64_t in_touch_for_ms_ = 0;

  std::optional<pb::Assignment> assignment_;
  bool in_allocation_ = false;
  std::optional<StopRequest> stop_;
  std::optional<pb::GpuSample> sample_;
  std::optional<pb::Attempt> notes_;
  std::optional<pb::AttemptReport> latest_;
  bool terminated_ = false;
  bool acknowledged_ = false;
};

}  // namespace seedbed
