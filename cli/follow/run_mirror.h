#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <vector>

#include "common/run/roster.h"

namespace seedbed::follow {

// A follower's copy of a run record. Keeping it up, and choosing what to show of it, cost what
// changed and what is shown, however many tasks there are.
class RunMirror {
 public:
  // Takes a record whose tasks are those that are new or changed, and returns their ids.
  std::vector<int> Apply(pb::Run update);

  // Forgets the seeds that have ended, but for those that Highlights(limit) or Failures(limit)
  // could choose.
  void Trim(size_t limit);

  // Without its tasks.
  const pb::Run& header() const { return header_; }
  const pb::Task& task(int id) const { return tasks_.at(id); }
  // Ids of the seeds in that state.
  const std::set<int>& seeds(pb::State state) const { return seeds_.at(state); }

  // The ids, rising, of at most `limit` seeds that most deserve a look: failed and running ones,
  // then the next to start and the latest to end.
  std::vector<int> Highlights(size_t limit) const;

  // The ids of at most `limit` failed seeds: the one that the run's reason names, then the lowest.
  std::vector<int> Failures(size_t limit) const;

  // The whole record. Leaves this empty.
  pb::Run TakeRecord();

 private:
  // Whether the run's reason names that seed.
  bool IsBlamed(int id) const;

  pb::Run header_;
  std::map<int, pb::Task> tasks_;
  std::array<std::set<int>, pb::State_ARRAYSIZE> seeds_;
};

}  // namespace seedbed::follow
