#include "tests/sim/coordinator.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "common/base/status.h"
#include "common/run/current_part.h"
#include "common/rundir/fence.h"
#include "common/rundir/layout.h"

namespace seedbed::sim {

RunView Coordinator::StoredRun::View() const {
  RunView view(plan);
  view.Set(row);
  for (const auto& [key, task] : tasks) view.Set(task);
  return view;
}

const Coordinator::StoredRun* Coordinator::FindRun(const std::string& id) const {
  const auto it = runs_.find(id);
  return it == runs_.end() ? nullptr : &it->second;
}

absl::Status Coordinator::Tell(core::Event event) {
  if (!scheduler_) return absl::UnavailableError("");
  if (const auto* submitted = std::get_if<core::Submitted>(&event);
      submitted != nullptr && stage_.sabotage == Sabotage::kTakeCopyForRepeat) {
    const StoredRun* known = FindRun(submitted->plan->spec.id());
    if (known != nullptr && known->plan->spec.generation() == submitted->plan->spec.generation())
      return absl::OkStatus();
  }
  if (auto* amended = std::get_if<core::Amended>(&event)) {
    pb::AmendRequest& request = amended->request;
    if (stage_.sabotage == Sabotage::kRepeatAmendments) request.mutable_amendment()->clear_id();
    if (stage_.sabotage == Sabotage::kIgnoreRevisions && request.has_spec()) {
      request.mutable_spec()->set_revision(FindRun(request.run())->plan->spec.revision());
    }
  }
  NoteVouching(event);
  told_ = true;
  return scheduler_->Apply(stage_.now_ms, std::move(event));
}

bool Coordinator::Tick() {
  ExcuseIfBlind();
  if (!scheduler_) {
    if (stage_.faulty && !stage_.OneIn(5)) return false;
    TRACE(stage_, "coordinator: starts");
    scheduler_.emplace(stage_.now_ms, core::SchedulerOptions{kWorkerTimeoutMs}, Load());
    told_ = true;
  }
  for (const auto& [id, run] : runs_) Drive(run);
  for (Node& node : nodes_) HearFrom(node);
  for (core::LeaseChecked& answer : std::exchange(answers_, {}))
    Tell(std::move(answer)).IgnoreError();
  if (!std::exchange(told_, false) && stage_.now_ms < scheduler_->next_wake_ms() && !crash_)
    return true;

  core::Effects effects = scheduler_->Flush(stage_.now_ms);
  if (!effects.changes.empty()) scheduler_->CheckInvariants();
  const bool crash = std::exchange(crash_, false);
  const bool committed = !crash || stage_.OneIn(2);
  if (committed) Commit(std::move(effects.changes));
  if (committed || stage_.sabotage == Sabotage::kSendBeforeCommit) Send(effects);
  if (crash) Crash();
  return !crash;
}

// The recorder and the stopping rules.
void Coordinator::Drive(const StoredRun& run) {
  const pb::RunSpec& spec = run.plan->spec;
  if (run.row.finalized()) return;
  if (mount_.healthy() && stage_.Promptly()) MoveAside(run);
  if (HasEnded(run.row.state()) && mount_.healthy()) {
    Tell(core::Finalized{spec.id(), spec.generation()}).IgnoreError();
  } else if (HasEnded(run.row.state()) && run.row.record_trouble().empty()) {
    Tell(core::RecordTroubled{spec.id(), spec.generation(), "its directory"}).IgnoreError();
  } else if (spec.has_stopping_rule() &&
             run.row.counts().pending() + run.row.counts().running() == 0 && stage_.OneIn(3)) {
    core::Decided decision{spec.id(), spec.generation(), spec.batches_size()};
    if (spec.batches_size() < 3 && stage_.OneIn(2))
      decision.next.emplace().add_seeds(100 + spec.batches_size());
    Tell(std::move(decision)).IgnoreError();
  }
}

void Coordinator::MoveAside(const StoredRun& run) {
  const pb::RunSpec& spec = run.plan->spec;
  const Roster& roster = run.plan->roster;
  // A protobuf map has no order that would replay.
  const std::map<int, int> uncleared(run.row.uncleared().begin(), run.row.uncleared().end());
  for (const auto& [task, attempts] : uncleared) {
    const std::optional<int> monitor = roster.MonitorOf(roster[task].variant);
    if (monitor && run.View().Task(*monitor).state() == pb::STATE_RUNNING) continue;
    TRACE(stage_, "coordinator: moves aside task ", task, " of ", spec.dir());
    if (stage_.sabotage != Sabotage::kLeaveOldFiles) stage_.judge.OnMovedAside(spec.dir(), task);
    Tell(core::Cleared{spec.id(), spec.generation(), task, attempts}).IgnoreError();
  }
}

// Goes by what people have asked for, and not by the row's own flag.
void Coordinator::CheckPause(const core::RunChange& change) const {
  bool paused = false;
  for (const pb::Amendment& amendment : change.plan->spec.amendments()) {
    paused = amendment.what().starts_with("pause") ||
             (paused && !amendment.what().starts_with("resume"));
  }
  if (!paused) return;
  const pb::RunSpec& spec = change.plan->spec;
  const StoredRun& run = runs_.at(spec.id());
  for (const pb::TaskRow& task : change.tasks) {
    int placements = 0;
    for (const auto& [key, row] : run.tasks) {
      if (key.first == task.id()) placements = row.placements();
    }
    const bool is_last_pass =
        change.plan->roster[task.id()].is_monitor() && change.row.counts().pending() == 0;
    stage_.judge.Require(task.placements() <= placements || is_last_pass,
                         "a paused run started something", spec.dir());
  }
}

void Coordinator::HearFrom(Node& node) {
  Link& link = node.link();
  if (link.stream_is_stale && link.coordinator_has_stream && stage_.Promptly()) {
    TRACE(stage_, "coordinator: misses ", node.name());
    link.coordinator_has_stream = false;
    Tell(core::WorkerDisconnected{node.name()}).IgnoreError();
  }
  while (!link.cut && !link.up.empty() && stage_.Promptly()) {
    pb::WorkerMessage message = std::move(link.up.front());
    link.up.pop_front();
    TRACE(stage_, "coordinator: hears from ", node.name(), ": ",
          message.has_hello() ? "hello" : message.ShortDebugString());
    if (!message.has_hello()) {
      Tell(core::WorkerSaid{node.name(), std::move(message)}).IgnoreError();
    } else if (Tell(core::WorkerJoined{std::move(*message.mutable_hello())}).ok()) {
      link.coordinator_has_stream = true;
      link.stream_is_stale = false;
    } else {
      node.KillWorker();
    }
  }
}

void Coordinator::OnHomeCall(const pb::Launch& launch, const std::string& instance,
                             std::function<void(const absl::Status&)> then) {
  mount_.Post([=, this, then = std::move(then)] { then(Admit(launch, instance)); });
}

// As coordinator/rpc/home_service.cc does before a commit.
absl::Status Coordinator::Admit(const pb::Launch& launch, const std::string& instance) {
  if (stage_.sabotage == Sabotage::kAdmitAnyAttempt) return absl::OkStatus();
  const pb::AttemptKey& key = launch.key();
  absl::Status fenced = Fence(launch.run_dir(), key, mount_).Check();
  const StoredRun* run = FindRun(key.run_id());
  if (!scheduler_ || run == nullptr) return absl::UnavailableError("");
  RETURN_IF_ERROR(
      CheckIsCurrentPart(run->plan->spec, run->View().LatestRow(key.task()), key, instance));
  return fenced;
}

void Coordinator::CheckLease(const core::LeaseCheck& check) {
  const int life = lives_;
  core::LeaseChecked answer{check.key};
  const absl::StatusOr<Fence::Reading> reading =
      Fence(check.run_dir, check.key, mount_).Probe(check.revoke, check.files);
  if (reading.ok()) {
    answer = {check.key, reading->life, reading->revoked, reading->exit_record};
  } else {
    answer.trouble = reading.status().ToString();
  }
  if (stage_.sabotage == Sabotage::kIgnoreExitRecords) answer.exit_record.reset();
  if (stage_.sabotage == Sabotage::kTrustMissingPaths && absl::IsNotFound(reading.status())) {
    answer = {.key = check.key, .revoked = check.revoke};
  }
  TRACE(stage_, "coordinator: finds the lease of ", KeyName(check.key),
        answer.revoked ? " revoked" : "", answer.exit_record ? " ended" : "", ": ", answer.trouble,
        absl::CEscape(answer.content));
  if (life == lives_) answers_.push_back(std::move(answer));
}

void Coordinator::NoteVouching(const core::Event& event) {
  const auto* cancel = std::get_if<core::CancelRequested>(&event);
  const auto* managed = std::get_if<core::WorkerManaged>(&event);
  const auto* ended = std::get_if<core::AllocationEnded>(&event);
  if (cancel == nullptr && managed == nullptr && ended == nullptr) return;
  const auto covers = [&](const pb::AttemptKey& key, const pb::Part& part) {
    if (ended != nullptr) return part.worker() == ended->allocation;
    if (managed != nullptr) {
      return managed->request.action() == pb::ManageWorkerRequest::ACTION_FORGET &&
             part.worker() == managed->request.name();
    }
    const pb::CancelRequest& request = cancel->request;
    return request.force() && request.run() == key.run_id() &&
           (!request.has_task() || request.task() == key.task());
  };
  for (const auto& [id, run] : runs_) {
    pb::AttemptKey key;
    key.set_run_id(id);
    key.set_generation(run.plan->spec.generation());
    for (const auto& [unused, task] : run.tasks) {
      key.set_task(task.id());
      key.set_placement(task.placements());
      for (int rank = 0; rank < task.parts_size(); ++rank) {
        key.set_node_rank(rank);
        if (covers(key, task.parts(rank))) vouched_.push_back(key);
      }
    }
  }
}

void Coordinator::ExcuseIfBlind() {
  // What a check did not see is heard a little later.
  if (!mount_.healthy()) blind_until_ms_ = stage_.now_ms + 4 * kTickMs;
  std::erase_if(vouched_, [&](const pb::AttemptKey& key) {
    const StoredRun& run = runs_.at(key.run_id());
    if (run.plan->spec.generation() != key.generation()) return true;
    const pb::TaskRow& task = std::prev(run.tasks.lower_bound({key.task() + 1, 0}))->second;
    return task.placements() != key.placement() || task.parts().empty();
  });
  if (stage_.now_ms >= blind_until_ms_) return;
  for (const pb::AttemptKey& key : std::exchange(vouched_, {})) stage_.judge.Excuse(key);
}

void Coordinator::Send(const core::Effects& effects) {
  for (const core::Message& message : effects.messages) {
    Link& link = std::ranges::find(nodes_, message.worker, &Node::name)->link();
    if (message.body.has_start()) {
      TRACE(stage_, "coordinator: places ", KeyName(message.body.start().key()), " on ",
            message.worker);
    } else if (message.body.has_stop()) {
      TRACE(stage_, "coordinator: tells ", message.worker, ": ", message.body.ShortDebugString());
    }
    if (link.stream_is_stale) continue;
    link.down.insert(link.down.end(), stage_.faulty && stage_.OneIn(10) ? 2 : 1, message.body);
  }
  for (const core::LeaseCheck& check : effects.lease_checks) {
    if (!checks_.insert_or_assign(check.key, check).second) continue;
    mount_.Post([this, key = check.key] {
      if (const auto latest = checks_.extract(key)) CheckLease(latest.mapped());
    });
  }
}

void Coordinator::Crash() {
  TRACE(stage_, "coordinator: crashes");
  scheduler_.reset();
  ++lives_;
  checks_.clear();
  answers_.clear();
  for (Node& node : nodes_) {
    // Some of what it sent was on its way.
    node.Receive();
    node.HangUp();
    node.link().coordinator_has_stream = false;
  }
}

void Coordinator::Commit(core::Changes changes) {
  for (const std::string& name : changes.dropped_workers) workers_.erase(name);
  for (pb::WorkerRow& row : changes.workers) {
    pb::WorkerRow& stored = workers_[row.worker().name()];
    stored = std::move(row);
  }
  for (core::RunChange& change : changes.runs) {
    StoredRun& run = runs_[change.plan->spec.id()];
    if (change.is_new) run.tasks.clear();
    CheckPause(change);
    run.plan = change.plan;
    run.row = std::move(change.row);
    for (pb::TaskRow& task : change.tasks) {
      pb::TaskRow& stored = run.tasks[{task.id(), task.earlier_attempts()}];
      stored = std::move(task);
    }
  }
}

core::Changes Coordinator::Load() const {
  core::Changes all;
  for (const auto& [name, row] : workers_) all.workers.push_back(row);
  for (const auto& [id, run] : runs_) {
    all.runs.push_back({.plan = run.plan, .row = run.row});
    if (stage_.sabotage == Sabotage::kForgetPauses) all.runs.back().row.clear_paused();
    if (run.row.finalized()) continue;
    for (const auto& [key, task] : run.tasks) all.runs.back().tasks.push_back(task);
  }
  return all;
}

std::string Coordinator::Leftovers() const {
  std::string text;
  for (const auto& [name, row] : workers_) {
    if (!row.worker().holders().empty()) absl::StrAppend(&text, row.ShortDebugString(), "\n");
  }
  for (const auto& [id, run] : runs_) {
    if (run.row.finalized()) continue;
    absl::StrAppend(&text, id, ": ", run.row.ShortDebugString(), "\n");
    for (const auto& [key, task] : run.tasks) {
      if (!task.parts().empty()) absl::StrAppend(&text, task.ShortDebugString(), "\n");
    }
  }
  return text;
}

}  // namespace seedbed::sim
