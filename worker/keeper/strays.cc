#include "worker/keeper/strays.h"

#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "common/rundir/layout.h"
#include "worker/keeper/procfs.h"
#include "worker/trainer/invocation.h"

namespace seedbed {

uint64_t BrandOf(const pb::AttemptKey& key) {
  // Far above any limit that somebody would set, and below infinity.
  return (std::hash<std::string>()(KeyName(key)) >> 2) | (uint64_t{1} << 62);
}

void KillStrays(const pb::AttemptKey& key) {
  while (true) {
    std::vector<pid_t> strays = ProcessesWithLockLimit(BrandOf(key));
    // Where the hard limit is low, or an earlier release started them, they have no brand.
    if (strays.empty()) strays = ProcessesWithVariable(AttemptVariable(key));
    if (strays.empty()) return;
    for (const pid_t stray : strays) KillFamily(stray);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace seedbed
