// The scheduler's events about runs, and what it does after each batch of events.
#include "coordinator/core/scheduler.h"

#include <algorithm>

#include "common/base/status.h"

namespace seedbed::core {

Scheduler::Scheduler(int64_t now_ms, const SchedulerOptions& options, Changes saved)
    : options_(options),
      now_ms_(now_ms),
      fleet_(options.worker_timeout_ms),
      leases_(options.worker_timeout_ms) {
  for (pb::WorkerRow& row : saved.workers) fleet_.Restore(now_ms, std::move(row));
  for (RunChange& state : saved.runs) {
    const pb::RunSpec& spec = state.plan->spec;
    if (state.row.finalized()) {
      past_[spec.id()] = {spec.generation(), state.row.ended_at_ms()};
      past_by_age_.emplace(state.row.ended_at_ms(), spec.id());
    } else {
      state.is_new = false;
      AddRun(std::move(state));
    }
  }
}

void Scheduler::AddRun(RunChange state) {
  Run& run = runs_.emplace_back(std::move(state));
  runs_by_id_[run.spec().id()] = std::prev(runs_.end());
  for (const int id : run.running()) AttemptsOf(run).Restore(id);
}

Run* Scheduler::FindRun(const std::string& id) {
  const auto it = runs_by_id_.find(id);
  return it == runs_by_id_.end() ? nullptr : &*it->second;
}

absl::Status Scheduler::Apply(int64_t now_ms, Event event) {
  now_ms_ = now_ms;
  absl::Status status = std::visit([&](auto& what) { return On(std::move(what)); }, event);
  fleet_.Refresh(now_ms);
  return status;
}

absl::Status Scheduler::On(Submitted event) {
  const pb::RunSpec& spec = event.plan->spec;
  const Roster& roster = event.plan->roster;
  if (const Run* live = FindRun(spec.id())) {
    if (live->spec().generation() == spec.generation()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("run ", spec.id(), " is still going; attach to it, or cancel it first"));
  }
  for (const Run& other : runs_) {
    if (other.spec().dir() != spec.dir()) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "run ", other.spec().id(), " is still writing to ", spec.dir(), "; cancel it first"));
  }
  if (const auto past = past_.find(spec.id()); past != past_.end()) {
    if (past->second.generation == spec.generation()) return absl::OkStatus();
    if (past->second.generation > spec.generation()) {
      return Invalid(spec.dir(), " is an old copy of run ", spec.id(), ", which was resumed since");
    }
    past_by_age_.erase({past->second.ended_at_ms, spec.id()});
    past_.erase(past);
  }
  RunChange state{.plan = event.plan, .is_new = true, .environment = std::move(event.environment)};
  state.row.set_submitted_at_ms(now_ms_);
  for (pb::Task& task : event.previous) {
    if (task.id() < 0 || task.id() >= roster.size()) continue;
    pb::TaskRow& row = state.tasks.emplace_back();
    row.set_id(task.id());
    row.mutable_attempts()->Swap(task.mutable_attempts());
    if (task.state() == pb::STATE_SUCCEEDED && !roster[task.id()].is_monitor()) {
      row.set_state(pb::STATE_SUCCEEDED);
    }
  }
  AddRun(std::move(state));
  return absl::OkStatus();
}

absl::Status Scheduler::On(const CancelRequested& event) {
  const pb::CancelRequest& request = event.request;
  Run* run = FindRun(request.run());
  if (run == nullptr || HasEnded(run->row().state())) return absl::OkStatus();
  const std::string reason = request.reason().empty() ? "cancelled on request" : request.reason();
  if (!request.has_task()) {
    AttemptsOf(*run).CancelRun(request.force(), reason);
  } else if (request.task() >= 0 && request.task() < run->roster().size()) {
    AttemptsOf(*run).CancelTask(request.task(), request.force(), reason);
  } else {
    return Invalid("run ", request.run(), " has no task ", request.task());
  }
  return absl::OkStatus();
}

absl::Status Scheduler::On(const Decided& event) {
  Run* run = FindRun(event.run_id);
  if (run == nullptr || run->spec().generation() != event.generation ||
      run->spec().batches_size() != event.batches || run->row().stopped() ||
      run->row().concluded()) {
    return absl::OkStatus();
  }
  *run->EditRow().mutable_verdicts() = {event.verdicts.begin(), event.verdicts.end()};
  if (event.next) {
    run->AddBatch(*event.next);
  } else {
    run->Conclude();
  }
  return absl::OkStatus();
}

absl::Status Scheduler::On(const Finalized& event) {
  Run* run = FindRun(event.run_id);
  if (run != nullptr && run->spec().generation() == event.generation &&
      HasEnded(run->row().state())) {
    run->EditRow().set_finalized(true);
  }
  return absl::OkStatus();
}

absl::Status Scheduler::On(const AllocationNoted& event) {
  Run* run = FindRun(event.run_id);
  if (run != nullptr && run->row().allocation_note() != event.note) {
    run->EditRow().set_allocation_note(event.note);
  }
  return absl::OkStatus();
}

