#include "tests/sim/judge.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/rundir/layout.h"

namespace seedbed::sim {

void Judge::Require(bool kept, const char* promise, const std::string& about) {
  if (!kept && verdict_.empty()) verdict_ = absl::StrCat(promise, ": ", about);
}

void Judge::OnStarted(const pb::Launch& launch, const pb::Machine& machine) {
  const pb::AttemptKey& key = launch.key();
  Require(started_.insert(key).second, "one key was started twice", KeyName(key));
  if (!launch.has_shipping()) {
    CheckMayEnter(launch);
    if (key.node_rank() == 0 && !IsExcused(launch)) {
      SeedFiles& files = files_[{launch.run_dir(), key.task()}];
      files.writers.push_back(KeyName(key));
      files.whole = false;
    }
  }
  OnThawed(launch, machine);
}

SeedFiles Judge::OnFetched(const pb::Launch& launch) {
  CheckMayEnter(launch);
  return files_[{launch.run_dir(), launch.key().task()}];
}

void Judge::OnDelivered(const pb::Launch& launch, const SeedFiles& files) {
  if (launch.key().node_rank() > 0) return;
  SeedFiles& home = files_[{launch.run_dir(), launch.key().task()}];
  const bool goes_on = home.writers.size() <= files.writers.size() &&
                       std::equal(home.writers.begin(), home.writers.end(), files.writers.begin());
  Require(goes_on || IsDeleted(launch.run_dir()), "a seed's files came from two lines of attempts",
          KeyName(launch.key()));
  home = files;
}

void Judge::OnMovedAside(const std::string& dir, int task) {
  with_old_files_.erase({dir, task});
  files_.erase({dir, task});
}

void Judge::CheckMayEnter(const pb::Launch& launch) {
  const pb::AttemptKey& key = launch.key();
  const std::string name = KeyName(key);
  Require(IsExcused(launch) || !IsKnownToHaveSucceeded({launch.run_dir(), key.task()}),
          "a seed that had succeeded ran again", name);
  Require(IsExcused(launch) || !with_old_files_.contains({launch.run_dir(), key.task()}),
          "a redone seed started among its old files", name);
}

void Judge::OnThawed(const pb::Launch& launch, const pb::Machine& machine) {
  const pb::AttemptKey& key = launch.key();
  for (const auto& [other, trainer] : running_) {
    if (other.task() != key.task() || trainer.launch->run_dir() != launch.run_dir()) continue;
    if (launch.has_shipping() || trainer.launch->has_shipping()) continue;  // Two folders.
    const bool same =
        other.generation() == key.generation() && other.placement() == key.placement();
    Require(same || IsExcused(launch) || IsExcused(*trainer.launch), "a task had two live attempts",
            absl::StrCat(KeyName(key), " and ", KeyName(other)));
  }
  running_[key] = {&launch, &machine};
  CheckSlots(machine);
}

void Judge::CheckSlots(const pb::Machine& machine) {
  int64_t cpu_millis = 0;
  std::map<std::string, int64_t> gpu_millis;
  for (const auto& [key, trainer] : running_) {
    const pb::Launch& launch = *trainer.launch;
    if (trainer.machine != &machine || IsExcused(launch)) continue;
    cpu_millis += launch.resources().cpu_millis();
    for (const std::string& gpu : launch.gpus()) {
      gpu_millis[gpu] += launch.resources().gpu_millis() / launch.gpus_size();
      Require(gpu_millis[gpu] <= 1000, "a GPU was held twice", machine.name());
    }
  }
  Require(cpu_millis <= machine.cpu_millis(), "a CPU was held twice", machine.name());
}

void Judge::OnSucceeded(const pb::Launch& launch) {
  if (launch.kind() != pb::KIND_TRAIN) return;
  if (!launch.has_shipping() && launch.key().node_rank() == 0) {
    SeedFiles& files = files_[{launch.run_dir(), launch.key().task()}];
    files.whole |= IsExcused(launch) ||
                   (!files.writers.empty() && files.writers.back() == KeyName(launch.key()));
  }
  pb::AttemptKey first = launch.key();
  first.set_node_rank(0);
  Keys& parts = succeeded_parts_[first];
  parts.insert(launch.key());
  if (std::ssize(parts) == launch.nodes())
    successes_.emplace(Folder(launch.run_dir(), first.task()), parts);
}

bool Judge::IsExcused(const pb::Launch& launch) const {
  return excused_.contains(launch.key()) || IsDeleted(launch.run_dir());
}

bool Judge::IsKnownToHaveSucceeded(const Folder& folder) const {
  const auto binds = [&](const pb::AttemptKey& key) {
    return known_.contains(key) && !excused_.contains(key);
  };
  const auto [first, last] = successes_.equal_range(folder);
  return !IsDeleted(folder.first) && std::any_of(first, last, [&](const auto& it) {
    return std::ranges::all_of(it.second, binds);
  });
}

void Judge::OnRedone(const std::string& dir, int task) {
  if (successes_.erase({dir, task}) > 0) with_old_files_.emplace(dir, task);
}

void Judge::OnCopied(const std::string& from, const std::string& to) {
  for (const auto& [dir, task] : std::set(with_old_files_)) {
    if (dir == from) with_old_files_.emplace(to, task);
  }
  for (const auto& [folder, files] : std::map(files_)) {
    if (folder.first == from) files_[{to, folder.second}] = files;
  }
  for (const auto& [folder, parts] : std::multimap(successes_)) {
    if (folder.first == from) successes_.emplace(Folder(to, folder.second), parts);
  }
}

void Judge::CheckRecord(const pb::Run& record, const std::string& dir) {
  bool all_succeeded = true;
  for (const pb::Task& task : record.tasks()) {
    const std::string name = absl::StrCat("task ", task.id(), " of ", dir);
    for (int at = 0; at < task.attempts_size(); ++at) {
      const pb::Attempt& attempt = task.attempts(at);
      Require(attempt.number() == at + 1 && attempt.outcome() != pb::OUTCOME_UNSPECIFIED,
              "an attempt is missing from the record", name);
    }
    if (task.kind() != pb::KIND_TRAIN) continue;
    const Folder folder(dir, task.id());
    const bool recorded = task.state() == pb::STATE_SUCCEEDED;
    Require(!recorded || successes_.contains(folder),
            "a success was reported that never happened there", name);
    Require(!recorded || files_[folder].whole || IsDeleted(dir),
            "a succeeded seed's files are not whole", name);
    Require(recorded || !IsKnownToHaveSucceeded(folder), "a success is missing from the record",
            name);
    all_succeeded &= recorded;
  }
  Require(record.state() == pb::STATE_SUCCEEDED ? all_succeeded
                                                : !all_succeeded || record.has_stopping_rule(),
          "a run's state does not tell the truth", dir);
}

}  // namespace seedbed::sim
