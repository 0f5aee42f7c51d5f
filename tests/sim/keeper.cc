#include "tests/sim/keeper.h"

#include <algorithm>
#include <climits>

#include "common/rundir/layout.h"
#include "common/rundir/private_layout.h"

namespace seedbed::sim {
namespace {

constexpr int64_t kRunDirectoryPatienceMs = 10 * kTickMs;

}  // namespace

Keeper::Keeper(Stage& stage, Mount& mount, const pb::Machine& machine, std::string instance,
               const pb::Launch& launch)
    : Actor(std::move(instance), launch, AcceptedReport(launch, machine.name())),
      stage_(stage),
      mount_(mount),
      machine_(machine),
      fence_(launch_.run_dir(), launch_.key(), mount),
      born_ms_(stage.now_ms),
      renew_at_ms_(born_ms_ + launch_.lease_interval_ms()),
      renewed_at_ms_(born_ms_) {}

void Keeper::Tick(bool in_touch) {
  if (trainer_ == Trainer::kRunning) Train();
  if (suspended()) {
    --suspended_ticks_;
    return;
  }
  if (trainer_ != Trainer::kEnded && !renewing_ && stage_.now_ms >= renew_at_ms_) Renew();
  if (revoked_) EndTrainer(pb::OUTCOME_LOST);
  if (stop_outcome_ && (trainer_ != Trainer::kRunning || grace_ticks_-- <= 0))
    EndTrainer(*stop_outcome_);
  if (trainer_ == Trainer::kUnborn && !prepared_ && !preparing_) Prepare();

  const bool lapsed =
      stage_.now_ms - renewed_at_ms_ >= Fence::kMissedRenewals * launch_.lease_interval_ms();
  const bool freeze = lapsed && !in_touch && stage_.sabotage != Sabotage::kNoFreezing;
  if (trainer_ == Trainer::kUnborn && prepared_ && !freeze) {
    StartTrainer();
  } else if (trainer_ == Trainer::kRunning && freeze) {
    TRACE(stage_, machine_.name(), ": freezes ", KeyName(launch_.key()));
    trainer_ = Trainer::kFrozen;
    stage_.judge.OnHalted(launch_.key());
  } else if (trainer_ == Trainer::kFrozen && !freeze) {
    TRACE(stage_, machine_.name(), ": thaws ", KeyName(launch_.key()));
    trainer_ = Trainer::kRunning;
    stage_.judge.OnThawed(launch_, machine_);
  }
  if (trainer_ != Trainer::kEnded) return;
  report_.set_phase(pb::AttemptReport::PHASE_ENDED);
  if (!writing_) WriteExitRecord();
}

void Keeper::Prepare() {
  preparing_ = true;
  mount_.Post([this, self = shared_from_this()] {
    const absl::Status status = fence_.Check();
    preparing_ = false;
    prepared_ = status.ok();
    revoked_ |= absl::IsAborted(status);
    if (absl::IsNotFound(status) && stage_.now_ms > born_ms_ + kRunDirectoryPatienceMs &&
        trainer_ == Trainer::kUnborn) {
      report_.set_failed_to_start(true);
      EndTrainer(pb::OUTCOME_FAILED);
    }
  });
}

void Keeper::Renew() {
  renewing_ = true;
  renew_at_ms_ = stage_.now_ms + launch_.lease_interval_ms();
  mount_.Post([this, self = shared_from_this(), began_ms = stage_.now_ms] {
    if (gone_) return;
    const absl::Status status = fence_.Renew();
    renewing_ = false;
    revoked_ |= absl::IsAborted(status);
    if (status.ok()) renewed_at_ms_ = began_ms;
  });
}

void Keeper::StartTrainer() {
  TRACE(stage_, machine_.name(), ": starts ", KeyName(launch_.key()));
  const bool hopeless = launch_.command().args(0) == "false";
  outcome_ = hopeless || stage_.OneIn(8) ? pb::OUTCOME_FAILED : pb::OUTCOME_SUCCEEDED;
  training_ticks_ = hopeless ? 0 : stage_.Roll(stage_.OneIn(4) ? 50 : 12);
  if (launch_.kind() == pb::KIND_MONITOR && outcome_ == pb::OUTCOME_SUCCEEDED)
    training_ticks_ = INT_MAX;
  trainer_ = Trainer::kRunning;
  report_.set_phase(pb::AttemptReport::PHASE_RUNNING);
  report_.mutable_attempt()->set_pid(1);
  stage_.judge.OnStarted(launch_, machine_);
}

void Keeper::Train() {
  if (training_ticks_-- <= 0) return EndTrainer(outcome_);
  // Under a live keeper a trainer is quiet, so that only the lease speaks for it.
  if (!suspended()) return;
  if (!mount_.healthy()) return stage_.judge.Excuse(launch_.key());
  if (stage_.judge.IsDeleted(launch_.run_dir())) return;
  stage_.file_server.Put(
      PathForNode(launch_.key().node_rank(), TaskPlace(launch_).Files().stdout_path), log_ += ".");
}

void Keeper::EndTrainer(pb::Outcome outcome) {
  if (trainer_ == Trainer::kEnded) return;
  TRACE(stage_, machine_.name(), ": ends ", KeyName(launch_.key()), " with ",
        pb::Outcome_Name(outcome));
  if (trainer_ == Trainer::kRunning) stage_.judge.OnHalted(launch_.key());
  if (outcome == pb::OUTCOME_SUCCEEDED) stage_.judge.OnSucceeded(launch_);
  trainer_ = Trainer::kEnded;
  report_.mutable_attempt()->set_outcome(outcome);
}

void Keeper::Stop(pb::Stop::Mode mode, pb::Outcome outcome) {
  if (!stop_outcome_) grace_ticks_ = stage_.Roll(6);
  if (mode == pb::Stop::MODE_KILL) grace_ticks_ = 0;
  stop_outcome_ = stop_outcome_.value_or(outcome);
}

void Keeper::WriteExitRecord() {
  writing_ = true;
  mount_.Post([this, self = shared_from_this()] {
    if (gone_) return;
    const std::string path = AttemptPath(launch_.run_dir(), launch_.key(), kExitRecordSuffix);
    const bool written = mount_.Write(path, report_.SerializeAsString()).ok();
    writing_ = false;
    if (!written || gone_) return;
    TRACE(stage_, machine_.name(), ": wrote the exit record of ", KeyName(launch_.key()));
    NoteSuccessKnown();
    gone_ = true;
  });
}

void Keeper::Acknowledge() {
  NoteSuccessKnown();
  gone_ = true;
}

// After the revocation, the coordinator may have given the attempt up with reason.
void Keeper::NoteSuccessKnown() {
  if (report_.attempt().outcome() != pb::OUTCOME_SUCCEEDED) return;
  if (stage_.file_server.Stat(AttemptPath(launch_.run_dir(), launch_.key(), kRevocationSuffix))
          .ok())
    return;
  stage_.judge.OnSuccessKnown(launch_.key());
}

void Keeper::Kill() {
  EndTrainer(pb::OUTCOME_LOST);
  gone_ = true;
}

}  // namespace seedbed::sim