Effects Scheduler::Flush(int64_t now_ms) {
  now_ms_ = now_ms;
  fleet_.Refresh(now_ms);
  Placer placer(fleet_);
  PlaceSeeds(placer);
  for (Run& run : runs_) {
    if (!HasEnded(run.row().state())) UpdateMonitors(placer, run);
    ExplainWaits(placer, run);
    run.EndIfDone(now_ms);
  }
  for (auto run = runs_.begin(); run != runs_.end();) {
    if (std::optional<RunChange> change = run->TakeChange()) {
      effects_.changes.runs.push_back(*std::move(change));
    }
    if (!run->row().finalized()) {
      ++run;
      continue;
    }
    past_[run->spec().id()] = {run->spec().generation(), run->row().ended_at_ms()};
    past_by_age_.emplace(run->row().ended_at_ms(), run->spec().id());
    runs_by_id_.erase(run->spec().id());
    run = runs_.erase(run);
  }
  DropOldRuns();
  std::erase_if(effects_.messages,
                [&](const Message& message) { return !fleet_.Find(message.worker)->connected(); });
  fleet_.TakeChanges(&effects_.changes);
  effects_.lease_checks = leases_.TakeChecks(now_ms);
  return std::exchange(effects_, {});
}

int64_t Scheduler::next_wake_ms() const {
  if (more_to_place_) return now_ms_;
  const int64_t drop_ms =
      past_by_age_.empty() ? kNever : past_by_age_.begin()->first + options_.keep_runs_ms;
  return std::min({fleet_.next_wake_ms(), leases_.next_wake_ms(), drop_ms});
}

// A run that starts a seed goes to the back of the line, and one that cannot keeps its place.
void Scheduler::PlaceSeeds(Placer& placer) {
  // Bounds a step, and so how long a cancel may wait behind one.
  constexpr int kMostTurns = 500;
  int turns = 0;
  for (auto run = runs_.begin(); run != runs_.end() && turns < kMostTurns;) {
    UnpinIfStranded(*run);
    const std::vector<Placer::Choice> choices = placer.Choose(*run);
    if (choices.empty()) {
      ++run;
      continue;
    }
    if (run->spec().placement().single_node()) {
      run->EditRow().set_pinned_worker(choices[0].destinations[0].worker);
    }
    for (const Placer::Choice& choice : choices)
      AttemptsOf(*run).Begin(choice.seed, choice.destinations);
    if (std::next(run) != runs_.end()) runs_.splice(runs_.end(), runs_, run++);
    ++turns;
  }
  more_to_place_ = turns == kMostTurns;
}

void Scheduler::UnpinIfStranded(Run& run) {
  const pb::RunRow& row = run.row();
  if (row.pinned_worker().empty() || row.counts().running() > 0) return;
  const Worker* worker = fleet_.Find(row.pinned_worker());
  if (worker == nullptr || row.avoided_workers().contains(worker->name()) ||
      !(worker->ready() || worker->state() == pb::WORKER_STATE_DISCONNECTED)) {
    run.EditRow().clear_pinned_worker();
  }
}

void Scheduler::UpdateMonitors(const Placer& placer, Run& run) {
  for (const int variant : std::exchange(run.dirty_variants(), {})) {
    const std::optional<int> id = run.roster().MonitorOf(variant);
    if (!id || !run.HasBegun(variant)) continue;
    if (run.StateOf(*id) == pb::STATE_PENDING) {
      if (const Worker* worker = placer.ChooseForMonitor(run)) {
        AttemptsOf(run).Begin(*id, {Destination{worker->name()}});
      } else {
        run.dirty_variants().insert(variant);  // Tried again, but the run does not wait for it.
      }
    } else if (run.StateOf(*id) == pb::STATE_RUNNING && run.IsOver(variant)) {
      AttemptsOf(run).FinishMonitor(*id);
    }
  }
}

void Scheduler::ExplainWaits(const Placer& placer, Run& run) {
  std::vector<pb::Wait> waits;
  for (const SeedQueue* queue : run.Queues()) {
    const std::string& note = run.row().allocation_note();
    pb::Wait& wait = waits.emplace_back();
    *wait.mutable_resources() = queue->need;
    wait.set_reason(absl::StrCat(placer.Explain(run, *queue), note.empty() ? "" : "; ", note));
    wait.set_seeds(static_cast<int>(queue->seeds.size()));
  }
  const auto same = [](const pb::Wait& a, const pb::Wait& b) {
    return a.reason() == b.reason() && a.seeds() == b.seeds();
  };
  const auto& shown = run.row().waits();
  if (!std::equal(waits.begin(), waits.end(), shown.begin(), shown.end(), same)) {
    *run.EditRow().mutable_waits() = {waits.begin(), waits.end()};
  }
}

void Scheduler::DropOldRuns() {
  while (!past_by_age_.empty() &&
         (past_by_age_.size() > options_.keep_runs ||
          past_by_age_.begin()->first + options_.keep_runs_ms <= now_ms_)) {
    const std::string id = past_by_age_.extract(past_by_age_.begin()).value().second;
    past_.erase(id);
    std::erase_if(effects_.changes.runs,
                  [&](const RunChange& change) { return change.plan->spec.id() == id; });
    effects_.changes.dropped_runs.push_back(id);
  }
}

}  // namespace seedbed::core
