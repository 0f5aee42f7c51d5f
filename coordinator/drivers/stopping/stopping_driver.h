#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "coordinator/engine/chores.h"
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

  // The run's case, which only that run's chore may use.
  absl::StatusOr<std::shared_ptr<Case>> CaseOf(const pb::RunSpec& spec);
  void Judge(const std::string& id);
  void GiveUp(const pb::RunSpec& spec, const std::string& reason);

  const PoolView& pool_;
  Engine& engine_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Case>> cases_;
  Chores chores_;
};

}  // namespace seedbed
