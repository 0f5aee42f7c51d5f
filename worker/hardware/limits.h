// The CPUs and memory that this process may use.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "common/os/environment.h"

namespace seedbed {

struct Limits {
  static constexpr int64_t kNone = std::numeric_limits<int64_t>::max();

  int64_t cpu_millis = kNone;
  int64_t memory_bytes = kNone;
};

// From the CPU affinity and the installed memory.
Limits HardwareLimits();
// The tightest on this process's cgroups and their ancestors, v1 or v2. `root` is the folder that
// holds proc/ and sys/.
Limits CgroupLimits(const std::string& root = "/");
// Slurm need not enforce what it grants, so its variables are read too.
Limits SlurmLimits(const Environment& environment);

Limits Tightest(const Limits& a, const Limits& b);

}  // namespace seedbed
