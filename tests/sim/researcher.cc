#include "tests/sim/researcher.h"

#include "common/base/check.h"
#include "common/rundir/run_writer.h"
#include "tests/coordinator/core/specs.h"

namespace seedbed::sim {
namespace {

pb::RunSpec RandomSpec(Stage& stage, const std::string& id) {
  constexpr int64_t kGpuMillis[] = {0, 500, 1000, 2000};
  const bool crowded = stage.OneIn(300);
  pb::RunSpec spec = MakeSpec({.id = id,
                               .seeds = crowded ? 1 : 1 + stage.Roll(3),
                               .cpu_millis = int64_t{1000} * (1 + stage.Roll(2)),
                               .gpu_millis = kGpuMillis[stage.Roll(4)],
                               .variants = crowded ? 34 : 1 + stage.Roll(3) / 2,
                               .monitor = crowded || stage.OneIn(2)});
  for (pb::Variant& variant : *spec.mutable_variants()) variant.set_folder(variant.name());
  if (!stage.OneIn(4)) spec.mutable_snapshot();
  spec.mutable_failure()->set_max_retries(stage.Roll(3));
  spec.mutable_failure()->set_keep_going(stage.OneIn(2));
  spec.mutable_placement()->set_max_parallel(stage.Roll(4));
  if (stage.OneIn(4)) {
    spec.mutable_placement()->set_single_node(true);
  } else if (stage.OneIn(4)) {
    spec.mutable_placement()->set_nodes(2);
  }
  if (!crowded && stage.OneIn(6)) spec.mutable_stopping_rule()->set_until_decided(true);
  if (stage.OneIn(100)) {
    spec.mutable_variants(0)->mutable_train()->set_args(0, "false");
    spec.mutable_failure()->set_max_retries(18);
  }
  return spec;
}

}  // namespace

Researcher::Researcher(Stage& stage, Coordinator& coordinator, const std::string& run_id)
    : stage_(stage), coordinator_(coordinator), resumes_left_(stage.Roll(3)) {
  request_ = MakeRequest(RandomSpec(stage, run_id), {});
}

core::Submitted Researcher::MakeRequest(pb::RunSpec spec, const pb::Run& previous) {
  const RunWriter writer(spec.dir(), stage_.file_server);
  CHECK(writer.Mark(spec.id()).ok() && writer.SaveSpec(spec).ok());
  core::Submitted request{.plan = std::make_shared<const Plan>(std::move(spec))};
  for (const pb::Task& task : previous.tasks()) {
    if (!task.attempts().empty()) request.previous.push_back(task);
  }
  return request;
}

void Researcher::Tick() {
  if (step_ == Step::kSubmitted || (step_ == Step::kSubmitting && stage_.OneIn(4))) return Submit();
  if (step_ != Step::kWaiting) return;
  const Coordinator::StoredRun& run = *coordinator_.FindRun(spec().id());
  helm_.Tick(run);
  if (run.row.finalized()) return OnFinalized(run.View());
  if (stage_.faulty && stage_.OneIn(50)) coordinator_.Tell(request_).IgnoreError();
  if (stage_.judge.IsDeleted(spec().dir()) && stage_.OneIn(30)) Cancel(/*force=*/true);
}

void Researcher::Submit() {
  step_ = Step::kSubmitting;
  const absl::Status status = coordinator_.Tell(request_);
  if (absl::IsUnavailable(status)) return;
  TRACE(stage_, "submits ", spec().dir(), " as generation ", spec().generation(), ": ",
        status.ToString());
  stage_.judge.Require(status.ok() || expects_refusal_, "a sound submission was refused",
                       spec().dir());
  step_ = status.ok() ? Step::kSubmitted : Step::kDone;
}

void Researcher::OnStored() {
  if (step_ == Step::kSubmitted) step_ = Step::kWaiting;
}

void Researcher::OnFinalized(const RunView& view) {
  pb::Run record = view.Record();
  TRACE(stage_, spec().dir(), " has ended as ", pb::State_Name(record.state()));
  stage_.judge.CheckRecord(record, spec().dir());
  step_ = Step::kSubmitting;
  if (outdated_) {
    request_ = *std::exchange(outdated_, std::nullopt);
    expects_refusal_ = true;
    return;
  }
  // Resuming once the faults are over would show little.
  if (expects_refusal_ || !stage_.faulty || resumes_left_-- == 0 ||
      stage_.judge.IsDeleted(spec().dir())) {
    step_ = Step::kDone;
    return;
  }
  pb::RunSpec next = view.spec();
  next.set_generation(next.generation() + 1);
  next.add_amendments()->set_what("resume");
  if (record.state() == pb::STATE_SUCCEEDED || stage_.OneIn(3))
    next.add_batches()->add_seeds(200 + next.generation());
  if (stage_.OneIn(4)) {
    outdated_ = MakeRequest(next, record);
    stage_.judge.OnCopied(next.dir(), next.dir() + "-copy");
    next.set_dir(next.dir() + "-copy");
  }
  pb::Task& seed = *record.mutable_tasks(stage_.Roll(view.plan().roster.seed_count()));
  if (!seed.attempts().empty() && stage_.OneIn(3)) {
    seed.set_state(pb::STATE_CANCELLED);
    seed.mutable_attempts()->rbegin()->set_superseded(true);
    stage_.judge.OnRedone(next.dir(), seed.id());
  }
  request_ = MakeRequest(std::move(next), record);
}

void Researcher::Cancel(bool force, std::optional<int> task) {
  core::CancelRequested cancel;
  cancel.request.set_run(spec().id());
  cancel.request.set_force(force);
  if (task) cancel.request.set_task(*task);
  TRACE(stage_, "cancels ", cancel.request.ShortDebugString());
  coordinator_.Tell(std::move(cancel)).IgnoreError();
}

void Researcher::Steer() {
  if (step_ == Step::kWaiting) helm_.Steer(*coordinator_.FindRun(spec().id()));
}

void Researcher::DeleteDirectory() {
  TRACE(stage_, "deletes ", spec().dir());
  CHECK(stage_.file_server.Remove(spec().dir()).ok());
  stage_.judge.OnDeleted(spec().dir());
}

}  // namespace seedbed::sim
