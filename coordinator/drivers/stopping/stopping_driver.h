#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/base/executor.h"
#include "coordinator/engine/engine.h"

namespace seedbed {

// Answers each run that has a stopping rule and no seed left to run: it reads the seeds' scores,
// and tells the scheduler to add a batch or to finish. All that it remembers can be read again.
class StoppingDriver {
 public:
  StoppingDriver(const PoolView& pool, Engine& engine) : pool_(pool), engine_(engine) {}

  // An Engine::Observer.
  void Observe(const core::Effects& effects);

 private:
  struct Case;

  // The analysis and scores of the run's generation. Only that run's job may use them.
  absl::StatusOr<std::shared_ptr<Case>> CaseOf(const pb::RunSpec& spec);
  void Judge(const std::string& id);
  void GiveUp(const pb::RunSpec& spec, const std::string& reason, bool lacks_scores = false);

  const PoolView& pool_;
  Engine& engine_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Case>> cases_;
  KeyedExecutor executor_;
};

}  // namespace seedbed
