// The scheduler's events about runs, and what it does after each batch of events.
#include "coordinator/core/scheduler.h"

#include <algorithm>
#include <set>

#include "common/base/check.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/packing.h"

namespace seedbed::core {
namespace {

// Ok if `event`, whose id and generation are known, repeats the submission that made them so.
absl::Status CheckIsRepeat(const Submitted& event, const std::string& dir,
                           const std::string& nonce) {
  const pb::RunSpec& spec = event.plan->spec;
  if (spec.dir() != dir) {
    return Invalid(spec.dir(), " is a copy of run ", spec.id(), ", which this cluster has as ", dir,
                   "; use that directory, or resume this one with --local");
  }
  if (event.nonce == nonce) return absl::OkStatus();
  return Invalid("run ", spec.id(), " has been resumed since the record in ", dir,
                 " was written; see 'seedbed status ", spec.id(), "', or resume it with --local");
}

}  // namespace

Scheduler::Scheduler(int64_t now_ms, const SchedulerOptions& options, Changes saved)
    : options_(options),
      now_ms_(now_ms),
      fleet_(options.worker_timeout_ms),
      leases_(options.worker_timeout_ms) {
  Worker::Holders held;
  for (pb::WorkerRow& row : saved.workers) {
    for (const pb::Holder& it : row.worker().holders()) held[{it.run_id(), it.task()}] = it;
    fleet_.Restore(now_ms, std::move(row));
  }
  for (RunChange& state : saved.runs) {
    if (state.row.finalized()) {
      AddPast(state.plan->spec, state.row);
    } else {
      state.is_new = false;
      AddRun(std::move(state), held);
    }
  }
}

void Scheduler::AddRun(RunChange state, const Worker::Holders& held) {
  Run& run = runs_.emplace_back(std::move(state));
  runs_by_id_[run.spec().id()] = std::prev(runs_.end());
  for (const int id : run.running()) {
    const auto holder = held.find({run.spec().id(), id});
    AttemptsOf(run).Restore(id, holder == held.end() ? run.NeedOf(id) : holder->second.resources());
  }
}

void Scheduler::AddPast(const pb::RunSpec& spec, const pb::RunRow& row) {
  past_[spec.id()] = {spec.generation(), spec.dir(), row.nonce(), row.ended_at_ms()};
  past_by_age_.emplace(row.ended_at_ms(), spec.id());
}

Run& Scheduler::RunAt(const std::string& id) {
  Run* run = FindRun(id);
  CHECK(run != nullptr, "run ", id, " is not live");
  return *run;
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
    if (live->spec().generation() == spec.generation()) {
      return CheckIsRepeat(event, live->spec().dir(), live->row().nonce());
    }
    return absl::FailedPreconditionError(
        absl::StrCat("run ", spec.id(), " is still going; attach to it, or cancel it first"));
  }
  for (const Run& other : runs_) {
    if (other.spec().dir() != spec.dir()) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "run ", other.spec().id(), " is still writing to ", spec.dir(), "; cancel it first"));
  }
  if (const auto past = past_.find(spec.id()); past != past_.end()) {
    if (past->second.generation == spec.generation()) {
      return CheckIsRepeat(event, past->second.dir, past->second.nonce);
    }
    if (past->second.generation > spec.generation()) {
      return Invalid(spec.dir(), " is an old copy of run ", spec.id(), ", which was resumed since");
    }
    past_by_age_.erase({past->second.ended_at_ms, spec.id()});
    past_.erase(past);
  }
  RunChange state{.plan = event.plan, .is_new = true, .environment = std::move(event.environment)};
  state.row.mutable_verdicts()->Add(event.standings.begin(), event.standings.end());
  state.row.set_submitted_at_ms(now_ms_);
  state.row.set_nonce(event.nonce);
  for (const pb::Task& task : event.previous) {
    if (!roster.contains(task.id())) continue;
    state.tasks.push_back(KeptOnResume(task, roster[task.id()]));
    if (AwaitsRedo(task)) (*state.row.mutable_uncleared())[task.id()] = task.attempts_size();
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
    AttemptsOf(*run).CancelRun(request.force(), reason, event.lacks_scores);
  } else if (run->roster().contains(request.task())) {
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

absl::Status Scheduler::On(const SourceSeen& event) {
  Run* run = FindRun(event.run_id);
  if (run == nullptr || run->spec().generation() != event.generation ||
      run->spec().revision() != event.revision || run->row().stopped()) {
    return absl::OkStatus();
  }
  if (event.news.ok()) {
    pb::RunSpec spec = run->spec();
    ApplySourceNews(*event.news, &spec);
    run->Replan(std::move(spec));
  } else {
    AttemptsOf(*run).CancelRun(/*force=*/false, Printable(event.news.status().message()));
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

absl::Status Scheduler::On(const RecordTroubled& event) {
  Run* run = FindRun(event.run_id);
  if (run != nullptr && run->spec().generation() == event.generation &&
      run->row().record_trouble() != event.trouble) {
    run->EditRow().set_record_trouble(event.trouble);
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
  for (const LeaseWatch::Finding& finding : leases_.FindUnanswered(now_ms)) {
    // An earlier finding may have ended this part along with its own.
    if (leases_.Has(finding.key)) AttemptsOf(RunAt(finding.key.run_id())).OnLeaseFinding(finding);
  }
  fleet_.Refresh(now_ms);
  Placer placer(fleet_);
  PlaceSeeds(placer);
  if (!more_to_place_) TellWantedGpus(placer.wanted_gpus(), &wanted_gpus_, &effects_.messages);
  for (Run& run : runs_) {
    if (!HasEnded(run.row().state())) run.monitors().Update(now_ms, run, placer, AttemptsOf(run));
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
    AddPast(run->spec(), run->row());
    runs_by_id_.erase(run->spec().id());
    run = runs_.erase(run);
  }
  DropOldRuns();
  std::erase_if(effects_.messages,
                [&](const Message& message) { return !fleet_.At(message.worker).connected(); });
  fleet_.TakeChanges(&effects_.changes);
  effects_.lease_checks = leases_.TakeChecks(now_ms);
  return std::exchange(effects_, {});
}

int64_t Scheduler::next_wake_ms() const {
  if (more_to_place_) return now_ms_;
  const int64_t drop_ms =
      past_by_age_.empty() ? kNever : past_by_age_.begin()->first + options_.keep_runs_ms;
  int64_t wake_ms = std::min({fleet_.next_wake_ms(), leases_.next_wake_ms(), drop_ms});
  for (const Run& run : runs_) wake_ms = std::min(wake_ms, run.monitors().next_wake_ms());
  return wake_ms;
}

// A run that starts a seed goes behind the others of its priority, and one that cannot keeps its
// place.
void Scheduler::PlaceSeeds(Placer& placer) {
  // Bounds a step, and so how long a cancel may wait behind one.
  constexpr int kMostTurns = 500;
  const auto outranks = [](const Run& a, const Run& b) {
    return a.spec().priority() > b.spec().priority();
  };
  if (!std::ranges::is_sorted(runs_, outranks)) runs_.sort(outranks);
  int turns = 0;
  for (auto run = runs_.begin(); run != runs_.end() && turns < kMostTurns;) {
    SettleIfAble(*run);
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
    auto back = runs_.end();
    while (outranks(*run, *std::prev(back))) --back;
    if (std::next(run) != back) runs_.splice(back, runs_, run++);
    ++turns;
  }
  more_to_place_ = turns == kMostTurns;
}

void Scheduler::SettleIfAble(Run& run) {
  if (!run.unsettled() || run.row().stopped()) return;
  for (const auto& [name, worker] : fleet_.workers()) {
    if (worker.ready() && TakesSeedsOf(worker.machine(), run.spec())) {
      return run.Settle(worker.machine());
    }
  }
}

void Scheduler::UnpinIfStranded(Run& run) {
  const pb::RunRow& row = run.row();
  if (row.pinned_worker().empty() || row.counts().running() > 0) return;
  const Worker* worker = fleet_.Find(row.pinned_worker());
  const auto outgrows = [&](const SeedQueue* queue) { return !worker->idle().Fits(queue->need); };
  if (worker == nullptr || row.avoided_workers().contains(worker->name()) ||
      !worker->refusal().empty() || std::ranges::any_of(run.Queues(), outgrows) ||
      !TakesSeedsOf(worker->machine(), run.spec()) ||
      !(worker->ready() || worker->state() == pb::WORKER_STATE_DISCONNECTED)) {
    run.EditRow().clear_pinned_worker();
  }
}

void Scheduler::ExplainWaits(const Placer& placer, Run& run) {
  std::vector<pb::Wait> waits;
  for (const SeedQueue* queue : run.Queues()) waits.push_back(placer.Explain(run, *queue));
  const auto same = [](const pb::Wait& a, const pb::Wait& b) {
    return a.SerializeAsString() == b.SerializeAsString();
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

void Scheduler::CheckInvariants() const {
  CHECK(runs_by_id_.size() == runs_.size() && past_by_age_.size() == past_.size());
  size_t live_parts = 0;
  size_t watched = 0;
  for (const Run& run : runs_) {
    run.CheckInvariants();
    for (const int id : run.running()) {
      for (int rank = 0; rank < run.Task(id).parts_size(); ++rank) {
        const pb::Part& part = run.Task(id).parts(rank);
        if (IsFinal(part.report())) continue;
        const Worker& worker = fleet_.At(part.worker());
        const bool has_lease = leases_.Has(run.KeyOf(id, rank));
        CHECK(worker.holders().contains({run.spec().id(), id}), "task ", id, " holds no slots");
        CHECK(worker.connected() || has_lease || leases_.interval_ms() == 0, "task ", id,
              " is unwatched");
        ++live_parts;
        watched += has_lease;
      }
    }
  }
  size_t holders = 0;
  for (const auto& [name, worker] : fleet_.workers()) {
    holders += worker.holders().size();
    std::map<std::string, int64_t> shares;
    // A run's packed seeds hold their card together.
    std::set<std::pair<std::string, std::string>> packed;
    for (const auto& [key, holder] : worker.holders()) {
      const pb::Resources& held = holder.resources();
      for (const std::string& gpu : holder.gpus()) {
        const bool counted = IsPacked(held) && !packed.emplace(gpu, held.packing_group()).second;
        if (!counted) shares[gpu] += GpuShare(held);
      }
    }
    for (const auto& [gpu, share] : shares) CHECK(share <= kWholeGpu, name, " overbooks GPU ", gpu);
  }
  CHECK(holders == live_parts && watched == leases_.size(), "a part that ended was not released");
}

}  // namespace seedbed::core
