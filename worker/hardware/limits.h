// The CPUs and memory that this process may use.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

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
// All of the machine's, whether or not this process may use them.
int64_t OnlineCpus();

Limits Tightest(const Limits& a, const Limits& b);

}  // namespace seedbed
