// Filling a mirror from home. After an error, a second call goes on from where the first was. Any
// call may hang.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "worker/workspace/code_cache.h"
#include "worker/workspace/home_client.h"
#include "worker/workspace/mirror.h"

namespace seedbed {

// `doing` reads like "fetching the code".
using OnProgress = std::function<void(const char* doing, int64_t done_bytes, int64_t total_bytes)>;

// Makes the snapshot of the run's generation, unless it is there. Calls for one run must not
// overlap.
absl::Status FetchCode(const pb::Launch& launch, const CodeCache& cache, HomeClient& home,
                       const OnProgress& on_progress);

// What the snapshot at home links to, and this machine does not have.
std::vector<std::string> LackingInSnapshot(const pb::Launch& launch);

// Brings what earlier attempts left at home, and saves the baseline.
absl::Status FetchPart(const Mirror& mirror, HomeClient& home, const OnProgress& on_progress);

}  // namespace seedbed
