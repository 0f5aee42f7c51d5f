#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/base/executor.h"
#include "worker/core/worker_core.h"
#include "worker/workspace/courier.h"

namespace seedbed {

// A worker's couriers, each on a thread of its own, and the mirrors that they use. Only Close
// blocks. Thread-safe.
class Couriers {
 public:
  // `runs_dir` is this worker's alone. A worker without a workspace has no couriers.
  Couriers(Courier::Post post, std::string runs_dir);

  // If `message` starts an attempt whose files travel, points that at its mirror.
  void Receive(pb::CoordinatorMessage* message) const;
  // Gives `record`, as it was received, a courier if its files travel. That waits until any earlier
  // attempt in the same folder is released. False if it cannot go on, as for want of a thread.
  [[nodiscard]] bool Add(const pb::Launch& record, bool adopted);
  // See Courier::Stop.
  void Stop(const pb::Stop& stop, pb::Outcome outcome);
  // Points a keeper's report at home. True if it is an end that a courier has taken over, and will
  // bring back through `on_end`.
  bool TakeOver(const pb::Launch& record, pb::AttemptReport* report);
  void Release(const pb::AttemptKey& key);

  // Abandons those that are left. No event follows.
  void Close();

 private:
  // Null for an attempt that has none.
  std::shared_ptr<Courier> Find(const pb::AttemptKey& key);
  // Removes the mirrors that no courier has used for a while.
  void Sweep();

  const Courier::Post post_;
  const std::string runs_dir_;

  std::mutex mutex_;
  std::map<pb::AttemptKey, std::shared_ptr<Courier>, KeyOrder> couriers_;
  struct Run {
    // Each courier holds a copy.
    std::shared_ptr<std::mutex> code_turn = std::make_shared<std::mutex>();
    bool used_lately = true;
  };
  // By the mirror's path.
  std::map<std::string, Run> runs_;
  KeyedExecutor threads_;
  KeyedExecutor sweeper_;
};

}  // namespace seedbed
