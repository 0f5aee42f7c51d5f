// Time for deadlines, which a change to the date must not move.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>

namespace seedbed {

inline constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

inline int64_t SteadyMs() {
  const auto since_boot = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since_boot).count();
}

// A timeout for poll.
inline int MsUntil(int64_t deadline_ms) {
  return static_cast<int>(
      std::clamp<int64_t>(deadline_ms - SteadyMs(), 0, std::numeric_limits<int>::max()));
}

}  // namespace seedbed
