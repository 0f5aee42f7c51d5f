#include "coordinator/core/attempts.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/check.h"
#include "common/run/current_part.h"
#include "common/run/eviction.h"
#include "common/run/memory_limit.h"
#include "common/run/packing.h"
#include "common/run/sources.h"
#include "common/run/variables.h"
#include "common/run/warnings.h"
#include "common/rundir/layout.h"

namespace seedbed::core {
namespace {

using Report = pb::AttemptReport;

bool WasRefused(const Report& report) { return report.phase() == Report::PHASE_REFUSED; }

// The outcome of the part that decides the attempt so far. A refused part counts as lost.
pb::Outcome CauseOf(const pb::TaskRow& task) {
  return WasRefused(task.cause()) ? pb::OUTCOME_LOST : task.cause().attempt().outcome();
}

pb::RunOutline OutlineOf(const pb::RunSpec& spec) {
  pb::RunOutline outline;
  outline.set_seeds(CountSeeds(spec));
  outline.set_monitors(
      static_cast<int>(std::ranges::count_if(spec.variants(), &pb::Variant::has_monitor)));
  *outline.mutable_metrics_from() = spec.metrics_from();
  outline.set_step_key(spec.step_key());
  *outline.mutable_metric_patterns() = spec.metric_patterns();
  return outline;
}

// Whether the task's files are all from its latest attempt.
bool StartedFromNothing(const pb::TaskRow& task) {
  const int kept = task.attempts_size();
  return CountAttempts(task) == 1 || (kept > 1 && task.attempts(kept - 2).superseded());
}

// Makes the task's latest attempt show what that part reports.
void Describe(const Report& report, pb::TaskRow* task) {
  const pb::Part& part = task->parts(report.key().node_rank());
  pb::Attempt& attempt = *task->mutable_attempts()->rbegin();
  const pb::Attempt before = std::exchange(attempt, report.attempt());
  KeepNotes(before, &attempt);
  attempt.set_number(CountAttempts(*task));
  attempt.set_worker(part.worker());
  *attempt.mutable_gpus() = part.gpus();
  attempt.clear_workers();
  if (task->parts_size() == 1) return;
  for (const pb::Part& each : task->parts()) attempt.add_workers(each.worker());
}

}  // namespace

Report EndedReport(const pb::AttemptKey& key, pb::Outcome outcome, const std::string& reason) {
  Report report;
  *report.mutable_key() = key;
  report.set_phase(Report::PHASE_ENDED);
  report.mutable_attempt()->set_outcome(outcome);
  report.mutable_attempt()->set_reason(reason);
  return report;
}

void Attempts::Begin(int id, const std::vector<Destination>& destinations) {
  CHECK(run_.StateOf(id) == pb::STATE_PENDING, "task ", id);
  pb::TaskRow& task = run_.EditTask(id);
  for (const Destination& destination : destinations) {
    pb::Part& part = *task.add_parts();
    part.set_worker(destination.worker);
    part.set_instance(fleet_.At(destination.worker).instance());
    if (fleet_.At(destination.worker).machine().workspace()) part.set_workspace(true);
    *part.mutable_gpus() = destination.gpus;
    Hold(id, part, run_.NeedOf(id));
  }
  task.set_placements(task.placements() + 1);
  task.add_attempts();
  Describe(Report(), &task);
  for (const pb::Part& part : task.parts()) NotePart(id, part);
  run_.SetState(id, pb::STATE_RUNNING);
  SendStart(id, 0);
}

void Attempts::Restore(int id, const pb::Resources& need) {
  const pb::TaskRow& task = run_.Task(id);
  for (int rank = 0; rank < task.parts_size(); ++rank) {
    if (IsFinal(task.parts(rank).report())) continue;
    Hold(id, task.parts(rank), need);
    WatchLease(run_.KeyOf(id, rank));
  }
}

void Attempts::Hold(int id, const pb::Part& part, const pb::Resources& need) {
  const RosterEntry& entry = run_.roster()[id];
  pb::Holder holder;
  holder.set_run_id(run_.spec().id());
  holder.set_task(id);
  holder.set_task_name(TaskPlace(run_.spec(), entry).Label());
  if (entry.is_monitor()) holder.set_kind(pb::KIND_MONITOR);
  // A monitor mostly sleeps, and there may be one for each seed that runs, so it holds no slot.
  const bool holds_slots = !entry.is_monitor() && !part.report().delivering();
  *holder.mutable_resources() = holds_slots ? need : pb::Resources();
  if (holds_slots) *holder.mutable_gpus() = part.gpus();
  fleet_.Edit(now_ms_, part.worker()).Hold(std::move(holder));
}

void Attempts::NotePart(int id, const pb::Part& part) {
  pb::Attempt& attempt = *run_.EditTask(id).mutable_attempts()->rbegin();
  KeepNotes(part.report().attempt(), &attempt);
  if (run_.roster()[id].is_monitor()) return;
  NoteWorker(fleet_.At(part.worker()).machine(), part.gpus(), run_.NeedOf(id), &attempt);
}

void Attempts::SendStart(int id, int node_rank) {
  const pb::RunSpec& spec = run_.spec();
  const RosterEntry& entry = run_.roster()[id];
  const pb::Variant& variant = spec.variants(entry.variant);
  pb::TaskRow& task = run_.EditTask(id);
  pb::Part& part = *task.mutable_parts(node_rank);
  part.set_launched(true);
  if (fleet_.At(part.worker()).instance() != part.instance()) return;

  pb::Launch& launch = *outbox_.emplace_back(Message{part.worker()}).body.mutable_start();
  *launch.mutable_key() = run_.KeyOf(id, node_rank);
  launch.set_number(CountAttempts(task));
  launch.set_variant(variant.name());
  launch.set_folder(variant.folder());
  launch.set_group(variant.group());
  launch.set_run_dir(spec.dir());
  launch.set_working_dir(spec.working_dir());
  launch.set_guest(fleet_.At(part.worker()).machine().guest());
  for (const std::string& variable : run_.environment()) {
    if (!launch.guest() || Travels(variable.substr(0, variable.find('=')), variant.train())) {
      launch.add_environment(variable);
    }
  }
  if (part.workspace()) *launch.mutable_shipping() = spec.shipping();
  // The variant's resources may have been changed since the seed was placed.
  const pb::Holder& holder = fleet_.At(part.worker()).holders().at({spec.id(), id});
  *launch.mutable_resources() = entry.is_monitor() ? run_.NeedOf(id) : holder.resources();
  *launch.mutable_gpus() = part.gpus();
  *launch.mutable_stop() = spec.stop();
  launch.set_nodes(task.parts_size());
  launch.set_lease_interval_ms(leases_.interval_ms());
  if (const Worker* first = fleet_.Find(task.parts(0).worker())) {
    launch.set_master_addr(first->machine().address());
  }
  if (node_rank > 0) launch.set_master_port(task.parts(0).report().attempt().port());
  if (entry.is_monitor()) {
    // The time limits are for seeds, not for monitors.
    launch.set_kind(pb::KIND_MONITOR);
    *launch.mutable_command() = variant.monitor();
    launch.mutable_stop()->clear_timeout_ms();
    launch.mutable_stop()->clear_stall_timeout_ms();
  } else {
    launch.set_seed(entry.seed);
    launch.set_index(entry.index);
    launch.set_setup(spec.setup());
    launch.set_activate(spec.activate());
    if (IsPacked(launch.resources())) *launch.mutable_outline() = OutlineOf(spec);
    if (spec.has_confinement()) *launch.mutable_confinement() = spec.confinement();
    if (spec.has_snapshot()) *launch.mutable_snapshot() = spec.snapshot();
    launch.set_records_software(!spec.throwaway());
    *launch.mutable_command() = variant.train();
    if (const pb::SourceRun* source = EachSource(spec)) *launch.mutable_source_run() = *source;
    if (const auto* seed = SourceSeedOf(variant, entry.seed)) *launch.mutable_source_seed() = *seed;
  }
}

void Attempts::SendStop(int id, int node_rank) {
  const pb::TaskRow& task = run_.Task(id);
  const pb::Part& part = task.parts(node_rank);
  const pb::AttemptKey key = run_.KeyOf(id, node_rank);
  StopByLease(key);
  if (fleet_.At(part.worker()).instance() != part.instance()) return;
  pb::Stop& stop = *outbox_.emplace_back(Message{part.worker()}).body.mutable_stop();
  stop = task.stop();
  *stop.mutable_key() = key;
}

void Attempts::WatchLease(const pb::AttemptKey& key) {
  TaskFiles files = TaskPlace(run_.spec(), run_.roster()[key.task()]).Files();
  files.stdout_path = PathForNode(key.node_rank(), files.stdout_path);
  files.stderr_path = PathForNode(key.node_rank(), files.stderr_path);
  if (run_.Task(key.task()).parts_size() > 1) files.dir.clear();
  leases_.Add({.key = key, .run_dir = run_.spec().dir(), .files = std::move(files)});
  StopByLease(key);
}

void Attempts::UnwatchLease(const pb::AttemptKey& key) {
  leases_.Remove(key);
  SetDoubt(key, {});
}

// Nothing is gained by giving up a trainer that may be alive, while its seed could only wait.
bool Attempts::IsSpared(const pb::AttemptKey& key) const {
  const pb::Part* part = FindLive(key);
  return part != nullptr && part->workspace() && run_.Task(key.task()).parts_size() == 1 &&
         !Placer(fleet_).HasRoomFor(run_, run_.NeedOf(key.task()));
}

void Attempts::OnLeaseFinding(const LeaseWatch::Finding& finding) {
  if (!finding.ended) {
    pb::LeaseDoubt doubt = finding.doubt;
    doubt.set_silent(Live(finding.key).workspace() && doubt.ByteSizeLong() == 0);
    return SetDoubt(finding.key, doubt);
  }
  std::string reason = absl::StrCat("worker ", Live(finding.key).worker(), " is gone");
  if (!finding.doubt.unseen().empty()) reason += ", and the run directory cannot be seen";
  Report report = finding.exit_record.value_or(EndedReport(finding.key, pb::OUTCOME_LOST, reason));
  *report.mutable_key() = finding.key;
  OnReport(report);
}

void Attempts::SetDoubt(const pb::AttemptKey& key, const pb::LeaseDoubt& doubt) {
  if (Live(key).doubt().SerializeAsString() == doubt.SerializeAsString()) return;
  *run_.EditTask(key.task()).mutable_parts(key.node_rank())->mutable_doubt() = doubt;
}

// A part whose worker cannot be heard can be ended only by revoking its lease, which kills it. So
// a graceful stop first waits for the worker timeout, in case the worker comes back.
void Attempts::StopByLease(const pb::AttemptKey& key) {
  const pb::TaskRow& task = run_.Task(key.task());
  const RosterEntry& entry = run_.roster()[key.task()];
  if (task.has_stop() || (entry.is_monitor() && run_.IsOver(entry.variant))) {
    leases_.RevokeInTime(key, /*from_now=*/!entry.is_monitor());
  }
  if (task.stop().mode() == pb::Stop::MODE_KILL) leases_.Revoke(key, LeaseWatch::Grounds::kOrder);
}

const pb::Part* Attempts::FindLive(const pb::AttemptKey& key) const {
  return FindLivePart(run_.spec(), run_.FindTask(key.task()), key);
}

const pb::Part& Attempts::Live(const pb::AttemptKey& key) const {
  const pb::Part* part = FindLive(key);
  CHECK(part != nullptr, KeyName(key), " is not live");
  return *part;
}

void Attempts::Repeat(const pb::AttemptKey& key) {
  const pb::Part& part = Live(key);
  if (run_.Task(key.task()).has_stop()) {
    SendStop(key.task(), key.node_rank());
  } else if (part.launched() && !part.has_report()) {
    SendStart(key.task(), key.node_rank());
  }
}

void Attempts::OnReport(const Report& report) {
  const int id = report.key().task();
  const int rank = report.key().node_rank();
  pb::TaskRow& task = run_.EditTask(id);
  pb::Part& part = *task.mutable_parts(rank);
  // A restarted worker lists an attempt as accepted until it has heard from the keeper.
  if (report.phase() < part.report().phase()) return;
  if (part.report().phase() == Report::PHASE_ACCEPTED) JudgeWorker(id, part, report);
  if (IsFinal(report)) {
    EndPart(id, rank, report);
  } else {
    const bool frees_slots = report.delivering() && !part.report().delivering();
    *part.mutable_report() = report;
    if (frees_slots) Hold(id, part, {});
    if (rank == 0) Describe(report, &task);
  }
  if (task.has_cause()) {
    StopParts(id, pb::Stop::MODE_GRACEFUL, "its part on another worker ended");
  } else if (rank == 0 && report.phase() != Report::PHASE_ACCEPTED) {
    for (int other = 1; other < task.parts_size(); ++other) {
      const pb::Part& waiting = task.parts(other);
      if (!waiting.launched() && !IsFinal(waiting.report())) SendStart(id, other);
    }
  }
  ConcludeIfEnded(id);
}

// Judges the worker by the first report of whether a part started. A run avoids the workers where
// its seeds failed to start, and blames them once a seed starts elsewhere.
void Attempts::JudgeWorker(int id, const pb::Part& part, const Report& report) {
  Worker& worker = fleet_.Edit(now_ms_, part.worker());
  if (WasRefused(report)) return worker.NoteRefusal(now_ms_, report.attempt().reason());
  const bool ran = report.phase() == Report::PHASE_RUNNING || report.attempt().pid() != 0;
  if (ran) worker.ForgetRefusals();
  if (run_.roster()[id].is_monitor() || !(ran || report.failed_to_start())) return;
  worker.NoteStart(!report.failed_to_start());
  auto& avoided = *run_.EditRow().mutable_avoided_workers();
  avoided.erase(worker.name());
  for (const auto& [name, reason] : avoided) {
    if (fleet_.Find(name) == nullptr) continue;
    if (!report.failed_to_start()) {
      fleet_.Edit(now_ms_, name).Blame(now_ms_, reason);
    } else if (worker.has_started_any() && reason == report.attempt().reason()) {
      // A worker that has run other seeds failed in the same way, so the command is at fault.
      fleet_.Edit(now_ms_, name).Pardon();
    }
  }
  if (report.failed_to_start()) avoided[worker.name()] = report.attempt().reason();
}

void Attempts::EndPart(int id, int node_rank, Report report) {
  pb::TaskRow& task = run_.EditTask(id);
  pb::Part& part = *task.mutable_parts(node_rank);
  FillFromEarlier(part.report(), &report);
  *part.mutable_report() = report;
  part.clear_doubt();
  NotePart(id, part);
  fleet_.Edit(now_ms_, part.worker()).Release(run_.spec().id(), id);
  leases_.Remove(report.key());
  if (DecidesAttempt(report.attempt().outcome(), CauseOf(task))) {
    *task.mutable_cause() = report;
  }
}

void Attempts::StopParts(int id, pb::Stop::Mode mode, const std::string& reason) {
  const pb::TaskRow& task = run_.Task(id);
  if (task.has_stop() && !IsMoreUrgent(mode, task.stop().mode())) return;
  pb::Stop& stop = *run_.EditTask(id).mutable_stop();
  stop.set_mode(mode);
  stop.set_reason(reason);
  for (int rank = 0; rank < task.parts_size(); ++rank) {
    if (IsFinal(task.parts(rank).report())) continue;
    if (task.parts(rank).launched()) {
      SendStop(id, rank);
    } else {
      EndPart(id, rank, EndedReport(run_.KeyOf(id, rank), pb::OUTCOME_CANCELLED, reason));
    }
  }
}

void Attempts::FinishMonitor(int id) {
  if (run_.Task(id).parts(0).report().phase() == Report::PHASE_RUNNING) {
    StopParts(id, pb::Stop::MODE_FINISH, "its seeds have ended");
  } else {
    StopByLease(run_.KeyOf(id, 0));
  }
}

void Attempts::ConcludeIfEnded(int id) {
  const auto& parts = run_.Task(id).parts();
  if (!std::all_of(parts.begin(), parts.end(), [](auto& part) { return IsFinal(part.report()); })) {
    return;
  }
  pb::TaskRow& task = run_.EditTask(id);
  Report decisive = task.has_cause() ? task.cause() : parts[0].report();
  if (WasRefused(decisive)) decisive.mutable_attempt()->set_outcome(pb::OUTCOME_LOST);
  if (decisive.attempt().ended_at_ms() == 0) decisive.mutable_attempt()->set_ended_at_ms(now_ms_);
  Describe(decisive, &task);
  // If rank 0 was refused, no part ran, and the attempt is taken back.
  if (WasRefused(parts[0].report())) task.mutable_attempts()->RemoveLast();
  const pb::State state = NextState(id, decisive);
  task.clear_parts();
  task.clear_stop();
  task.clear_cause();
  task.clear_interrupted();
  run_.SetState(id, state);
  // Nobody asked for this restart, so the trainer must not find what it wrote in its first minutes.
  if (state == pb::STATE_PENDING && WasEvicted(decisive.attempt()) && StartedFromNothing(task)) {
    Redo(id);
  }

  const RosterEntry& entry = run_.roster()[id];
  if (entry.is_monitor() || !HasEnded(state) || state == pb::STATE_SUCCEEDED) return;
  const std::string what =
      absl::StrCat(TaskPlace(run_.spec(), entry).Label(), " (seed ", entry.seed,
                   state == pb::STATE_FAILED ? ") failed" : ") was cancelled");
  const bool first_failure = state == pb::STATE_FAILED && run_.row().counts().failed() == 1;
  if (run_.row().reason().empty() || (first_failure && !run_.row().stopped())) {
    run_.EditRow().set_reason(absl::StrCat(what, ": ", decisive.attempt().reason()));
  }
  if (state == pb::STATE_FAILED && !run_.spec().failure().keep_going() &&
      !WasRunaway(decisive.attempt())) {
    CancelRun(/*force=*/false, what);
  }
}

pb::State Attempts::NextState(int id, const Report& decisive) {
  pb::TaskRow& task = run_.EditTask(id);
  const pb::FailurePolicy& policy = run_.spec().failure();
  const bool is_monitor = run_.roster()[id].is_monitor();
  const bool wanted = !task.cancelled() && (is_monitor || !run_.row().stopped());
  const pb::Outcome outcome = decisive.attempt().outcome();
  if (wanted && task.interrupted() && (is_monitor || outcome != pb::OUTCOME_SUCCEEDED)) {
    return pb::STATE_PENDING;
  }
  if (!wanted || outcome == pb::OUTCOME_SUCCEEDED || outcome == pb::OUTCOME_CANCELLED) {
    return StateAfterLast(outcome);
  }
  if (outcome == pb::OUTCOME_LOST) {
    if (is_monitor || WasRefused(decisive) || decisive.made_progress()) return pb::STATE_PENDING;
    if (WasEvicted(decisive.attempt())) return pb::STATE_PENDING;
    task.set_losses(task.losses() + 1);
    return task.losses() <= policy.max_lost() ? pb::STATE_PENDING : pb::STATE_FAILED;
  }
  if (WasCrowdedOut(*task.attempts().rbegin())) return pb::STATE_PENDING;
  if (!is_monitor && decisive.failed_to_start() &&
      Placer(fleet_).HasAlternative(run_, run_.NeedOf(id))) {
    return pb::STATE_PENDING;
  }
  task.set_failures(task.failures() + 1);
  const int retries = is_monitor ? policy.monitor_max_retries() : policy.max_retries();
  return task.failures() <= retries ? pb::STATE_PENDING : pb::STATE_FAILED;
}

void Attempts::CancelTask(int id, bool force, const std::string& reason) {
  const pb::State state = run_.StateOf(id);
  if (HasEnded(state)) return;
  run_.EditTask(id).set_cancelled(true);
  if (state == pb::STATE_PENDING) return run_.SetState(id, pb::STATE_CANCELLED);
  StopParts(id, force ? pb::Stop::MODE_KILL : pb::Stop::MODE_GRACEFUL, reason);
  ConcludeIfEnded(id);
}

void Attempts::CancelRun(bool force, const std::string& reason, bool lacks_scores) {
  if (run_.row().stopped() && !force) return;
  run_.Stop(reason, lacks_scores);
  // Unless forced, monitors go on to their last pass.
  if (force) {
    for (const int id : run_.roster().monitors()) CancelTask(id, force, reason);
  }
  for (const int id : std::set(run_.running())) {
    if (!run_.roster()[id].is_monitor()) CancelTask(id, force, reason);
  }
}

void Attempts::Interrupt(int id, const std::string& reason) {
  // A seed that is being stopped already ends as it would have.
  if (run_.Task(id).has_stop() && !run_.roster()[id].is_monitor()) return;
  run_.EditTask(id).set_interrupted(true);
  StopParts(id, pb::Stop::MODE_GRACEFUL, reason);
  ConcludeIfEnded(id);
}

void Attempts::Redo(int id) {
  const int variant = run_.roster()[id].variant;
  run_.Reopen(id);
  run_.ReopenMonitor(variant);
  pb::TaskRow& task = run_.EditTask(id);
  if (task.attempts().empty()) return;
  task.mutable_attempts()->rbegin()->set_superseded(true);
  (*run_.EditRow().mutable_uncleared())[id] = CountAttempts(task);
  // The monitor has the old values in memory.
  const std::optional<int> monitor = run_.roster().MonitorOf(variant);
  if (monitor && run_.StateOf(*monitor) == pb::STATE_RUNNING) {
    Interrupt(*monitor, "one of its seeds was redone");
  }
}

}  // namespace seedbed::core
