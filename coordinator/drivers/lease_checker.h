#pragma once

#include "common/base/executor.h"
#include "coordinator/engine/engine.h"

namespace seedbed {

// Carries out the scheduler's lease checks in the run directories.
class LeaseChecker {
 public:
  explicit LeaseChecker(Engine& engine) : engine_(engine) {}

  // An Engine::Observer.
  void Observe(const core::Effects& effects);

 private:
  void Check(const core::LeaseCheck& check);

  Engine& engine_;
  KeyedExecutor executor_;
};

}  // namespace seedbed
