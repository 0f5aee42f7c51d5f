#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "common/base/clock.h"

namespace seedbed::follow {

// Runs `job` on another thread; or on this one, if no other can be made.
void RunAside(const std::function<void()>& job);

// Reads files for the thread that takes signals, which must not hang. An errand that is still out
// at destruction is abandoned, so its work must own all that it uses.
template <typename Result>
class Errand {
 public:
  // `then` is called on the errand's thread, once Take can have the result.
  void Start(std::function<Result()> work, void (*then)() = nullptr) {
    const auto task = std::make_shared<std::packaged_task<Result()>>(std::move(work));
    result_ = task->get_future();
    RunAside([task, then] {
      (*task)();
      if (then != nullptr) then();
    });
  }

  // From Start until the result is taken.
  bool is_out() const { return result_.valid(); }

  // The result, if the errand is out and returns by that SteadyMs().
  std::optional<Result> Take(int64_t deadline_ms = 0) {
    const std::chrono::milliseconds patience(MsUntil(deadline_ms));
    if (!is_out() || result_.wait_for(patience) != std::future_status::ready) return std::nullopt;
    return result_.get();
  }

 private:
  std::future<Result> result_;
};

// Files that have not answered for this long are said to hang.
inline constexpr int64_t kHungAfterMs = 2000;

}  // namespace seedbed::follow
