#include "tests/sim/traveller.h"

#include <algorithm>
#include <utility>

#include "common/rundir/fence.h"
#include "common/rundir/part_files.h"

namespace seedbed::sim {

Traveller::Traveller(Stage& stage, const pb::Machine& machine, std::string instance,
                     const pb::Launch& launch)
    : Actor(std::move(instance), launch, AcceptedReport(launch, machine.name())),
      stage_(stage),
      machine_(machine) {}

void Traveller::Tick(bool in_touch) {
  if (suspended()) --suspended_ticks_;
  if (leg_ == Leg::kTraining && training_ticks_-- <= 0) EndTrainer(outcome_);
  if (!in_touch || calling_) return;
  if (leg_ == Leg::kFetching) Fetch();
  if (leg_ == Leg::kDelivering) DeliverRest();
  if (leg_ == Leg::kTraining && stage_.OneIn(3)) {
    CallHome([this, checkpoint = files_] { stage_.judge.OnDelivered(launch_, checkpoint); }, [] {});
  }
}

void Traveller::CallHome(std::function<void()> work, std::function<void()> then) {
  calling_ = true;
  stage_.call_home(launch_, instance_,
                   [this, self = shared_from_this(), work = std::move(work),
                    then = std::move(then)](const absl::Status& admitted) {
                     calling_ = false;
                     if (admitted.ok()) work();
                     if (leg_ == Leg::kEnded || !stage_.Promptly()) return;
                     if (admitted.ok()) then();
                     if (absl::IsAborted(admitted)) GiveUp(pb::OUTCOME_LOST);
                   });
}

void Traveller::Fetch() {
  CallHome([this] { files_ = stage_.judge.OnFetched(launch_); }, [this] { StartTrainer(); });
}

void Traveller::StartTrainer() {
  TRACE(stage_, machine_.name(), ": starts ", KeyName(launch_.key()), " in its workspace");
  const bool hopeless = launch_.command().args(0) == "false";
  outcome_ = hopeless || stage_.OneIn(8) ? pb::OUTCOME_FAILED : pb::OUTCOME_SUCCEEDED;
  training_ticks_ = hopeless ? 0 : stage_.Roll(stage_.OneIn(4) ? 50 : 12);
  leg_ = Leg::kTraining;
  files_.writers.push_back(KeyName(launch_.key()));
  files_.whole = false;
  report_.set_phase(pb::AttemptReport::PHASE_RUNNING);
  report_.mutable_attempt()->set_pid(1);
  stage_.judge.OnStarted(launch_, machine_);
}

void Traveller::EndTrainer(pb::Outcome outcome) {
  TRACE(stage_, machine_.name(), ": ends ", KeyName(launch_.key()), " with ",
        pb::Outcome_Name(outcome));
  stage_.judge.OnHalted(launch_.key());
  outcome_ = outcome;
  files_.whole = outcome == pb::OUTCOME_SUCCEEDED;
  leg_ = Leg::kDelivering;
  report_ = DeliveringReport(report_);
  if (stage_.sabotage != Sabotage::kEndBeforeDelivery) return;
  if (files_.whole) stage_.judge.OnSucceeded(launch_);
  End();
}

void Traveller::DeliverRest() {
  pb::AttemptReport end = report_;
  end.set_phase(pb::AttemptReport::PHASE_ENDED);
  end.mutable_attempt()->set_outcome(outcome_);
  const auto commit = [this, end] {
    TRACE(stage_, "coordinator: has the last files of ", KeyName(launch_.key()));
    stage_.judge.OnDelivered(launch_, files_);
    if (files_.whole) stage_.judge.OnSucceeded(launch_);
    SaveExitRecord(launch_.run_dir(), end, stage_.file_server).IgnoreError();
  };
  CallHome(commit, [this] { End(); });
}

void Traveller::Stop(pb::Stop::Mode mode, pb::Outcome outcome) {
  if (mode == pb::Stop::MODE_KILL || leg_ == Leg::kFetching) return GiveUp(outcome);
  if (leg_ != Leg::kTraining) return;
  outcome_ = outcome;
  training_ticks_ = std::min(training_ticks_, stage_.Roll(6));
}

void Traveller::GiveUp(pb::Outcome outcome) {
  if (leg_ == Leg::kEnded) return;
  if (leg_ != Leg::kDelivering || outcome_ == pb::OUTCOME_SUCCEEDED) outcome_ = outcome;
  stage_.judge.OnHalted(launch_.key());
  End();
}

void Traveller::End() {
  leg_ = Leg::kEnded;
  report_.set_phase(pb::AttemptReport::PHASE_ENDED);
  report_.clear_delivering();
  report_.mutable_attempt()->set_outcome(outcome_);
}

void Traveller::Acknowledge() {
  // After the revocation, the coordinator may have given the attempt up with reason.
  const bool stands = Fence(launch_.run_dir(), launch_.key(), stage_.file_server).Check().ok();
  if (stands && outcome_ == pb::OUTCOME_SUCCEEDED) stage_.judge.OnSuccessKnown(launch_.key());
  gone_ = true;
}

void Traveller::Kill() {
  GiveUp(pb::OUTCOME_LOST);
  gone_ = true;
}

}  // namespace seedbed::sim
