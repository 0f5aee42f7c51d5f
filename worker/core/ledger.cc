#include "worker/core/ledger.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace seedbed {
namespace {

constexpr int64_t kWholeGpu = 1000;

int64_t ShareOfEachGpu(const pb::Launch& launch) {
  return std::min(launch.resources().gpu_millis(), kWholeGpu);
}

template <typename... Parts>
absl::Status NoRoom(const Parts&... parts) {
  return absl::ResourceExhaustedError(absl::StrCat(parts...));
}

}  // namespace

const pb::Gpu* FindGpu(const pb::Machine& machine, const std::string& name) {
  for (const pb::Gpu& gpu : machine.gpus()) {
    if (gpu.name() == name) return &gpu;
  }
  return nullptr;
}

absl::Status CheckGpuMemory(const pb::Gpu& gpu, int64_t wanted_bytes) {
  if (gpu.memory_bytes() == 0 || gpu.free_memory_bytes() >= wanted_bytes) return absl::OkStatus();
  return NoRoom("needs ", FormatBytes(wanted_bytes), " on GPU ", gpu.name(), ", which has ",
                FormatBytes(gpu.free_memory_bytes()), " free");
}

absl::Status Ledger::Check(const pb::Machine& machine, const pb::Launch& launch) const {
  if (launch.kind() != pb::KIND_TRAIN) return absl::OkStatus();
  const pb::Resources& wanted = launch.resources();
  const int64_t free_cpus = std::max<int64_t>(machine.cpu_millis() - cpu_millis_, 0);
  if (wanted.cpu_millis() > free_cpus) {
    return NoRoom("needs ", FormatMillis(wanted.cpu_millis()), " CPUs, and ",
                  FormatMillis(free_cpus), " are free");
  }
  const int64_t free_memory = std::max<int64_t>(machine.memory_bytes() - memory_bytes_, 0);
  if (wanted.memory_bytes() > free_memory) {
    return NoRoom("needs ", FormatBytes(wanted.memory_bytes()), " of memory, and ",
                  FormatBytes(free_memory), " are free");
  }
  for (const std::string& name : launch.gpus()) {
    const pb::Gpu* gpu = FindGpu(machine, name);
    if (gpu == nullptr) return NoRoom("there is no GPU ", name);
    if (!gpu->locked_by().empty()) return NoRoom("GPU ", name, " is held by ", gpu->locked_by());
    if (gpu_millis(name) + ShareOfEachGpu(launch) > kWholeGpu) {
      return NoRoom("needs ", FormatMillis(ShareOfEachGpu(launch)), " of GPU ", name, ", and ",
                    FormatMillis(gpu_millis(name)), " of it is taken");
    }
    RETURN_IF_ERROR(CheckGpuMemory(*gpu, wanted.gpu_memory_bytes()));
  }
  return absl::OkStatus();
}

int64_t Ledger::gpu_millis(const std::string& device) const {
  const auto held = gpu_millis_.find(device);
  return held == gpu_millis_.end() ? 0 : held->second;
}

void Ledger::Add(const pb::Launch& launch, int sign) {
  if (launch.kind() != pb::KIND_TRAIN) return;
  seeds_ += sign;
  cpu_millis_ += sign * launch.resources().cpu_millis();
  memory_bytes_ += sign * launch.resources().memory_bytes();
  for (const std::string& name : launch.gpus()) gpu_millis_[name] += sign * ShareOfEachGpu(launch);
}

}  // namespace seedbed
