#include "coordinator/plan/resumption.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/archive.h"
#include "common/code/snapshot_sharing.h"
#include "common/code/source_files.h"
#include "common/os/files.h"
#include "common/run/resources.h"
#include "common/run/warnings.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_view.h"
#include "coordinator/plan/changes.h"
#include "coordinator/plan/freezing.h"
#include "coordinator/plan/interrupt.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/review.h"
#include "coordinator/plan/run_directory.h"
#include "coordinator/plan/trainer.h"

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

absl::Status RenewSnapshot(const SavedRun& run, Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  if (!spec.has_snapshot()) {
    return Invalid("--new-snapshot: the run has none; its seeds use the code as it is now");
  }
  if (const int done = run.record.counts().succeeded(); done > 0) {
    draft->notices.push_back(Count(done, "seed") + " finished with the earlier snapshot's code");
  }
  return PlanSnapshot(draft);
}

// The recorded files that have changed, and that the snapshot has no copy of.
std::vector<std::string> ChangedPastSnapshot(const pb::RunSpec& spec, const Snapshot& survey) {
  const absl::StatusOr<Manifest> recorded =
      CodeArchive(spec.dir()).LoadManifest(spec.snapshot().code());
  if (!recorded.ok()) return {};
  const absl::StatusOr<CodeState> now = ReadCodeState(spec.snapshot().source());
  if (!now.ok()) return {};
  std::vector<std::string> changed = DifferingFiles(*recorded, now->files);
  std::erase_if(changed, [&](const std::string& path) {
    return !NamesSource(path) || !recorded->contains(path) || !now->files.contains(path) ||
           survey.FindCopied(JoinPath(now->root, path)) != nullptr;
  });
  return changed;
}

// The record stops naming the snapshot's code, and keeps the reason.
void Disown(const std::string& why, Draft* draft) {
  draft->spec.mutable_snapshot()->clear_code();
  draft->warnings.push_back(why + ", so the code of later seeds is not recorded");
  AddWarning(draft->warnings.back(), draft->spec.mutable_warnings());
}

void ReviewOldSnapshot(Draft* draft) {
  const pb::RunSpec& spec = draft->spec;
  if (const auto edited = EditedInSnapshot(spec.dir(), spec.snapshot()); !edited.empty()) {
    return Disown("the snapshot was edited, in " + ListSome(edited, 3), draft);
  }
  std::vector<std::string> ignored;
  const absl::StatusOr<Snapshot> now =
      Snapshot::Survey(spec.snapshot().source(), spec.snapshot().data_src(), spec.dir(), &ignored);
  if (!now.ok()) return;  // The source may be gone, and the snapshot does not need it.
  if (const auto live = ChangedPastSnapshot(spec, *now); !live.empty()) {
    Disown(ListSome(live, 3) + " changed outside the snapshot", draft);
  }
  const std::vector<std::string> changes = now->ChangesSince(spec.working_dir());
  if (changes.empty()) return;
  const std::string more =
      changes.size() > 1 ? " and " + Count(std::ssize(changes) - 1, "other file") : "";
  draft->warnings.push_back(absl::StrCat("the snapshot is older than the code: ", changes[0], more,
                                         " changed since. The seeds run the snapshot; resume with "
                                         "--new-snapshot to take a new one"));
}

// Says so before the GPUs are spent; the record would, after.
void WarnOfOtherCode(const SavedRun& run, std::vector<std::string>* warnings) {
  std::map<std::string, const pb::Code*> finished_with;
  for (const pb::Task& task : run.record.tasks()) {
    for (const pb::Code* code : CodeOfResult(task.attempts())) finished_with[code->id()] = code;
  }
  if (finished_with.empty()) return;
  const absl::StatusOr<CodeState> now =
      ReadCodeState(ProjectOf(run.spec.variants(0).train(), run.spec.working_dir()));
  if (!now.ok()) return;
  finished_with.erase(now->code.id());
  if (finished_with.empty()) return;
  const pb::Code& earlier = *finished_with.begin()->second;
  const absl::StatusOr<Manifest> files = CodeArchive(run.record.dir()).LoadManifest(earlier);
  warnings->push_back(absl::StrCat(
      "the code has changed since seeds finished with ", DescribeCode(earlier),
      files.ok() ? ", in " + ListSome(DifferingFiles(*files, now->files), 3) : "",
      "; those that start now run it as it is, so for one result from one code start a new run"));
}

