#include "common/rundir/run_view.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "common/os/files.h"
#include "common/run/resources.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

constexpr int kRecordSchema = 1;

// Of the task's latest attempt, or of its first to come.
Placeholders LatestValues(const TaskPlace& place, const pb::Task& task) {
  Placeholders values{.task = place, .attempt = std::max(task.attempts_size(), 1)};
  if (const pb::Attempt* latest = LatestAttempt(task)) {
    if (latest->port() != 0) values.port = latest->port();
    if (!latest->checkpoint().empty()) values.checkpoint = latest->checkpoint();
  }
  return values;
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

void RunView::Set(pb::TaskRow row) {
  const int id = row.id();
  tasks_[id] = std::make_shared<const pb::TaskRow>(std::move(row));
}

RunView RunView::Select(const std::vector<int>& ids) const {
  RunView part;
  part.plan_ = plan_;
  part.row_ = row_;
  for (const int id : ids) {
    if (const auto it = tasks_.find(id); it != tasks_.end()) part.tasks_.insert(*it);
  }
  return part;
}

std::vector<int> RunView::TouchedTasks() const {
  std::vector<int> ids;
  ids.reserve(tasks_.size());
  for (const auto& [id, row] : tasks_) ids.push_back(id);
  return ids;
}

pb::Run RunView::Header() const {
  pb::Run run;
  run.set_schema_version(kRecordSchema);
  run.set_id(spec().id());
  run.set_name(spec().name());
  run.set_dir(spec().dir());
  run.set_state(row_->state());
  run.set_reason(row_->reason());
  if (!row_->waits().empty()) run.set_waiting_for(row_->waits(0).reason());
  run.set_generation(spec().generation());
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
  }
  *run.mutable_monitor_keys() = spec().monitor_keys();
  *run.mutable_metrics_from() = spec().metrics_from();
  if (spec().has_stopping_rule()) *run.mutable_stopping_rule() = spec().stopping_rule();
  *run.mutable_verdicts() = row_->verdicts();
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
  }
  task.set_dir(place.Dir());
  task.set_stdout_path(place.StdoutPath());
  task.set_stderr_path(place.StderrPath());
  if (const auto it = tasks_.find(id); it != tasks_.end()) {
    task.set_state(it->second->state());
    *task.mutable_attempts() = it->second->attempts();
    if (task.state() == pb::STATE_RUNNING && !task.attempts().empty()) {
      absl::string_view hitch = task.attempts().rbegin()->reason();
      if (absl::ConsumePrefix(&hitch, "waiting for ")) task.set_waiting_for(std::string(hitch));
    }
  }
  if (task.state() == pb::STATE_PENDING) {
    if (HasEnded(row_->state()) || (row_->stopped() && !entry.is_monitor())) {
      task.set_state(pb::STATE_CANCELLED);
    } else {
      task.set_waiting_for(WaitingFor(entry));
    }
  }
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

void AddToCount(pb::State state, int change, pb::Counts* counts) {
  switch (state) {
    case pb::STATE_PENDING:
      return counts->set_pending(counts->pending() + change);
    case pb::STATE_RUNNING:
      return counts->set_running(counts->running() + change);
    case pb::STATE_SUCCEEDED:
      return counts->set_succeeded(counts->succeeded() + change);
    case pb::STATE_FAILED:
      return counts->set_failed(counts->failed() + change);
    default:
      return counts->set_cancelled(counts->cancelled() + change);
  }
}

}  // namespace seedbed
