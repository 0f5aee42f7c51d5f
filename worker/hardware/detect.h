// Finding out what this process may use.
#pragma once

#include <cstdint>
#include <optional>

#include "common/run/roster.h"
#include "seedbed/v1/record.pb.h"

namespace seedbed {

struct DetectOptions {
  // Each replaces what would be detected. With 0 GPUs, the driver is not asked.
  std::optional<int64_t> cpu_millis;
  std::optional<int> gpus;
  std::optional<int64_t> memory_bytes;
};

// Fills every field but `labels`; `name` is a default. Trouble, such as a GPU driver that fails or
// hangs, goes into `warning`. Leaves a thread behind only if a helper program hung.
pb::Machine DetectMachine(const DetectOptions& options);

}  // namespace seedbed
