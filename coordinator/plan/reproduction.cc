#include "coordinator/plan/reproduction.h"

#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/code/restore.h"
#include "common/code/snapshot_sharing.h"
#include "common/code/source_files.h"
#include "common/os/files.h"
#include "common/run/project_dir.h"
#include "common/rundir/layout.h"
#include "common/rundir/placeholders.h"
#include "coordinator/plan/run_directory.h"
#include "coordinator/plan/trainer.h"

namespace seedbed::plan {
namespace {

// Makes a seed's command that of train_0 of another run and group, so that it writes into nothing
// of the original's.
class CommandAdapter {
 public:
  CommandAdapter(const pb::RunSpec& original, const pb::Task& seed, const pb::RunSpec& spec)
      : original_(original), seed_(seed), spec_(spec) {}

  void Adapt(pb::Variant* variant) const {
    const std::string group = RandomId();
    const auto rename = [&](std::string& text) {
      // A trainer may make its seed of the index, so that keeps its value.
      absl::StrReplaceAll({{"{{index}}", "{{index}}"},
                           {"train_{index}", "train_{index}"},
                           {"{index}", absl::StrCat(seed_.index())},
                           {variant->group(), group}},
                          &text);
    };
    pb::Command& train = *variant->mutable_train();
    for (auto* words : {train.mutable_args(), train.mutable_env()}) {
      for (std::string& word : *words) rename(word = Redirected(word, variant->folder()));
    }
    rename(*train.mutable_config());
    variant->set_group(group);
  }

 private:
  std::string Redirected(const std::string& word, const std::string& folder) const {
    if (word == HydraRunDirOverride(JoinPath(original_.dir(), folder))) {
      return HydraRunDirOverride(JoinPath(spec_.dir(), folder));
    }
    const size_t start = word.starts_with('/') ? 0 : word.find('=') + 1;
    const std::string value = word.substr(start);
    const std::string path = AbsolutePath(JoinPath(SubmittedFrom(original_), value));
    if (IsWithin(path, original_.dir())) {
      return word.substr(0, start) + JoinPath("{run_dir}", RelativePath(path, original_.dir()));
    }
    const std::string& source = spec_.snapshot().source();
    const bool leads_to_live_code = value.starts_with('/') || source != SubmittedFrom(original_);
    if (!spec_.has_snapshot() || !leads_to_live_code || !NamesSource(path) ||
        !IsWithin(path, source)) {
      return word;
    }
    return word.substr(0, start) + JoinPath(SnapshotDir("{run_dir}"), RelativePath(path, source));
  }

