#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/rundir/run_view.h"
#include "worker/core/worker_core.h"

namespace seedbed::sim {

// What a seed's folder holds, of its first node.
struct SeedFiles {
  // The attempts whose work it has, each of which went on from that of the one before.
  std::vector<std::string> writers;
  // The last of them ran to its end.
  bool whole = false;
};

// Knows what really happened, and notes the first promise that is broken.
class Judge {
 public:
  const std::string& verdict() const { return verdict_; }
  void Require(bool kept, const char* promise, const std::string& about);

  // A trainer runs from its start or thaw until it is frozen or ends.
  void OnStarted(const pb::Launch& launch, const pb::Machine& machine);
  void OnThawed(const pb::Launch& launch, const pb::Machine& machine);
  void OnHalted(const pb::AttemptKey& key) { running_.erase(key); }

  // An attempt in a workspace works on a copy of its seed's files, which replaces them.
  SeedFiles OnFetched(const pb::Launch& launch);
  void OnDelivered(const pb::Launch& launch, const SeedFiles& files);

  void OnSucceeded(const pb::Launch& launch);
  // That success is where the coordinator is bound to find it.
  void OnSuccessKnown(const pb::AttemptKey& key) { known_.insert(key); }
  // Nothing can keep the promises for this part: somebody said it was over when the coordinator
  // could not look, or its keeper was stopped while its file system failed.
  void Excuse(const pb::AttemptKey& key) { excused_.insert(key); }
  bool IsExcused(const pb::Launch& launch) const;

  // A person has asked for that seed anew, so its successes no longer count.
  void OnRedone(const std::string& dir, int task);
  void OnMovedAside(const std::string& dir, int task);

  void OnCopied(const std::string& from, const std::string& to);
  void OnDeleted(const std::string& dir) { deleted_.insert(dir); }
  bool IsDeleted(const std::string& dir) const { return deleted_.contains(dir); }

  // `record` is what somebody who submitted `dir` was told at the end.
  void CheckRecord(const pb::Run& record, const std::string& dir);

 private:
  struct Trainer {
    const pb::Launch* launch;
    const pb::Machine* machine;
  };
  // A run directory and a task id.
  using Folder = std::pair<std::string, int>;
  using Keys = std::set<pb::AttemptKey, KeyOrder>;

  void CheckMayEnter(const pb::Launch& launch);
  void CheckSlots(const pb::Machine& machine);
  bool IsKnownToHaveSucceeded(const Folder& folder) const;

  std::string verdict_;
  Keys started_;
  std::map<pb::AttemptKey, Trainer, KeyOrder> running_;
  // The parts that have succeeded, by the key of their attempt's first part.
  std::map<pb::AttemptKey, Keys, KeyOrder> succeeded_parts_;
  // The parts of an attempt that succeeded on every node.
  std::multimap<Folder, Keys> successes_;
  Keys known_;
  std::set<Folder> with_old_files_;
  std::map<Folder, SeedFiles> files_;
  Keys excused_;
  std::set<std::string> deleted_;
};

}  // namespace seedbed::sim
