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
  // `runs_dir` is this worker's alone.
  Couriers(Courier::Post post, std::string runs_dir);

  const std::string& runs_dir() const { return runs_dir_; }

  // `record` has been pointed at its mirror. Its courier waits until any earlier attempt in the
  // same folder is released. False if there is no thread for it.
  [[nodiscard]] bool Add(const pb::Launch& record, bool adopted);
  // Null for an attempt that has none.
  std::shared_ptr<Courier> Find(const pb::AttemptKey& key);
  void Release(const pb::AttemptKey& key);

  // Abandons those that are left. No event follows.
  void Close();

 private:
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
