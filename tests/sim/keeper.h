#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/rundir/fence.h"
#include "tests/sim/mount.h"

namespace seedbed::sim {

// A keeper with its trainer. It follows the rules of worker/keeper/keeper.cc, over the real Fence.
class Keeper : public std::enable_shared_from_this<Keeper> {
 public:
  // `instance` is of the worker that can hear it.
  Keeper(Stage& stage, Mount& mount, const pb::Machine& machine, std::string instance,
         pb::Launch launch);

  const pb::Launch& launch() const { return launch_; }
  const std::string& instance() const { return instance_; }
  const pb::AttemptReport& report() const { return report_; }
  bool suspended() const { return suspended_ticks_ > 0; }
  bool gone() const { return gone_; }

  // `in_touch` is whether its worker is, with it and with the coordinator.
  void Tick(bool in_touch);
  void Stop(pb::Stop::Mode mode, pb::Outcome outcome);
  void Acknowledge();
  // SIGSTOP for a while, which its trainer does not get; and SIGKILL, which it does.
  void Suspend() { suspended_ticks_ = 1 + stage_.Roll(50); }
  void Kill();

 private:
  enum class Trainer { kUnborn, kRunning, kFrozen, kEnded };

  void Train();
  void Prepare();
  void Renew();
  void StartTrainer();
  void EndTrainer(pb::Outcome outcome);
  void WriteExitRecord();
  void NoteSuccessKnown();

  Stage& stage_;
  Mount& mount_;
  const pb::Machine& machine_;
  const std::string instance_;
  const pb::Launch launch_;
  Fence fence_;
  pb::AttemptReport report_;

  Trainer trainer_ = Trainer::kUnborn;
  int training_ticks_ = 0;
  pb::Outcome outcome_ = pb::OUTCOME_UNSPECIFIED;
  std::string log_;

  // What a stop makes of the attempt, and when.
  std::optional<pb::Outcome> stop_outcome_;
  int grace_ticks_ = 0;

  const int64_t born_ms_;
  bool preparing_ = false;
  bool prepared_ = false;
  int64_t renew_at_ms_;
  bool renewing_ = false;
  // When the last good renewal began.
  int64_t renewed_at_ms_;
  bool revoked_ = false;
  bool writing_ = false;
  int suspended_ticks_ = 0;
  bool gone_ = false;
};

}  // namespace seedbed::sim
