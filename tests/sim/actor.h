#pragma once

#include <string>
#include <utility>

#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed::sim {

// All that runs on a machine for one part of one attempt, as its worker sees it.
class Actor {
 public:
  virtual ~Actor() = default;

  const pb::Launch& launch() const { return launch_; }
  // Of the worker that can hear it.
  const std::string& instance() const { return instance_; }
  const pb::AttemptReport& report() const { return report_; }
  bool suspended() const { return suspended_ticks_ > 0; }
  bool gone() const { return gone_; }

  // `in_touch` is whether its worker is, with it and with the coordinator.
  virtual void Tick(bool in_touch) = 0;
  virtual void Stop(pb::Stop::Mode mode, pb::Outcome outcome) = 0;
  virtual void Acknowledge() = 0;
  // SIGSTOP to its keeper, which its trainer does not get; and SIGKILL, which it does.
  void Suspend(int ticks) { suspended_ticks_ = ticks; }
  virtual void Kill() = 0;

 protected:
  Actor(std::string instance, pb::Launch launch, pb::AttemptReport accepted)
      : instance_(std::move(instance)), launch_(std::move(launch)), report_(std::move(accepted)) {}

  const std::string instance_;
  const pb::Launch launch_;
  pb::AttemptReport report_;
  int suspended_ticks_ = 0;
  bool gone_ = false;
};

}  // namespace seedbed::sim
