#include "common/rundir/salvage.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

std::optional<pb::AttemptReport> ParseExitRecord(const std::string& path) {
  pb::AttemptReport report;
  if (report.ParseFromString(ReadFile(path).value_or("")) &&
      report.phase() == pb::AttemptReport::PHASE_ENDED) {
    return report;
  }
  return std::nullopt;
}

// The attempts whose every part has an exit record, by task, generation and placement.
std::map<std::tuple<int, int, int>, pb::Attempt> RecordedAttempts(const SavedRun& run) {
  std::map<std::tuple<int, int, int>, std::vector<pb::Attempt>> parts;
  const std::string dir = AttemptsDir(run.record.dir());
  for (const std::string& name : ListDirectory(dir).value_or(std::vector<std::string>())) {
    if (!absl::EndsWith(name, ".exit")) continue;
    if (const std::optional<pb::AttemptReport> report = ParseExitRecord(JoinPath(dir, name))) {
      const pb::AttemptKey& key = report->key();
      parts[{key.task(), key.generation(), key.placement()}].push_back(report->attempt());
    }
  }
  const int first_seed = Roster(run.spec).first_seed();
  std::map<std::tuple<int, int, int>, pb::Attempt> attempts;
  for (const auto& [key, ended] : parts) {
    const auto bad = std::find_if(ended.begin(), ended.end(), [](const pb::Attempt& part) {
      return part.outcome() != pb::OUTCOME_SUCCEEDED;
    });
    if (bad != ended.end()) {
      attempts[key] = *bad;
    } else if (std::get<0>(key) < first_seed || std::ssize(ended) >= run.spec.placement().nodes()) {
      attempts[key] = ended.front();
    }
  }
  return attempts;
}

pb::State FinalState(const pb::Task& task) {
  if (HasEnded(task.state())) return task.state();
  if (task.attempts().empty()) return pb::STATE_CANCELLED;
  switch (task.attempts().rbegin()->outcome()) {
    case pb::OUTCOME_SUCCEEDED:
      return pb::STATE_SUCCEEDED;
    case pb::OUTCOME_FAILED:
    case pb::OUTCOME_TIMED_OUT:
      return pb::STATE_FAILED;
    default:
      return pb::STATE_CANCELLED;
  }
}

// Ask before reading the record: a host writes its last one before it lets go of the lock.
bool HostIsGone(const std::string& run_dir) {
  return Exists(EmbeddedAccessPath(run_dir)) && !IsLocked(LockPath(run_dir));
}

}  // namespace

void Salvage(SavedRun* run) {
  pb::Run& record = run->record;
  if (HasEnded(record.state())) return;
  std::map<int, pb::Task*> tasks;
  for (pb::Task& task : *record.mutable_tasks()) tasks[task.id()] = &task;
  for (const auto& [key, attempt] : RecordedAttempts(*run)) {
    const auto it = tasks.find(std::get<0>(key));
    if (it == tasks.end() || HasEnded(it->second->state())) continue;
    pb::Task& task = *it->second;
    if (attempt.number() > task.attempts_size()) task.add_attempts();
    if (attempt.number() < task.attempts_size() || task.attempts().empty()) continue;
    *task.mutable_attempts()->rbegin() = attempt;
  }
  record.clear_counts();
  for (pb::Task& task : *record.mutable_tasks()) {
    for (pb::Attempt& attempt : *task.mutable_attempts()) {
      record.set_ended_at_ms(
          std::max({record.ended_at_ms(), attempt.started_at_ms(), attempt.ended_at_ms()}));
      if (attempt.outcome() != pb::OUTCOME_UNSPECIFIED) continue;
      attempt.set_outcome(pb::OUTCOME_LOST);
      attempt.set_reason("its end was never recorded");
    }
    task.set_state(FinalState(task));
    if (task.kind() == pb::KIND_TRAIN) AddToCount(task.state(), 1, record.mutable_counts());
  }
  const bool whole = record.counts().cancelled() == 0 && !run->spec.has_stopping_rule();
  record.set_state(record.counts().failed() > 0 ? pb::STATE_FAILED
                   : whole                      ? pb::STATE_SUCCEEDED
                                                : pb::STATE_CANCELLED);
  if (record.state() != pb::STATE_SUCCEEDED && record.reason().empty()) {
    record.set_reason("the process that was running it died");
  }
}

absl::StatusOr<SavedRun> LoadCurrentRun(const std::string& run_dir) {
  const bool gone = HostIsGone(run_dir);
  ASSIGN_OR_RETURN(SavedRun run, LoadRun(run_dir));
  if (gone) Salvage(&run);
  return run;
}

absl::StatusOr<std::string> CurrentRecordText(const std::string& run_dir) {
  if (HostIsGone(run_dir) && !HasEnded(LoadHeader(run_dir).value_or(pb::Run()).state())) {
    const absl::StatusOr<SavedRun> run = LoadCurrentRun(run_dir);
    if (run.ok()) return RecordText(run->record);
  }
  return ReadFile(RecordPath(run_dir));
}

std::optional<pb::AttemptReport> ReadExitRecord(const std::string& run_dir,
                                                const pb::AttemptKey& key) {
  return ParseExitRecord(ExitRecordPath(run_dir, key));
}

}  // namespace seedbed