  const pb::RunSpec& original_;
  const pb::Task& seed_;
  const pb::RunSpec& spec_;
};

// The spec has only the latest variables and resources, and those can change a seed's numbers.
void WarnOfLaterChanges(const pb::RunSpec& original, const pb::Attempt& attempt, Draft* draft) {
  std::vector<std::string> later;
  for (const pb::Amendment& amendment : original.amendments()) {
    const auto has = [&](const char* flag) { return absl::StrContains(amendment.what(), flag); };
    if (amendment.made_at_ms() > attempt.started_at_ms() &&
        (has(" --env ") || has(" --num-gpus ") || has(" --num-cpus "))) {
      later.push_back("'" + amendment.what() + "'");
    }
  }
  if (later.empty()) return;
  draft->warnings.push_back(absl::StrCat("the seed ran before ", ListSome(later, 3),
                                         " and now runs with that, which can change its numbers"));
}

// Says where the new run's snapshot is to come from, and what code it will be.
void DescribeSnapshot(const pb::RunSpec& original, const pb::Attempt& attempt, pb::RunSpec* spec) {
  pb::Snapshot& snapshot = *spec->mutable_snapshot();
  pb::Command& train = *spec->mutable_variants(0)->mutable_train();
  if (!original.has_snapshot()) {
    snapshot.set_source(ProjectOf(train, original.working_dir()));
    snapshot.set_data_src(JoinPath(snapshot.source(), "data"));
    if (snapshot.source() != original.working_dir() && train.chdir().empty()) {
      train.set_chdir(EscapePlaceholders(original.working_dir()));
    }
  }
  snapshot.clear_code();
  if (attempt.has_code()) *snapshot.mutable_code() = attempt.code();
  if (!attempt.code().commit().empty()) {
    spec->mutable_git()->set_commit(attempt.code().commit());
    spec->mutable_git()->set_dirty(attempt.code().dirty());
    spec->mutable_git()->clear_ref();
  }
  spec->set_working_dir(SnapshotDir(spec->dir()));
}

absl::Status RestoreFromRecord(const pb::Run& record, const pb::Attempt& attempt, Draft* draft) {
  const std::string& snapshot = draft->spec.working_dir();
  RestoreRequest request = {.code = attempt.code(),
                            .source = draft->spec.snapshot().source(),
                            .destination = snapshot + ".checkout",
                            .ran_from_ms = record.created_at_ms(),
                            .ran_until_ms = attempt.ended_at_ms()};
  if (!IsDirectory(request.source)) {
    draft->notices.push_back(request.source + " is gone, so the working directory stands for it");
    request.source = AbsolutePath(".");
  }
  ASSIGN_OR_RETURN(const RestoredCode restored,
                   RestoreFromArchive(CodeArchive(record.dir()), request));
  if (!restored.unrestored.empty()) {
    draft->spec.mutable_snapshot()->clear_code();
    draft->warnings.push_back(absl::StrCat("these could not be had as recorded, and are as they ",
                                           "are now: ", ListSome(restored.unrestored)));
  }
  if (restored.working_dir == request.destination) {
    if (rename(request.destination.c_str(), snapshot.c_str()) == 0) return absl::OkStatus();
    return ErrnoError("create", snapshot);
  }
  draft->warnings.push_back(
      "outside " + request.source +
      ", an absolute path or an editable install still leads to the live code");
  const std::string target = RelativePath(restored.working_dir, DirName(snapshot));
  return symlink(target.c_str(), snapshot.c_str()) == 0 ? absl::OkStatus()
                                                        : ErrnoError("create", snapshot);
}

}  // namespace

absl::StatusOr<Draft> MakeReproductionDraft(const SavedRun& run, const pb::Task& seed,
                                            const std::string& dir, const Hardware& hardware) {
  Draft draft = {.spec = run.spec, .configs = {""}};
  pb::RunSpec& spec = draft.spec;
  spec.set_id(RandomId());
  spec.set_generation(0);
  spec.set_created_at_ms(NowMs());
  spec.set_name(run.spec.name() + "_reproduced");
  ASSIGN_OR_RETURN(
      *spec.mutable_dir(),
      FindFreeDirectory(dir.empty() ? run.record.dir() + "_reproduced" : AbsolutePath(dir),
                        /*may_rename=*/dir.empty()));
  spec.clear_batches();
  spec.add_batches()->add_seeds(seed.seed());
  spec.clear_stopping_rule();
  spec.clear_on_finish();
  spec.clear_warnings();
  spec.clear_copied_from();
  spec.clear_invocation();
  spec.clear_amendments();
  spec.clear_by();
  for (pb::SourceRun& source : *spec.mutable_sources()) source.set_awaited(false);
  AskForWorkers(hardware, &spec);

  spec.clear_variants();
  pb::Variant& variant = *spec.add_variants();
  variant = run.spec.variants(Roster(run.spec)[seed.id()].variant);
  variant.clear_monitor();
  variant.clear_first_batch();
  draft.configs[0] = ReadFile(VariantConfigPath(DirName(seed.dir()))).value_or("");
  RETURN_IF_ERROR(CheckFit(spec, hardware, &draft.notices));
  ReviewHardware(hardware, &spec, &draft.warnings, &draft.notices);

  const pb::Attempt& attempt = *LatestAttempt(seed);
  if (!attempt.checkpoint().empty()) {
    draft.warnings.emplace_back("the seed went on from a checkpoint, and is now run in one piece");
  }
  WarnOfLaterChanges(run.spec, attempt, &draft);
  if (attempt.has_code() || run.spec.has_snapshot()) DescribeSnapshot(run.spec, attempt, &spec);
  CommandAdapter(run.spec, seed, spec).Adapt(&variant);
  return draft;
}

absl::Status RestoreSnapshot(const SavedRun& run, const pb::Task& seed, Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  const pb::Attempt& attempt = *LatestAttempt(seed);
  const std::string& old_dir = run.record.dir();
  const pb::Snapshot& old_snapshot = run.spec.snapshot();
  if (!attempt.has_code()) {
    draft->warnings.push_back(
        absl::StrCat("the seed's code was not recorded, so this runs ",
                     spec.has_snapshot() ? "the run's snapshot" : "it as it is now"));
    if (!spec.has_snapshot()) return absl::OkStatus();
  }
  RETURN_IF_ERROR(CodeArchive(spec.dir()).CopyFrom(CodeArchive(old_dir), attempt.code()));
  // The snapshot needs no repository, and has the files that are not code as they were too.
  const bool snapshot_has_it = old_snapshot.code().id() == attempt.code().id() &&
                               IsDirectory(SnapshotDir(old_dir)) &&
                               EditedInSnapshot(old_dir, old_snapshot).empty();
  const absl::Status restored = snapshot_has_it || !attempt.has_code()
                                    ? RestoreFromSnapshot(old_dir, old_snapshot, spec.working_dir())
                                    : RestoreFromRecord(run.record, attempt, draft);
  spec.mutable_snapshot()->set_taken_at_ms(NowMs());
  return Annotate(restored, "cannot restore the seed's code");
}

}  // namespace seedbed::plan
