#include "common/base/glance.h"

#include "common/base/executor.h"

namespace seedbed {

bool PostGlance(const std::string& key, std::function<void()> job) {
  // Never destroyed, which would wait for the glances that hang.
  static auto* const kExecutor = new KeyedExecutor({.jobs_per_key = 64});
  return kExecutor->Post(key, std::move(job));
}

}  // namespace seedbed
