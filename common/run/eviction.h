// What the worker, the scheduler and reports must read alike of a seed that --num-gpus auto stops
// because it slows its card.
#pragma once

#include <algorithm>

#include "common/run/roster.h"

namespace seedbed {

// The reason of such an attempt, which its worker hands back. Exit records keep it.
inline constexpr char kEvicted[] =
    "--num-gpus auto stopped it for slowing its card, which costs it no retry";

inline bool WasEvicted(const pb::Attempt& attempt) {
  return attempt.outcome() == pb::OUTCOME_LOST && attempt.reason() == kEvicted;
}

// Whether a person had the seed redone, perhaps for its score. An eviction looks at no score.
inline bool WasRedoneOnRequest(const pb::Task& task) {
  return std::ranges::any_of(task.attempts(), [](const pb::Attempt& attempt) {
    return attempt.superseded() && !WasEvicted(attempt);
  });
}

}  // namespace seedbed
