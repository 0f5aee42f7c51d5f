#include "coordinator/drivers/recorder.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>

#include "common/base/log.h"
#include "common/base/proto_json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/snapshot_sharing.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "common/run/resources.h"
#include "common/run/sources.h"
#include "common/rundir/run_writer.h"
#include "common/rundir/saved_run.h"
#include "common/rundir/superseded.h"
#include "metrics/read/read_options.h"
#include "metrics/report/summary_file.h"

namespace seedbed {
namespace {

// The pause between writes grows by a millisecond a task, so that they take a small share of a
// core.
constexpr int64_t kShortestPauseMs = 100;
constexpr int64_t kFirstRetryMs = 1000;
constexpr int64_t kLongestRetryMs = 60'000;
constexpr int64_t kSlowWriteMs = 2000;
constexpr int64_t kOnFinishTimeoutMs = 60'000;

void ShareEndedSnapshot(const pb::RunSpec& spec, RunAnchor& anchor) {
  if (!spec.has_snapshot() || spec.throwaway()) return;
  const absl::StatusOr<std::string> dir = anchor.Find();
  const absl::Status status = dir.ok() ? ShareSnapshot(*dir, spec) : dir.status();
  if (!status.ok()) LogInfo("run ", spec.id(), " keeps its own snapshot: ", status.message());
}

}  // namespace

bool DropUnfinishedFromSummaries(const RunView& view, const std::string& dir) {
  const pb::RunSpec& spec = view.spec();
  const bool all_succeeded = view.row().counts().succeeded() == view.plan().roster.seed_count();
  std::deque<pb::Task> seeds;
  std::vector<metrics::VariantSeeds> variants(spec.variants_size());
  std::vector<bool> had_last_pass(spec.variants_size());
  for (const int id : view.TouchedTasks()) {
    const RosterEntry& entry = view.plan().roster[id];
    if (all_succeeded && !entry.is_monitor()) continue;
    const pb::Task task = view.Task(id);
    if (!entry.is_monitor()) {
      variants[entry.variant].seeds.push_back(&seeds.emplace_back(task));
    } else if (const pb::Attempt* last = LatestAttempt(task)) {
      had_last_pass[entry.variant] = last->has_exit_code() && last->exit_code() == 0;
    }
  }
  for (int i = 0; i < spec.variants_size(); ++i) {
    const pb::Variant& variant = spec.variants(i);
    if (!variant.monitor().builtin() || (all_succeeded && had_last_pass[i])) continue;
    variants[i].name = variant.name();
    const absl::Status status = metrics::DropUnfinishedFromSummary(JoinPath(dir, variant.folder()),
                                                                   variants[i], had_last_pass[i]);
    if (absl::IsResourceExhausted(status)) return false;
    if (!status.ok()) LogWarning("run ", spec.id(), ": ", status.message());
  }
  return true;
}

void Recorder::Observe(const core::Effects& effects) {
  for (const core::RunChange& change : effects.changes.runs) {
    const pb::RunSpec& spec = change.plan->spec;
    // Only after a restart does a finalized run come as new, perhaps with its record still owed.
    if (change.row.finalized() && (!change.is_new || change.row.record_trouble().empty())) continue;
    const std::lock_guard lock(mutex_);
    SharedProgress& progress = progress_[spec.id()];
    if (progress == nullptr || progress->generation != spec.generation()) {
      progress = std::make_shared<Progress>(spec);
      progress->trouble = change.row.record_trouble();
    }
    // A write that followed from saying that a write is slow would be slow again, for ever.
    pb::RunRow saved = change.tasks.empty() ? change.row : pb::RunRow();
    saved.clear_record_trouble();
    const std::string row = saved.SerializeAsString();
    if (std::exchange(progress->row, row) == row && change.tasks.empty() && !change.is_new &&
        !change.grew)
      continue;
    const bool urgent = change.is_new || change.grew || HasEnded(change.row.state());
    Schedule(progress, urgent ? 0 : kShortestPauseMs + change.record_size);
  }
}

void Recorder::AwaitFirstWrite(const std::string& id) {
  std::unique_lock lock(mutex_);
  tried_.wait_for(lock, std::chrono::seconds(10),
                  [&] { return !progress_.contains(id) || progress_[id]->tried; });
}

bool Recorder::AwaitRevision(const std::string& id, int revision) {
  std::unique_lock lock(mutex_);
  return tried_.wait_for(lock, std::chrono::seconds(10), [&] {
    return !progress_.contains(id) || progress_[id]->saved_revision >= revision;
  });
}

bool Recorder::Owes(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return progress_.contains(id) && !progress_[id]->trouble.empty();
}

void Recorder::Schedule(const SharedProgress& progress, int64_t delay_ms) {
  // A generation whose directory hangs does not hold up the next, which may lie elsewhere.
  executor_.Schedule(absl::StrCat(progress->id, ".", progress->generation), delay_ms,
                     [this, progress] { Record(progress); });
}

void Recorder::Record(const SharedProgress& progress) {
  const std::optional<RunView> view = pool_.View(progress->id);
  const bool current = view && view->spec().generation() == progress->generation;
  const absl::Status status = current ? WriteWatched(*view, progress) : absl::AbortedError("");
  const bool owed = !status.ok() && !absl::IsAborted(status);
  progress->retry_ms =
      owed ? std::clamp(progress->retry_ms * 9 / 8, kFirstRetryMs, kLongestRetryMs) : 0;
  if (owed) Schedule(progress, progress->retry_ms);
  if (current && !HasEnded(view->row().state())) return;

  const bool finishes =
      current && !view->row().finalized() && !std::exchange(progress->finished, true);
  if (finishes) {
    LogInfo("run ", progress->id, " ", EnumWord(view->row().state()));
    release_(*view);
    if (view->spec().has_snapshot()) {
      if (const auto dir = progress->anchor.Find(); dir.ok()) RunWriter(*dir).DropIncoming();
    }
    if (!view->spec().on_finish().empty()) {
      RunOnFinish(*view, progress->anchor.Find().value_or(""), pool_.EnvironmentOf(progress->id));
    }
    ShareEndedSnapshot(view->spec(), progress->anchor);
  }
  // If the database fails, the run is observed again once that is mended.
  if (current && !engine_.Call(core::Finalized{progress->id, progress->generation}).ok()) return;
  const std::lock_guard lock(mutex_);
  const auto known = progress_.find(progress->id);
  if (!owed && known != progress_.end() && known->second == progress) progress_.erase(known);
}

absl::Status Recorder::WriteWatched(const RunView& view, const SharedProgress& progress) {
  // A long record takes some microseconds for each task on any disk.
  const int64_t slow_ms = kSlowWriteMs + (view.plan().roster.size() / 100);
  const std::string alarm = progress->id + " slow";
  executor_.Schedule(alarm, slow_ms, [this, progress, dir = view.spec().dir()] {
    const std::lock_guard lock(mutex_);
    if (progress->writing)
      SetTrouble(*progress, "the file system, since " + dir + " does not answer");
  });
  std::unique_lock lock(mutex_);
  progress->writing = true;
  lock.unlock();
  absl::Status status = Write(view, *progress);
  executor_.Cancel(alarm);
  lock.lock();
  progress->writing = false;
  progress->tried = true;
  if (status.ok()) progress->saved_revision = view.spec().revision();
  tried_.notify_all();
  const bool over = status.ok() || (absl::IsAborted(status) && HasEnded(view.row().state()));
  SetTrouble(*progress, over ? "" : absl::StrCat("a place for its record: ", status.message()));
  return status;
}

absl::Status Recorder::Write(const RunView& view, Progress& progress) {
  ASSIGN_OR_RETURN(const std::string dir, progress.anchor.Find());
  // First, so that whoever finds run.json final finds these so too.
  if (HasEnded(view.row().state()) && !progress.summarized) {
    progress.summarized = DropUnfinishedFromSummaries(view, dir);
  }
  const RunWriter writer(dir);
  if (progress.saved_plan != view.shared_plan()) {
    RETURN_IF_ERROR(writer.SaveSpec(view.spec()));
    // The submitter has written the plan of the first batch.
    if (view.spec().batches_size() > 1 || !view.spec().amendments().empty() ||
        EachSource(view.spec()) != nullptr)
      RETURN_IF_ERROR(writer.SavePlan(view.spec(), view.plan().roster));
    progress.saved_plan = view.shared_plan();
  }
  RETURN_IF_ERROR(writer.SaveRecord(view));
  return ClearRedoneSeeds(view, dir);
}

absl::Status Recorder::ClearRedoneSeeds(const RunView& view, const std::string& dir) {
  if (view.row().uncleared().empty()) return absl::OkStatus();
  const pb::RunSpec& spec = view.spec();
  const Roster& roster = view.plan().roster;
  const pb::Run header = view.Header();
  for (const auto& [id, attempts] : view.row().uncleared()) {
    const std::optional<int> monitor = roster.MonitorOf(roster[id].variant);
    if (monitor && view.Task(*monitor).state() == pb::STATE_RUNNING) continue;
    SupersededSeed seed = {id, attempts, NodesOf(spec.placement()), TaskPlace(spec, roster[id])};
    seed.place.run_dir = dir;
    seed.wandb_dirs = metrics::WandbRunsOf(header, seed.place.variant).dirs;
    if (const auto inherited = GetEnv(pool_.EnvironmentOf(spec.id()), "WANDB_DIR")) {
      seed.wandb_dirs.push_back(JoinPath(spec.working_dir(), *inherited));
    }
    RETURN_IF_ERROR(MoveAside(seed));
    engine_.Post(core::Cleared{spec.id(), spec.generation(), id, attempts});
  }
  return absl::OkStatus();
}

void Recorder::SetTrouble(Progress& progress, std::string trouble) {
  trouble = ValidUtf8(trouble);
  if (std::exchange(progress.trouble, trouble) == trouble) return;
  if (!trouble.empty()) LogWarning("run ", progress.id, " is waiting for ", trouble);
  engine_.Post(core::RecordTroubled{progress.id, progress.generation, std::move(trouble)});
}

void RunOnFinish(const RunView& view, const std::string& dir, Environment environment) {
  const pb::RunSpec& spec = view.spec();
  // Not the old path of a directory that has left it, where another run may be by now.
  std::error_code gone;
  std::string run_dir = dir == spec.dir() ? dir : std::filesystem::canonical(dir, gone).string();
  if (run_dir.empty()) run_dir = spec.dir() + ".gone";
  ProcessSpec process{
      .args = {"/bin/sh", "-c", spec.on_finish()},
      .environment = std::move(environment),
      .working_dir = IsDirectory(spec.working_dir()) ? spec.working_dir() : run_dir};
  SetEnv(&*process.environment, "SEEDBED_RUN_ID", spec.id());
  SetEnv(&*process.environment, "SEEDBED_RUN_DIR", run_dir);
  const absl::StatusOr<ProcessResult> result =
      RunProcess(process, kOnFinishTimeoutMs, RecordText(view.Record()));
  std::string failure;
  if (!result.ok() || result->exit_code != 0) {
    failure = result.ok() ? absl::StrCat("--on-finish exited with status ", result->exit_code)
                          : absl::StrCat("--on-finish: ", result.status().message());
    LogWarning("run ", spec.id(), ": ", failure);
  }
  if (dir.empty()) return;
  RunWriter(dir).SaveOnFinish(result.ok() ? result->out + result->err : "", failure).IgnoreError();
}

}  // namespace seedbed
