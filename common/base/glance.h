#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "common/base/clock.h"

namespace seedbed {

// For Glance. False if the job is refused.
bool PostGlance(const std::string& key, std::function<void()> job);

// Work that may hang, done on another thread so that its result can be given up. Glances of one
// key, such as a directory, share a thread. After one has started, the process must not fork.
template <typename Result>
class Glance {
 public:
  // `work` may outlive its caller, so it must own all that it uses.
  Glance(const std::string& key, std::function<Result()> work) {
    const auto task = std::make_shared<std::packaged_task<Result()>>(std::move(work));
    std::future<Result> result = task->get_future();
    if (PostGlance(key, [task] { (*task)(); })) result_ = std::move(result);
  }

  // Absent if there is none by then, as SteadyMs counts. Call it once.
  std::optional<Result> Await(int64_t deadline_ms) {
    const std::chrono::milliseconds left(MsUntil(deadline_ms));
    if (!result_.valid() || result_.wait_for(left) != std::future_status::ready)
      return std::nullopt;
    return result_.get();
  }

 private:
  std::future<Result> result_;
};

}  // namespace seedbed
