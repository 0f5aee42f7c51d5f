#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/rundir/fence.h"
#include "tests/sim/actor.h"
#include "tests/sim/mount.h"

namespace seedbed::sim {

// A keeper with its trainer. It follows the rules of worker/keeper/keeper.cc, over the real Fence.
class Keeper : public Actor, public std::enable_shared_from_this<Keeper> {
 public:
  Keeper(Stage& stage, Mount& mount, const pb::Machine& machine, std::string instance,
         const pb::Launch& launch);

  void Tick(bool in_touch) override;
  void Stop(pb::Stop::Mode mode, pb::Outcome outcome) override;
  void Acknowledge() override;
  void Kill() override;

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
  Fence fence_;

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
};

}  // namespace seedbed::sim
