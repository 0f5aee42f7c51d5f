// The arithmetic of pb::Resources. What is free on a machine is in slots.h.
#pragma once

#include <algorithm>
#include <string>

#include "common/run/roster.h"

namespace seedbed {

// In the thousandths that `cpu_millis` and `gpu_millis` count.
inline constexpr int64_t kWholeCpu = 1000;
inline constexpr int64_t kWholeGpu = 1000;

// Whether that is a share of one device, or some whole ones.
inline bool IsGpuAmount(int64_t millis) { return millis < kWholeGpu || millis % kWholeGpu == 0; }
// How many devices `need` takes, and how much of each.
inline int64_t GpuCount(const pb::Resources& need) {
  return (need.gpu_millis() + kWholeGpu - 1) / kWholeGpu;
}
inline int64_t GpuShare(const pb::Resources& need) {
  return std::min(need.gpu_millis(), kWholeGpu);
}

// Compares the encodings, so that no field can be left out.
inline bool SameResources(const pb::Resources& a, const pb::Resources& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

// Leaves out GPU memory, which is of each device and has no sum.
void AddResources(const pb::Resources& more, pb::Resources* total);

// "7 CPUs, 0.5 GPU, 16 GiB of memory"; what is 0 is left out.
std::string DescribeResources(const pb::Resources& resources);

// All that a machine has.
pb::Resources Capacity(const pb::Machine& machine);
// The device of that name, or nullptr.
const pb::Gpu* FindGpu(const pb::Machine& machine, const std::string& name);

bool HasLabels(const pb::Machine& machine, const pb::Placement& placement);
// Whether its seeds can run only where the run directory is seen.
bool NeedsHome(const pb::RunSpec& spec);
// Whether its tasks have a flag that an outdated worker does not know.
bool NeedsLaterWorker(const pb::RunSpec& spec);
// Whether it may be given the run's seeds, if it has the room.
bool TakesSeedsOf(const pb::Machine& machine, const pb::RunSpec& spec);
// How many workers one seed spans.
inline int NodesOf(const pb::Placement& placement) { return std::max(placement.nodes(), 1); }

}  // namespace seedbed
