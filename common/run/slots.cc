#include "common/run/slots.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace seedbed::core {
namespace {

constexpr int64_t kWholeGpu = 1000;

int64_t DeviceCount(const pb::Resources& need) {
  return (need.gpu_millis() + kWholeGpu - 1) / kWholeGpu;
}

int64_t ShareOfEach(const pb::Resources& need) { return std::min(need.gpu_millis(), kWholeGpu); }

bool Covers(int64_t have, int64_t want) { return want == 0 || have >= want; }

}  // namespace

Slots::Slots(const pb::Machine& machine)
    : cpu_millis_(machine.cpu_millis()), memory_bytes_(machine.memory_bytes()) {
  constexpr int64_t kUnknown = std::numeric_limits<int64_t>::max();
  for (const pb::Gpu& gpu : machine.gpus()) {
    if (!gpu.locked_by().empty()) continue;
    const bool known = gpu.memory_bytes() > 0;
    devices_.push_back({.name = gpu.name(),
                        .millis = kWholeGpu,
                        .sampled_free_bytes = known ? gpu.free_memory_bytes() : kUnknown,
                        .unpromised_bytes = known ? gpu.memory_bytes() : kUnknown,
                        .used_bytes = gpu.memory_bytes() - gpu.free_memory_bytes(),
                        .utilization_percent = gpu.utilization_percent()});
    gpu_millis_ += kWholeGpu;
  }
}

Slots Slots::Idle(pb::Machine machine) {
  for (pb::Gpu& gpu : *machine.mutable_gpus()) {
    gpu.clear_locked_by();
    gpu.set_free_memory_bytes(gpu.memory_bytes());
  }
  return Slots(machine);
}

Slots::Room Slots::LeastRoomFor(const pb::Resources& need) {
  const auto least = [](int64_t want) { return want > 0 ? want : INT64_MIN; };
  return {need.gpu_millis(), least(need.cpu_millis()), least(need.memory_bytes())};
}

bool Slots::Device::Fits(const pb::Resources& need) const {
  return millis >= ShareOfEach(need) &&
         Covers(std::min(sampled_free_bytes, unpromised_bytes), need.gpu_memory_bytes());
}

bool Slots::Fits(const pb::Resources& need) const {
  if (!Covers(cpu_millis_, need.cpu_millis()) || !Covers(memory_bytes_, need.memory_bytes())) {
    return false;
  }
  return need.gpu_millis() == 0 ||
         std::count_if(devices_.begin(), devices_.end(), [&](const Device& device) {
           return device.Fits(need);
         }) >= DeviceCount(need);
}

Slots Slots::Without(const pb::Resources& kept) const {
  Slots rest = *this;
  rest.Take(kept, {});
  for (int64_t count = DeviceCount(kept); count > 0 && !rest.devices_.empty(); --count) {
    const auto emptiest =
        std::max_element(rest.devices_.begin(), rest.devices_.end(),
                         [](const Device& a, const Device& b) { return a.millis < b.millis; });
    rest.gpu_millis_ -= emptiest->millis;
    rest.devices_.erase(emptiest);
  }
  return rest;
}

std::vector<std::string> Slots::ChooseGpus(const pb::Resources& need, bool spread) const {
  std::vector<const Device*> chosen;
  for (const Device& device : devices_) {
    if (device.Fits(need)) chosen.push_back(&device);
  }
  const auto rank = [&](const Device* device) {
    return std::tuple(spread ? -device->millis : device->millis, device->used_bytes,
                      device->utilization_percent, device);
  };
  std::sort(chosen.begin(), chosen.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });
  chosen.resize(DeviceCount(need));
  std::sort(chosen.begin(), chosen.end());  // Back into the machine's order.
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const Device* device : chosen) names.push_back(device->name);
  return names;
}

void Slots::Take(const pb::Resources& need, const std::vector<std::string>& gpus) {
  cpu_millis_ -= need.cpu_millis();
  memory_bytes_ -= need.memory_bytes();
  for (Device& device : devices_) {
    if (std::find(gpus.begin(), gpus.end(), device.name) == gpus.end()) continue;
    device.millis -= ShareOfEach(need);
    gpu_millis_ = std::max<int64_t>(gpu_millis_ - ShareOfEach(need), 0);
    device.unpromised_bytes -= need.gpu_memory_bytes();
  }
}

}  // namespace seedbed::core
