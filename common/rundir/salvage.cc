#include "common/rundir/salvage.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/run/resources.h"
#include "common/run/warnings.h"
#include "common/rundir/layout.h"
#include "common/rundir/superseded.h"

namespace seedbed {
namespace {

// The attempt of which those parts have ended, out of `nodes`; absent if they do not decide it.
std::optional<pb::Attempt> Decide(std::vector<pb::AttemptReport> parts, int nodes) {
  std::ranges::sort(parts, {}, [](const pb::AttemptReport& it) { return it.key().node_rank(); });
  std::optional<pb::Attempt> decided;
  if (std::ssize(parts) >= nodes) decided = parts[0].attempt();
  std::vector<std::string> workers;
  workers.reserve(parts.size());
  for (const pb::AttemptReport& part : parts) workers.push_back(part.attempt().worker());
  // As the scheduler would have heard them. A part is cancelled after its peer has failed, whatever
  // the clocks of their machines say.
  std::ranges::stable_sort(parts, {}, [](const pb::AttemptReport& it) {
    return std::pair(it.attempt().outcome() == pb::OUTCOME_CANCELLED, it.attempt().ended_at_ms());
  });
  pb::Outcome cause = pb::OUTCOME_UNSPECIFIED;
  for (const pb::AttemptReport& part : parts) {
    if (!DecidesAttempt(part.attempt().outcome(), cause)) continue;
    cause = part.attempt().outcome();
    decided = part.attempt();
  }
  for (const pb::AttemptReport& part : parts) {
    if (decided) KeepNotes(part.attempt(), &*decided);
  }
  if (decided && nodes > 1 && std::ssize(parts) == nodes) {
    *decided->mutable_workers() = {workers.begin(), workers.end()};
  }
  return decided;
}

// Makes `attempt` the task's latest, unless the record knows a later one.
void Enter(pb::Attempt attempt, pb::Task* task) {
  if (attempt.number() > task->attempts_size()) task->add_attempts();
  if (attempt.number() < task->attempts_size() || task->attempts().empty()) return;
  pb::Attempt& latest = *task->mutable_attempts()->rbegin();
  if (attempt.workers().empty()) *attempt.mutable_workers() = latest.workers();
  KeepNotes(latest, &attempt);
  if (latest.superseded()) attempt.set_superseded(true);
  latest = std::move(attempt);
}

// For a record that has missed a redo, as one that is rebuilt from exit records has.
void Supersede(int attempts, const std::string& run_dir, pb::Task* task) {
  if (task->attempts_size() <= attempts) task->set_state(pb::STATE_PENDING);
  while (task->attempts_size() < attempts) {
    const int number = task->attempts_size() + 1;
    task->add_attempts()->set_number(number);
  }
  for (int at = 0; at < attempts; ++at) task->mutable_attempts(at)->set_superseded(true);
  task->set_superseded_dir(SupersededDir(run_dir, task->id(), attempts));
}

}  // namespace

pb::Run SalvagedRecord(SavedRun run, std::vector<pb::AttemptReport> exit_records,
                       const std::map<int, int>& moved_aside) {
  // By task, then by generation and placement.
  std::map<int, std::map<std::pair<int, int>, std::vector<pb::AttemptReport>>> ended;
  for (pb::AttemptReport& part : exit_records) {
    const pb::AttemptKey& key = part.key();
    ended[key.task()][{key.generation(), key.placement()}].push_back(std::move(part));
  }
  pb::Run& record = run.record;
  record.clear_counts();
  record.clear_paused();
  for (pb::Task& task : *record.mutable_tasks()) {
    const bool is_seed = task.kind() == pb::KIND_TRAIN;
    if (const auto moved = moved_aside.find(task.id()); is_seed && moved != moved_aside.end()) {
      Supersede(moved->second, record.dir(), &task);
    }
    if (const auto placements = ended.extract(task.id()); placements && !HasEnded(task.state())) {
      for (auto& [placement, parts] : placements.mapped()) {
        auto attempt = Decide(std::move(parts), is_seed ? NodesOf(run.spec.placement()) : 1);
        if (attempt) Enter(*std::move(attempt), &task);
      }
    }
    for (pb::Attempt& attempt : *task.mutable_attempts()) {
      record.set_ended_at_ms(
          std::max({record.ended_at_ms(), attempt.started_at_ms(), attempt.ended_at_ms()}));
      if (attempt.outcome() != pb::OUTCOME_UNSPECIFIED) continue;
      attempt.set_outcome(pb::OUTCOME_LOST);
      attempt.set_reason("its end was never recorded");
    }
    if (const pb::Attempt* last = LatestAttempt(task); !HasEnded(task.state())) {
      const bool stands = last != nullptr && !last->superseded();
      task.set_state(StateAfterLast(stands ? last->outcome() : pb::OUTCOME_CANCELLED));
    }
    if (is_seed) AddToCount(task.state(), 1, record.mutable_counts());
  }
  record.set_state(FinalRunState(run.spec, record.counts(), /*concluded=*/false));
  if (record.state() != pb::STATE_SUCCEEDED && record.reason().empty()) {
    record.set_reason("the process that was running it died");
    if (run.spec.has_ssh()) {
      *record.mutable_reason() += "; its seeds may run on, and 'seedbed resume' takes them back";
    }
  }
  RunWarnings warnings;
  for (int at = 0; at < record.tasks_size(); ++at) warnings.Add(at, record.tasks(at).attempts());
  *record.mutable_warnings() =
      warnings.Describe(run.spec.warnings(), [&](int at) { return TaskLabel(record.tasks(at)); });
  return std::move(record);
}

}  // namespace seedbed
