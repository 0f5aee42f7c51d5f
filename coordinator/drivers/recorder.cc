#include "coordinator/drivers/recorder.h"

#include <chrono>
#include <deque>

#include "common/base/log.h"
#include "common/base/proto_json.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "common/rundir/run_writer.h"
#include "common/rundir/saved_run.h"
#include "metrics/report/summary_file.h"

namespace seedbed {
namespace {

// The pause between writes grows by a millisecond a task, so that they take a small share of a
// core.
constexpr int64_t kShortestPauseMs = 100;
constexpr int64_t kRetryMs = 5000;
constexpr int64_t kOnFinishTimeoutMs = 60'000;

void DropUnfinishedFromSummaries(const RunView& view) {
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
    const absl::Status status = metrics::DropUnfinishedFromSummary(
        JoinPath(spec.dir(), variant.folder()), variants[i], had_last_pass[i]);
    if (!status.ok()) LogWarning("run ", spec.id(), ": ", status.message());
  }
}

}  // namespace

void Recorder::Observe(const core::Effects& effects) {
  for (const core::RunChange& change : effects.changes.runs) {
    const std::string& id = change.plan->spec.id();
    const std::lock_guard lock(mutex_);
    if (change.row.finalized()) {
      progress_.erase(id);
      continue;
    }
    const bool urgent = change.is_new || change.grew || HasEnded(change.row.state());
    progress_.try_emplace(id);
    const int64_t pause_ms = kShortestPauseMs + change.record_size;
    executor_.Schedule(id, urgent ? 0 : pause_ms, [this, id] { Record(id); });
  }
}

void Recorder::AwaitFirstWrite(const std::string& id) {
  std::unique_lock lock(mutex_);
  tried_.wait_for(lock, std::chrono::seconds(10),
                  [&] { return !progress_.contains(id) || progress_[id].tried; });
}

void Recorder::Record(const std::string& id) {
  const std::optional<RunView> view = pool_.View(id);
  if (!view || view->row().finalized()) return;
  std::unique_lock lock(mutex_);
  Progress progress = progress_[id];
  lock.unlock();

  const bool ended = HasEnded(view->row().state());
  const bool finished_before = std::exchange(progress.finished, ended);
  // First, so that whoever finds run.json final finds these so too.
  if (ended && !finished_before) DropUnfinishedFromSummaries(*view);
  absl::Status status;
  const RunWriter writer(view->spec().dir());
  if (progress.saved_plan != view->shared_plan()) {
    status = writer.SaveSpec(view->spec());
    // The submitter has written the plan of the first batch.
    if (status.ok() && view->spec().batches_size() > 1) {
      status = writer.SavePlan(view->spec(), view->plan().roster);
    }
  }
  if (status.ok()) {
    progress.saved_plan = view->shared_plan();
    status = writer.SaveRecord(*view);
  }
  if (!status.ok() && !std::exchange(progress.complained, true)) {
    LogWarning("run ", id, ": ", status.message());
  }
  progress.tried = true;
  lock.lock();
  progress_[id] = std::move(progress);
  lock.unlock();
  tried_.notify_all();

  if (!ended) return;
  if (!finished_before) {
    LogInfo("run ", id, " ", EnumWord(view->row().state()));
    release_(*view);
    if (!view->spec().on_finish().empty()) RunOnFinish(*view);
  }
  // Waiting here keeps a later job from seeing the run as not yet finalized.
  engine_.Call(core::Finalized{id, view->spec().generation()}).IgnoreError();
  if (!status.ok() && !absl::IsNotFound(status)) RetryLater(id, view->spec().generation());
}

void Recorder::RetryLater(const std::string& id, int generation) {
  // Under a key of its own, so that it takes the place of no job of a resumed run.
  executor_.Schedule(id + " again", kRetryMs, [this, id, generation] {
    const std::optional<RunView> view = pool_.View(id);
    if (!view || view->spec().generation() != generation) return;
    const absl::Status status = RunWriter(view->spec().dir()).SaveRecord(*view);
    if (!status.ok() && !absl::IsNotFound(status)) RetryLater(id, generation);
  });
}

void Recorder::RunOnFinish(const RunView& view) {
  const pb::RunSpec& spec = view.spec();
  ProcessSpec process{
      .args = {"/bin/sh", "-c", spec.on_finish()},
      .environment = pool_.EnvironmentOf(spec.id()),
      .working_dir = IsDirectory(spec.working_dir()) ? spec.working_dir() : spec.dir()};
  SetEnv(&*process.environment, "SEEDBED_RUN_ID", spec.id());
  SetEnv(&*process.environment, "SEEDBED_RUN_DIR", spec.dir());
  const absl::StatusOr<ProcessResult> result =
      RunProcess(process, kOnFinishTimeoutMs, RecordText(view.Record()));
  std::string failure;
  if (!result.ok() || result->exit_code != 0) {
    failure = result.ok() ? absl::StrCat("--on-finish exited with status ", result->exit_code)
                          : absl::StrCat("--on-finish: ", result.status().message());
    LogWarning("run ", spec.id(), ": ", failure);
  }
  RunWriter(spec.dir())
      .SaveOnFinish(result.ok() ? result->out + result->err : "", failure)
      .IgnoreError();
}

}  // namespace seedbed
