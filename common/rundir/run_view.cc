#include "common/rundir/run_view.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "common/os/files.h"
#include "common/run/hold.h"
#include "common/run/resources.h"
#include "common/run/sources.h"
#include "common/run/waits.h"
#include "common/rundir/layout.h"
#include "common/rundir/superseded.h"

namespace seedbed {
namespace {

constexpr int kRecordSchema = 1;

// Of the task's latest attempt, or of its first to come.
Placeholders LatestValues(const TaskPlace& place, const pb::Task& task) {
  Placeholders values{.task = place, .attempt = std::max(task.attempts_size(), 1)};
  values.source = &task.source();
  if (const pb::Attempt* latest = LatestAttempt(task); latest != nullptr && !AwaitsRedo(task)) {
    if (latest->port() != 0) values.port = latest->port();
    if (!latest->checkpoint().empty()) values.checkpoint = latest->checkpoint();
    if (latest->workers().empty()) values.gpus = absl::StrJoin(latest->gpus(), ",");
  }
  return values;
}

bool AwaitsSetup(const pb::TaskRow& task) {
  if (task.parts().empty()) return false;
  const pb::AttemptReport& report = task.parts(0).report();
  return report.phase() == pb::AttemptReport::PHASE_ACCEPTED && report.awaits_setup();
}

// A row marks only the last attempt before each redo.
void MarkSuperseded(const std::string& run_dir, pb::Task* task) {
  const int count = task->attempts_size() - CountStandingAttempts(*task);
  for (int at = 0; at < count; ++at) task->mutable_attempts(at)->set_superseded(true);
  if (count > 0) task->set_superseded_dir(SupersededDir(run_dir, task->id(), count));
}

// A batch that brings variants gives no variant a second look.
int CountBatchesOfSeeds(const pb::RunSpec& spec) {
  if (EachSource(spec) != nullptr) return 1;  // Its source chose them all.
  std::set<int> with_variants;
  for (const pb::Variant& variant : spec.variants()) with_variants.insert(variant.first_batch());
  with_variants.erase(0);
  return spec.batches_size() - static_cast<int>(with_variants.size());
}

// One with placeholders is left out: it lies in the run directory, which is searched anyway.
std::set<std::string> WandbDirs(const pb::RunSpec& spec) {
  // A snapshot moves with its run, so paths in it are relative.
  const std::string start = spec.has_snapshot() ? "" : spec.working_dir();
  std::set<std::string> dirs;
  if (!start.empty()) dirs.insert(start);
  for (const pb::Variant& variant : spec.variants()) {
    for (absl::string_view entry : variant.train().env()) {
      if (!absl::ConsumePrefix(&entry, "WANDB_DIR=") || absl::StrContains(entry, '{')) continue;
      dirs.insert(JoinPath(start, entry));
    }
  }
  return dirs;
}

}  // namespace

void RenderCommand(const pb::Command& command, const Placeholders& values, pb::Task* task) {
  task->clear_command();
  for (const std::string& arg : command.args()) task->add_command(FillPlaceholders(arg, values));
  if (!values.checkpoint) return;
  for (const std::string& arg : command.resume_args()) {
    task->add_command(FillPlaceholders(arg, values));
  }
}

RunView::RunView(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {
  pb::RunRow row;
  row.mutable_counts()->set_pending(plan_->roster.seed_count());
  Set(std::move(row));
}

RunView::RunView(pb::RunSpec spec, const pb::Run& record) : RunView(std::move(spec)) {
  pb::RunRow row = *row_;
  const bool current = record.generation() == plan_->spec.generation();
  for (const pb::Task& task : record.tasks()) {
    if (!plan_->roster.contains(task.id())) continue;
    pb::TaskRow kept = KeptOnResume(task, plan_->roster[task.id()]);
    if (current) kept.set_state(task.state());
    if (task.kind() == pb::KIND_TRAIN) {
      AddToCount(pb::STATE_PENDING, -1, row.mutable_counts());
      AddToCount(kept.state(), 1, row.mutable_counts());
    }
    Set(std::move(kept));
  }
  if (current) {
    row.set_state(record.state());
    row.set_reason(record.reason());
    row.set_lacks_scores(record.lacks_scores());
    row.set_paused(record.paused());
    row.set_ended_at_ms(record.ended_at_ms());
    *row.mutable_verdicts() = record.verdicts();
  }
  Set(std::move(row));
}

void RunView::Set(pb::RunRow row) {
  for (pb::Wait& wait : *row.mutable_waits()) {
    if (wait.cause() == pb::Wait::CAUSE_UNSPECIFIED) continue;
    const pb::SourceRun* source =
        wait.cause() == pb::Wait::CAUSE_SOURCE ? AwaitedSource(spec()) : nullptr;
    wait.set_reason(source != nullptr ? DescribeAwaited(*source)
                                      : DescribeWait(wait, spec().placement()));
    // A host that is away is not why a seed waits while the others have work.
    if (spec().has_ssh() && row.counts().running() > 0) continue;
    if (!row.allocation_note().empty()) *wait.mutable_reason() += "; " + row.allocation_note();
  }
  row_ = std::make_shared<const pb::RunRow>(std::move(row));
}

void RunView::Set(pb::TaskRow row) {
  const bool redone = !row.attempts().empty() && row.attempts().rbegin()->superseded();
  const std::pair key(row.id(), row.earlier_attempts());
  const auto [stored, is_new] =
      tasks_.insert_or_assign(key, std::make_shared<const pb::TaskRow>(std::move(row)));
  if (is_new || !redone) return warnings_.Add(key.first, stored->second->attempts());
  // What the superseded attempts ran no longer bears on the results.
  warnings_ = {};
  for (const auto& [each, kept] : tasks_) warnings_.Add(each.first, kept->attempts());
}

auto RunView::RowsOf(int id) const {
  return std::ranges::subrange(tasks_.lower_bound({id, 0}), tasks_.lower_bound({id + 1, 0}));
}

const pb::TaskRow* RunView::LatestRow(int id) const {
  const auto rows = RowsOf(id);
  return rows.empty() ? nullptr : rows.back().second.get();
}

RunView RunView::Select(const std::vector<int>& ids) const {
  RunView part;
  part.plan_ = plan_;
  part.row_ = row_;
  part.warnings_ = warnings_;
  for (const int id : ids) {
    for (const auto& row : RowsOf(id)) part.tasks_.insert(row);
  }
  return part;
}

std::vector<int> RunView::TouchedTasks() const {
  std::vector<int> ids;
  ids.reserve(tasks_.size());
  for (const auto& [key, row] : tasks_) {
    if (row->earlier_attempts() == 0) ids.push_back(row->id());
  }
  return ids;
}

int64_t RunView::CountRepeats() const {
  int64_t count = spec().variants_size();
  for (const auto& [key, row] : tasks_) count += std::max(row->attempts_size() - 1, 0);
  return count;
}

pb::Run RunView::Header() const {
  pb::Run run = SavedHeader();
  if (!row_->record_trouble().empty() && !row_->finalized())
    run.set_waiting_for(row_->record_trouble());
  return run;
}

pb::Run RunView::SavedHeader() const {
  pb::Run run;
  run.set_schema_version(kRecordSchema);
  run.set_id(spec().id());
  run.set_name(spec().name());
  run.set_dir(spec().dir());
  run.set_state(row_->state());
  run.set_reason(row_->reason());
  if (row_->lacks_scores()) run.set_lacks_scores(true);
  // An --each run has no seed, and so no wait, until its source has ended.
  if (HoldOn(spec(), *row_) == pb::Wait::CAUSE_SOURCE && !HasEnded(row_->state())) {
    run.set_waiting_for(DescribeAwaited(*AwaitedSource(spec())));
  }
  if (!row_->waits().empty()) run.set_waiting_for(row_->waits(0).reason());
  if (row_->has_doubted_part()) {
    const TaskPlace place(spec(), plan_->roster[row_->doubted_task()]);
    run.set_waiting_for(place.Label() + ": " + DescribeDoubt(row_->doubted_part()));
    if (row_->doubted_part().doubt().silent() && !row_->allocation_note().empty()) {
      *run.mutable_waiting_for() += "; " + row_->allocation_note();
    }
  }
  run.set_generation(spec().generation());
  run.set_paused(row_->paused());
  run.set_priority(spec().priority());
  *run.mutable_amendments() = spec().amendments();
  run.set_created_at_ms(spec().created_at_ms());
  run.set_ended_at_ms(row_->ended_at_ms());
  *run.mutable_git() = spec().git();
  *run.mutable_counts() = row_->counts();
  for (const pb::Variant& variant : spec().variants()) {
    pb::VariantRecord* record = run.add_variants();
    record->set_name(variant.name());
    record->set_dir(JoinPath(spec().dir(), variant.folder()));
    record->set_group(variant.group());
    *record->mutable_resources() = variant.resources();
    *record->mutable_coordinates() = variant.coordinates();
  }
  *run.mutable_sources() = spec().sources();
  run.set_by(spec().by());
  run.set_paired(spec().paired());
  run.set_batches(CountBatchesOfSeeds(spec()));
  *run.mutable_monitor_keys() = spec().monitor_keys();
  *run.mutable_metrics_from() = spec().metrics_from();
  run.set_step_key(spec().step_key());
  *run.mutable_metric_patterns() = spec().metric_patterns();
  for (const std::string& dir : WandbDirs(spec())) run.add_wandb_dirs(dir);
  if (spec().has_stopping_rule()) *run.mutable_stopping_rule() = spec().stopping_rule();
  *run.mutable_verdicts() = row_->verdicts();
  *run.mutable_warnings() = warnings_.Describe(
      spec().warnings(), [&](int id) { return TaskPlace(spec(), plan_->roster[id]).Label(); });
  return run;
}

pb::Task RunView::Task(int id) const {
  const RosterEntry& entry = plan_->roster[id];
  const pb::Variant& variant = spec().variants(entry.variant);
  const TaskPlace place(spec(), entry);
  pb::Task task;
  task.set_id(id);
  task.set_name(place.Name());
  task.set_variant(variant.name());
  if (entry.is_monitor()) {
    task.set_kind(pb::KIND_MONITOR);
  } else {
    task.set_seed(entry.seed);
    task.set_index(entry.index);
    if (const auto* source = SourceSeedOf(variant, entry.seed)) *task.mutable_source() = *source;
  }
  PlaceTask(place.VariantDir(), &task);
  for (const auto& [key, row] : RowsOf(id)) {
    task.set_state(row->state());
    task.mutable_attempts()->MergeFrom(row->attempts());
    if (AwaitsSetup(*row)) task.set_waiting_for("--setup");
    for (const pb::Part& part : row->parts()) {
      const std::string doubt = DescribeDoubt(part);
      if (!doubt.empty()) task.mutable_attempts()->rbegin()->set_reason(doubt);
    }
  }
  MarkSuperseded(spec().dir(), &task);
  task.set_state(EffectiveState(task.state(), entry, *row_));
  if (task.state() == pb::STATE_PENDING) task.set_waiting_for(WaitingFor(entry));
  RenderCommand(entry.is_monitor() ? variant.monitor() : variant.train(), LatestValues(place, task),
                &task);
  return task;
}

pb::Run RunView::Record() const {
  pb::Run run = Header();
  for (int at = 0; at < plan_->roster.size(); ++at) *run.add_tasks() = Task(plan_->roster.IdAt(at));
  return run;
}

std::string RunView::WaitingFor(const RosterEntry& entry) const {
  if (row_->submitted_at_ms() == 0) return "";
  if (entry.is_monitor()) return "a seed to watch";
  for (const pb::Wait& wait : row_->waits()) {
    if (SameResources(wait.resources(), spec().variants(entry.variant).resources())) {
      return wait.reason();
    }
  }
  return "";
}

}  // namespace seedbed