void WarnOfExtraEpochs(const pb::Run& record, std::vector<std::string>* warnings) {
  const int64_t resumed = std::ranges::count_if(record.tasks(), [](const pb::Task& task) {
    return IsUnfinishedSeed(task) && CountStandingAttempts(task) > 0;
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
  absl::Status status = TakeSnapshot(draft, fresh);
  if (status.ok() && ((Exists(current) && rename(current.c_str(), kept.c_str()) != 0) ||
                      rename(fresh.c_str(), current.c_str()) != 0)) {
    status = ErrnoError("replace", current);
  }
  if (!status.ok()) RemoveTree(fresh).IgnoreError();
  return status;
}

}  // namespace

absl::Status MarkRedone(const std::vector<int>& ids, SavedRun* run) {
  const bool is_live = !HasEnded(run->record.state());
  for (pb::Task& task : *run->record.mutable_tasks()) {
    if (std::ranges::count(ids, task.id()) == 0) continue;
    if (task.kind() != pb::KIND_TRAIN) return Invalid("--redo takes a seed, not a monitor");
    if (run->spec.has_stopping_rule() && (is_live || task.state() == pb::STATE_SUCCEEDED)) {
      return Invalid(
          "--redo: this run has a stopping rule, and replacing a score that has been seen would "
          "void its error rates; a seed that failed can be redone once the run has ended");
    }
    AddToCount(task.state(), -1, run->record.mutable_counts());
    AddToCount(pb::STATE_CANCELLED, 1, run->record.mutable_counts());
    task.set_state(pb::STATE_CANCELLED);
    if (!task.attempts().empty()) task.mutable_attempts()->rbegin()->set_superseded(true);
  }
  return absl::OkStatus();
}

bool HasWorkLeft(const SavedRun& run, const ResumeRequest& request) {
  // A run that was stopped between batches has only seeds that succeeded.
  return !request.added_seeds.empty() || !request.changes.axes.empty() ||
         std::ranges::any_of(run.record.tasks(), IsUnfinishedSeed) ||
         (run.spec.has_stopping_rule() && run.record.state() != pb::STATE_SUCCEEDED);
}

Checkpoints FindCheckpoints(const SavedRun& run, const Draft& draft, const CheckpointLookup& find) {
  const Roster roster(draft.spec);
  Checkpoints checkpoints;
  for (const pb::Task& task : run.record.tasks()) {
    if (!IsUnfinishedSeed(task) || CountStandingAttempts(task) == 0) continue;
    const pb::Command& train = draft.spec.variants(roster[task.id()].variant).train();
    std::string path = find(task.dir(), train.checkpoint_pattern());
    if (!path.empty()) checkpoints[task.id()] = std::move(path);
  }
  return checkpoints;
}

void WarnOfUnusedCheckpoints(const Checkpoints& checkpoints, Draft* draft) {
  // That trainer looks for its own.
  if (draft->spec.diffusion_policy()) return;
  const Roster roster(draft->spec);
  std::vector<std::string> unused;
  for (const auto& [id, path] : checkpoints) {
    if (UsesCheckpoint(draft->spec.variants(roster[id].variant).train())) continue;
    unused.push_back(RelativePath(path, draft->spec.dir()));
  }
  if (unused.empty()) return;
  draft->warnings.push_back(absl::StrCat(
      "without --resume-args, nothing tells the trainer of ", ListSome(unused, 3),
      "; unless it looks by itself, it will start over and may write over what is there. To go on "
      "instead, resume with its flag, as in --resume-args '--resume {checkpoint}'"));
}

pb::Run PreviewResume(const SavedRun& run, const Draft& draft, const Checkpoints& checkpoints) {
  const RunView view(draft.spec, run.record);
  pb::Run record = view.Record();
  for (pb::Task& task : *record.mutable_tasks()) {
    if (!IsUnfinishedSeed(task)) continue;
    const RosterEntry& entry = view.plan().roster[task.id()];
    Placeholders values = {.task = TaskPlace(draft.spec, entry),
                           .attempt = task.attempts_size() + 1,
                           .source = &task.source()};
    if (checkpoints.contains(task.id())) values.checkpoint = checkpoints.at(task.id());
    RenderCommand(draft.spec.variants(entry.variant).train(), values, &task);
  }
  return record;
}

absl::StatusOr<Draft> MakeResumeDraft(const SavedRun& run, const ResumeRequest& request,
                                      const Hardware& hardware) {
  Draft draft = {.spec = request.changes.settings};
  pb::RunSpec& spec = draft.spec;
  spec.set_generation(spec.generation() + 1);
  AskForWorkers(hardware, &spec);
  Relocate(run.record.dir(), &spec);
  RETURN_IF_ERROR(ApplyChanges(run.record, request, hardware, &draft));
  RETURN_IF_ERROR(CheckFit(spec, hardware, &draft.notices));
  ReviewHardware(hardware, &spec, &draft.warnings, &draft.notices);

  RETURN_IF_ERROR(SettleSentPaths(&spec));
  if (request.new_snapshot) RETURN_IF_ERROR(RenewSnapshot(run, &draft));
  const std::string& code = request.new_snapshot ? spec.snapshot().source() : spec.working_dir();
  if (!IsDirectory(code)) {
    return Invalid(
        "the seeds ran in ", code, ", which is gone; ",
        spec.has_snapshot() ? "pass --new-snapshot" : "put it back, or link to it there");
  }
  if (hardware.embedded && spec.setup().empty() && spec.activate().empty())
    RETURN_IF_ERROR(CheckPrograms(spec, code));
  if (spec.has_snapshot() && !request.new_snapshot) ReviewOldSnapshot(&draft);
  if (!spec.has_snapshot()) WarnOfOtherCode(run, &draft.warnings);
  if (spec.diffusion_policy()) WarnOfExtraEpochs(run.record, &draft.warnings);
  return draft;
}

absl::StatusOr<Draft> MakeLiveDraft(const SavedRun& run, const ResumeRequest& request,
                                    const Hardware& hardware) {
  if (request.new_snapshot) {
    return Invalid("--new-snapshot: the run's seeds are using its snapshot; cancel it first");
  }
  const bool adds =
      !request.added_seeds.empty() || !request.changes.axes.empty() || !request.redo.empty();
  if (adds && RealPath(run.record.dir()) != RealPath(run.spec.dir())) {
    return Invalid("the live run has left ", run.spec.dir(), "; move it back, or wait for its end");
  }
  Draft draft = {.spec = request.changes.settings};
  const pb::RunSpec& spec = draft.spec;
  RETURN_IF_ERROR(ApplyChanges(run.record, request, hardware, &draft));
  for (int at = 0; at < spec.variants_size(); ++at) {
    const pb::Variant& variant = spec.variants(at);
    if (!adds && SameResources(variant.resources(), run.spec.variants(at).resources())) continue;
    RETURN_IF_ERROR(CheckSomeWorkerFits(variant, spec.placement(), hardware));
  }
  RETURN_IF_ERROR(CheckFit(spec, hardware, &draft.notices));
  if (adds && spec.has_snapshot()) ReviewOldSnapshot(&draft);
  if (adds && !spec.has_snapshot()) WarnOfOtherCode(run, &draft.warnings);
  return draft;
}

absl::Status PrepareResume(const Draft& draft) {
  if (draft.spec.has_snapshot()) {
    RETURN_IF_ERROR(UnshareSnapshot(draft.spec.dir(), draft.spec.generation()));
  }
  return WithInterruptsHeld([&] {
    if (draft.snapshot) RETURN_IF_ERROR(SwapInSnapshot(draft));
    return LayOutTasks(draft);
  });
}

}  // namespace seedbed::plan
