// The scheduler's events about workers: squaring what they say with what it believes.

#include "common/base/status.h"
#include "common/base/version.h"
#include "common/rundir/layout.h"
#include "coordinator/core/scheduler.h"

namespace seedbed::core {

std::vector<std::pair<Run*, pb::AttemptKey>> Scheduler::PartsOn(const Worker& worker) {
  std::vector<std::pair<Run*, pb::AttemptKey>> found;
  for (const auto& [key, holder] : worker.holders()) {
    const auto& [run_id, id] = key;
    Run* run = &RunAt(run_id);
    const auto& parts = run->Task(id).parts();
    for (int rank = 0; rank < parts.size(); ++rank) {
      if (parts[rank].worker() == worker.name()) found.emplace_back(run, run->KeyOf(id, rank));
    }
  }
  return found;
}

absl::Status Scheduler::On(const WorkerJoined& event) {
  const pb::Hello& hello = event.hello;
  const std::string& name = hello.machine().name();
  if (hello.protocol() != kWorkerProtocol) {
    return absl::FailedPreconditionError(absl::StrCat(
        "this worker, seedbed ", hello.machine().version(), ", speaks protocol ", hello.protocol(),
        ", and the coordinator ", kWorkerProtocol, "; run the same release of seedbed on both"));
  }
  if (name.empty()) return absl::FailedPreconditionError("a worker needs a name; give it --name");
  if (const Worker* known = fleet_.Find(name);
      known != nullptr && known->instance() != hello.instance()) {
    if (known->connected()) {
      return absl::AlreadyExistsError(absl::StrCat("a worker named '", name, "' is connected from ",
                                                   known->machine().host(),
                                                   "; give this one another --name"));
    }
    // It could otherwise speak for that one's tasks.
    if (hello.machine().guest() && !known->machine().guest() && !known->holders().empty()) {
      return absl::AlreadyExistsError(absl::StrCat(
          "a worker named '", name, "' still has tasks; give this one another --name"));
    }
  }
  Worker& worker = fleet_.Edit(now_ms_, name);
  worker.Join(hello);
  wanted_gpus_.erase(name);
  fleet_.Refresh(now_ms_);
  // Messages queued for the worker's earlier stream are dropped; Repeat sends what is still due.
  std::erase_if(effects_.messages, [&](const Message& message) { return message.worker == name; });

  std::set<std::string> listed;
  for (const pb::AttemptReport& report : hello.attempts()) listed.insert(KeyName(report.key()));
  std::vector<std::pair<Run*, pb::AttemptKey>> heard;
  for (auto& [run, key] : PartsOn(worker)) {
    const pb::Part& part = AttemptsOf(*run).Live(key);
    if (part.instance() == hello.instance() &&
        (listed.contains(KeyName(key)) || !part.has_report())) {
      AttemptsOf(*run).UnwatchLease(key);
      heard.emplace_back(run, key);
    } else {
      // The worker has lost track of the part, but its keeper may be running still.
      AttemptsOf(*run).WatchLease(key);
      // From a workspace, nothing of it can come home any more.
      if (part.workspace()) leases_.Revoke(key, LeaseWatch::Grounds::kProof);
    }
  }
  for (const pb::AttemptReport& report : hello.attempts()) OnReport(name, report);
  for (const auto& [run, key] : heard) {
    if (AttemptsOf(*run).FindLive(key) != nullptr) AttemptsOf(*run).Repeat(key);
  }
  // Last, since it thaws the worker's frozen trainers: those that were given up are killed first.
  effects_.messages.emplace_back(Message{name}).body.mutable_welcome();
  if (guests_dismissed_) Dismiss(worker);
  return absl::OkStatus();
}

absl::Status Scheduler::On(const GuestsDismissed& /*event*/) {
  guests_dismissed_ = true;
  for (const auto& [name, worker] : fleet_.workers()) Dismiss(worker);
  return absl::OkStatus();
}

void Scheduler::Dismiss(const Worker& worker) {
  if (worker.machine().guest())
    effects_.messages.emplace_back(Message{worker.name()}).body.set_dismiss(true);
}

absl::Status Scheduler::On(const WorkerSaid& event) {
  const Worker* worker = fleet_.Find(event.worker);
  if (worker == nullptr || !worker->connected()) return absl::OkStatus();
  const pb::WorkerMessage& message = event.message;
  if (message.has_report()) OnReport(event.worker, message.report());
  if (message.has_machine()) fleet_.Edit(now_ms_, event.worker).SetMachine(message.machine());
  if (message.has_goodbye()) fleet_.Edit(now_ms_, event.worker).Goodbye(message.goodbye().reason());
  return absl::OkStatus();
}

void Scheduler::OnReport(const std::string& worker, const pb::AttemptReport& report) {
  const pb::AttemptKey& key = report.key();
  Run* run = FindRun(key.run_id());
  const pb::Part* part = run == nullptr ? nullptr : AttemptsOf(*run).FindLive(key);
  const bool current = part != nullptr && part->worker() == worker &&
                       (!part->workspace() || part->instance() == fleet_.At(worker).instance());
  if (current) AttemptsOf(*run).OnReport(report);
  if (IsFinal(report)) {
    *effects_.messages.emplace_back(Message{worker}).body.mutable_acknowledge() = key;
  } else if (!current && (run != nullptr || past_.contains(key.run_id()))) {
    // A run that is not known at all is left to finish: the database may have been lost.
    pb::Stop& stop = *effects_.messages.emplace_back(Message{worker}).body.mutable_stop();
    *stop.mutable_key() = key;
    stop.set_mode(pb::Stop::MODE_KILL);
    stop.set_reason("it had been given up as lost");
  }
}

absl::Status Scheduler::On(const WorkerDisconnected& event) {
  const Worker* known = fleet_.Find(event.worker);
  if (known == nullptr || !known->connected()) return absl::OkStatus();
  Worker& worker = fleet_.Edit(now_ms_, event.worker);
  worker.Disconnect(now_ms_);
  for (const auto& [run, key] : PartsOn(worker)) {
    AttemptsOf(*run).WatchLease(key);
    // A Launch that was never answered crossed the worker's Goodbye, so its part will not start.
    if (worker.said_goodbye() && !AttemptsOf(*run).Live(key).has_report()) {
      leases_.Revoke(key, LeaseWatch::Grounds::kGuess);
    }
  }
  return absl::OkStatus();
}

absl::Status Scheduler::On(const LeaseChecked& event) {
  Run* run = FindRun(event.key.run_id());
  const bool spared = run != nullptr && AttemptsOf(*run).IsSpared(event.key);
  if (const std::optional<LeaseWatch::Finding> finding =
          leases_.OnChecked(now_ms_, event, spared)) {
    AttemptsOf(RunAt(event.key.run_id())).OnLeaseFinding(*finding);
  }
  return absl::OkStatus();
}

void Scheduler::GiveUp(const std::string& worker, LeaseWatch::Grounds grounds) {
  fleet_.Edit(now_ms_, worker).Forget();
  for (const auto& [run, key] : PartsOn(fleet_.At(worker))) leases_.Revoke(key, grounds);
}

absl::Status Scheduler::On(const WorkerManaged& event) {
  using Request = pb::ManageWorkerRequest;
  const std::string& name = event.request.name();
  const Worker* worker = fleet_.Find(name);
  if (worker == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("there is no worker '", name, "'; 'seedbed workers' lists them"));
  }
  switch (event.request.action()) {
    case Request::ACTION_DRAIN:
    case Request::ACTION_UNDRAIN:
      fleet_.Edit(now_ms_, name).SetDrained(event.request.action() == Request::ACTION_DRAIN);
      return absl::OkStatus();
    case Request::ACTION_FORGET:
      if (worker->connected()) return Invalid("worker '", name, "' is connected; stop it first");
      GiveUp(name, LeaseWatch::Grounds::kOrder);
      return absl::OkStatus();
    default:
      return Invalid("the action must be to drain, undrain or forget");
  }
}

absl::Status Scheduler::On(const AllocationEnded& event) {
  for (const auto& [name, worker] : fleet_.workers()) {
    if (worker.connected() || event.allocation.empty()) continue;
    if (worker.machine().allocation() == event.allocation)
      GiveUp(name, LeaseWatch::Grounds::kProof);
  }
  return absl::OkStatus();
}

}  // namespace seedbed::core
