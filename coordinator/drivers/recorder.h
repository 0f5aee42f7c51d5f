#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "common/base/executor.h"
#include "coordinator/engine/engine.h"

namespace seedbed {

// Keeps spec.pb and run.json up to date in each live run's directory. When a run has ended it
// writes the final record, runs --on-finish, and tells the scheduler that the run is finalized.
class Recorder {
 public:
  // `release` gives back what an ended run holds outside the pool. It may block.
  Recorder(const PoolView& pool, Engine& engine, std::function<void(const RunView&)> release)
      : pool_(pool), engine_(engine), release_(std::move(release)) {}

  // An Engine::Observer.
  void Observe(const core::Effects& effects);

  // Waits, for a while, until the first write of a run just submitted has been tried.
  void AwaitFirstWrite(const std::string& id);

 private:
  struct Progress {
    std::shared_ptr<const Plan> saved_plan;
    bool tried = false;
    bool complained = false;
    bool finished = false;
  };

  void Record(const std::string& id);
  // Keeps trying to write a final record, for as long as it is the run's latest.
  void RetryLater(const std::string& id, int generation);
  void RunOnFinish(const RunView& view);

  const PoolView& pool_;
  Engine& engine_;
  const std::function<void(const RunView&)> release_;
  std::mutex mutex_;
  std::condition_variable tried_;
  std::map<std::string, Progress> progress_;
  KeyedExecutor executor_;
};

}  // namespace seedbed
