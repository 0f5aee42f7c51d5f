#include "coordinator/plan/resumption.h"

#include <algorithm>
#include <cstdio>
#include <unordered_set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_view.h"
#include "coordinator/plan/interrupt.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/review.h"
#include "coordinator/plan/run_directory.h"
#include "coordinator/plan/trainer.h"
#include "coordinator/plan/variants.h"

namespace seedbed::plan {
namespace {

// Follows a run directory that has been moved to `dir`.
void Relocate(const std::string& dir, pb::RunSpec* spec) {
  if (RealPath(dir) == RealPath(spec->dir())) return;
  for (pb::Variant& variant : *spec->mutable_variants()) {
    std::ranges::replace(*variant.mutable_train()->mutable_args(),
                         HydraRunDirOverride(JoinPath(spec->dir(), variant.folder())),
                         HydraRunDirOverride(JoinPath(dir, variant.folder())));
  }
  if (spec->has_snapshot()) spec->set_working_dir(SnapshotDir(dir));
  spec->set_dir(dir);
}

absl::Status AddBatch(const std::vector<int64_t>& seeds, pb::RunSpec* spec) {
  if (seeds.empty()) return absl::OkStatus();
  if (spec->has_stopping_rule()) {
    return Invalid(
        "--add-seeds: this run chooses its own seeds, and more would void its error rates; resume "
        "it without, or start a new run with a higher --max-seeds");
  }
  std::unordered_set<int64_t> known;
  for (const pb::Batch& batch : spec->batches()) {
    known.insert(batch.seeds().begin(), batch.seeds().end());
  }
  for (const int64_t seed : seeds) {
    if (known.contains(seed)) return Invalid("--add-seeds: the run has seed ", seed, " already");
  }
  RETURN_IF_ERROR(CheckRunSize(spec->variants_size(), known.size() + seeds.size()));
  spec->add_batches()->mutable_seeds()->Add(seeds.begin(), seeds.end());
  return absl::OkStatus();
}

absl::Status ChangeVariants(const Request& changes, const Hardware& hardware, pb::RunSpec* spec) {
  for (pb::Variant& variant : *spec->mutable_variants()) {
    const pb::Resources& old = variant.resources();
    VariantRequest planned = {.resources = {old.cpu_millis(), old.gpu_millis(), old.memory_bytes(),
                                            old.gpu_memory_bytes()}};
    if (variant.gpus_unsettled()) planned.resources.gpu_millis.reset();
    if (variant.cpus_unsettled()) planned.resources.cpu_millis.reset();
    RETURN_IF_ERROR(FillInResources(Combine(planned, changes.shared).resources, spec->placement(),
                                    hardware, &variant));
    SetCheckpointOptions(changes, spec->hydra(), &variant);
  }
  return absl::OkStatus();
}

absl::Status RenewSnapshot(const SavedRun& run, Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  if (!spec.has_snapshot()) {
    return Invalid("--new-snapshot: the run has none; its seeds use the code as it is now");
  }
  ASSIGN_OR_RETURN(draft->snapshot,
                   Snapshot::Survey(spec.snapshot().source(), spec.snapshot().data_src(),
                                    spec.dir(), &draft->warnings));
  spec.mutable_snapshot()->set_taken_at_ms(NowMs());
  if (const int done = run.record.counts().succeeded(); done > 0) {
    draft->notices.push_back(Count(done, "seed") + " finished with the earlier snapshot's code");
  }
  return draft->snapshot->CheckSize();
}

void WarnOfOldSnapshot(const pb::RunSpec& spec, std::vector<std::string>* warnings) {
  std::vector<std::string> ignored;
  const absl::StatusOr<Snapshot> now =
      Snapshot::Survey(spec.snapshot().source(), spec.snapshot().data_src(), spec.dir(), &ignored);
  if (!now.ok()) return;  // The source may be gone, and the snapshot does not need it.
  const std::vector<std::string> changes = now->ChangesSince(spec.working_dir());
  if (changes.empty()) return;
  const std::string more =
      changes.size() > 1 ? " and " + Count(std::ssize(changes) - 1, "other file") : "";
  warnings->push_back(absl::StrCat("the snapshot is older than the code: ", changes[0], more,
                                   " changed since. The seeds run the snapshot; resume with "
                                   "--new-snapshot to take a new one"));
}

void WarnOfExtraEpochs(const pb::Run& record, std::vector<std::string>* warnings) {
  const int64_t resumed = std::ranges::count_if(record.tasks(), [](const pb::Task& task) {
    return IsUnfinishedSeed(task) && !task.attempts().empty();
  });
  if (resumed == 0) return;
  warnings->push_back(absl::StrCat(kExtraEpochs, "; ", Count(resumed, "resumed seed"),
                                   " may so train longer than the others"));
}

absl::Status SwapInSnapshot(const Draft& draft) {
  const std::string current = draft.spec.working_dir();
  const std::string fresh = current + ".new";
  std::string kept;
  for (int number = 1; kept.empty() || Exists(kept); ++number) {
    kept = absl::StrCat(current, ".", number);
  }
  RETURN_IF_ERROR(RemoveTree(fresh));
  absl::Status status = draft.snapshot->CopyTo(fresh);
  if (status.ok() && ((Exists(current) && rename(current.c_str(), kept.c_str()) != 0) ||
                      rename(fresh.c_str(), current.c_str()) != 0)) {
    status = ErrnoError("replace", current);
  }
  if (!status.ok()) RemoveTree(fresh).IgnoreError();
  return status;
}

}  // namespace

bool HasWorkLeft(const SavedRun& run, const ResumeRequest& request) {
  // A run that was stopped between batches has only seeds that succeeded.
  return !request.added_seeds.empty() ||
         std::ranges::any_of(run.record.tasks(), IsUnfinishedSeed) ||
         (run.spec.has_stopping_rule() && run.record.state() != pb::STATE_SUCCEEDED);
}

pb::Run PreviewResume(const SavedRun& run, const Draft& draft, CheckpointFinder find_checkpoint) {
  const RunView view(draft.spec, run.record);
  pb::Run record = view.Record();
  for (pb::Task& task : *record.mutable_tasks()) {
    if (!IsUnfinishedSeed(task)) continue;
    const RosterEntry& entry = view.plan().roster[task.id()];
    const pb::Command& train = draft.spec.variants(entry.variant).train();
    RenderCommand(train,
                  {.task = TaskPlace(draft.spec, entry),
                   .attempt = task.attempts_size() + 1,
                   .checkpoint = find_checkpoint(task.dir(), train.checkpoint_pattern())},
                  &task);
  }
  return record;
}

absl::StatusOr<Draft> MakeResumeDraft(const SavedRun& run, const ResumeRequest& request,
                                      const Hardware& hardware) {
  Draft draft = {.spec = request.changes.settings};
  pb::RunSpec& spec = draft.spec;
  spec.set_generation(spec.generation() + 1);
  spec.clear_slurm();
  if (hardware.slurm) *spec.mutable_slurm() = *hardware.slurm;
  Relocate(run.record.dir(), &spec);
  RETURN_IF_ERROR(AddBatch(request.added_seeds, &spec));
  RETURN_IF_ERROR(ChangeVariants(request.changes, hardware, &spec));
  RETURN_IF_ERROR(CheckFit(spec, hardware, &draft.notices));
  ReviewHardware(hardware, &spec, &draft.warnings, &draft.notices);

  if (request.new_snapshot) RETURN_IF_ERROR(RenewSnapshot(run, &draft));
  const std::string& code = request.new_snapshot ? spec.snapshot().source() : spec.working_dir();
  if (!IsDirectory(code)) {
    return Invalid(
        "the seeds ran in ", code, ", which is gone; ",
        spec.has_snapshot() ? "pass --new-snapshot" : "put it back, or link to it there");
  }
  if (hardware.embedded && spec.setup().empty()) RETURN_IF_ERROR(CheckPrograms(spec, code));
  if (spec.has_snapshot() && !request.new_snapshot) WarnOfOldSnapshot(spec, &draft.warnings);
  if (spec.diffusion_policy()) WarnOfExtraEpochs(run.record, &draft.warnings);
  return draft;
}

absl::Status PrepareResume(const Draft& draft) {
  return WithInterruptsHeld([&] {
    if (draft.snapshot) RETURN_IF_ERROR(SwapInSnapshot(draft));
    return LayOutTasks(draft.spec);
  });
}

}  // namespace seedbed::plan
