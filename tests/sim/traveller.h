#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tests/sim/actor.h"
#include "tests/sim/stage.h"

namespace seedbed::sim {

// An attempt in a workspace: a trainer that nothing freezes, and a courier that follows the rules
// of worker/workspace/courier.cc.
class Traveller : public Actor, public std::enable_shared_from_this<Traveller> {
 public:
  Traveller(Stage& stage, const pb::Machine& machine, std::string instance,
            const pb::Launch& launch);

  void Tick(bool in_touch) override;
  void Stop(pb::Stop::Mode mode, pb::Outcome outcome) override;
  void Acknowledge() override;
  void Kill() override;

 private:
  enum class Leg { kFetching, kTraining, kDelivering, kEnded };

  // Has home do `work` if it admits the call. `then` follows unless the answer is lost.
  void CallHome(std::function<void()> work, std::function<void()> then);
  void Fetch();
  void StartTrainer();
  void EndTrainer(pb::Outcome outcome);
  void DeliverRest();
  // `outcome` is for an attempt that has not come to a worse one.
  void GiveUp(pb::Outcome outcome);
  void End();

  Stage& stage_;
  const pb::Machine& machine_;
  Leg leg_ = Leg::kFetching;
  bool calling_ = false;
  SeedFiles files_;
  int training_ticks_ = 0;
  pb::Outcome outcome_ = pb::OUTCOME_UNSPECIFIED;
};

}  // namespace seedbed::sim
