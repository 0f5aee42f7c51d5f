#include "cli/follow/run_mirror.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/match.h"
#include "cli/follow/wording.h"
#include "common/base/text.h"

namespace seedbed::follow {

std::vector<int> RunMirror::Apply(pb::Run update) {
  std::vector<int> changed;
  for (pb::Task& task : *update.mutable_tasks()) {
    const int id = task.id();
    // A record can come from a file that somebody edited.
    if (id < 0 || id > 2 * kMaxTasks || !pb::State_IsValid(task.state())) continue;
    seeds_.at(tasks_[id].state()).erase(id);
    if (task.kind() == pb::KIND_TRAIN) seeds_.at(task.state()).insert(id);
    tasks_[id] = std::move(task);
    changed.push_back(id);
  }
  update.clear_tasks();
  header_ = update;  // A move would keep the cleared tasks' memory.
  return changed;
}

void RunMirror::Trim(size_t limit) {
  for (const pb::State state : {pb::STATE_SUCCEEDED, pb::STATE_FAILED, pb::STATE_CANCELLED}) {
    std::set<int>& ids = seeds_.at(state);
    while (ids.size() > limit) {
      auto dropped = state == pb::STATE_SUCCEEDED ? ids.begin() : std::prev(ids.end());
      if (dropped != ids.begin() && IsBlamed(*dropped)) --dropped;
      tasks_.erase(ids.extract(dropped).value());
    }
  }
}

std::vector<int> RunMirror::Highlights(size_t limit) const {
  std::set<int> chosen;
  const auto take = [&](auto from, const auto& end, size_t most) {
    for (; from != end && most > 0 && chosen.size() < limit; ++from, --most) chosen.insert(*from);
  };
  const auto first = [&](pb::State state, size_t most) {
    take(seeds(state).begin(), seeds(state).end(), most);
  };
  first(pb::STATE_FAILED, limit / 4);
  first(pb::STATE_PENDING, 1);
  first(pb::STATE_RUNNING, limit);
  first(pb::STATE_FAILED, limit);
  first(pb::STATE_PENDING, limit / 4);
  take(seeds(pb::STATE_SUCCEEDED).rbegin(), seeds(pb::STATE_SUCCEEDED).rend(), limit);
  first(pb::STATE_PENDING, limit);
  first(pb::STATE_CANCELLED, limit);
  return {chosen.begin(), chosen.end()};
}

std::vector<int> RunMirror::Failures(size_t limit) const {
  std::vector<int> ids(seeds(pb::STATE_FAILED).begin(), seeds(pb::STATE_FAILED).end());
  std::ranges::stable_partition(ids, [&](int id) { return IsBlamed(id); });
  ids.resize(std::min(ids.size(), limit));
  return ids;
}

bool RunMirror::IsBlamed(int id) const {
  return absl::StartsWith(Printable(header_.reason()), TaskTitle(task(id)));
}

pb::Run RunMirror::TakeRecord() {
  pb::Run run = std::move(header_);
  for (const pb::Kind kind : {pb::KIND_TRAIN, pb::KIND_MONITOR}) {
    for (auto& [id, task] : tasks_) {
      if (task.kind() == kind) run.add_tasks()->Swap(&task);
    }
  }
  *this = {};
  return run;
}

}  // namespace seedbed::follow
