#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace seedbed {

// Calls `job` with each index below `count`, starting them in rising order, and returns when all
// have ended. It uses up to `threads` threads, the caller's among them, and fewer if no more can be
// made.
void ParallelFor(size_t count, size_t threads, absl::FunctionRef<void(size_t)> job);

}  // namespace seedbed
