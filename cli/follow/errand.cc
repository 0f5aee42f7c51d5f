#include "cli/follow/errand.h"

#include <atomic>
#include <string>

#include "common/base/executor.h"

namespace seedbed::follow {

void RunAside(const std::function<void()>& job) {
  // Never destroyed: a thread may still be hanging in it at exit.
  static auto* const kExecutor = new KeyedExecutor;
  static std::atomic<int64_t> jobs = 0;
  if (!kExecutor->Post(std::to_string(++jobs), job)) job();
}

}  // namespace seedbed::follow
