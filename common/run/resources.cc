#include "common/run/resources.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/units.h"

namespace seedbed {

std::string DescribeResources(const pb::Resources& resources) {
  std::vector<std::string> parts;
  const auto add_count = [&](int64_t millis, const char* noun) {
    if (millis > 0) parts.push_back(FormatMillis(millis) + noun + (millis > 1000 ? "s" : ""));
  };
  const auto add_size = [&](int64_t bytes, const char* noun) {
    if (bytes > 0) parts.push_back(FormatBytes(bytes) + noun);
  };
  add_count(resources.cpu_millis(), " CPU");
  add_count(resources.gpu_millis(), " GPU");
  add_size(resources.memory_bytes(), " of memory");
  add_size(resources.gpu_memory_bytes(), " of GPU memory");
  return parts.empty() ? "nothing" : absl::StrJoin(parts, ", ");
}

bool SameResources(const pb::Resources& a, const pb::Resources& b) {
  return a.cpu_millis() == b.cpu_millis() && a.gpu_millis() == b.gpu_millis() &&
         a.memory_bytes() == b.memory_bytes() && a.gpu_memory_bytes() == b.gpu_memory_bytes();
}

pb::Resources Capacity(const pb::Machine& machine) {
  pb::Resources all;
  all.set_cpu_millis(machine.cpu_millis());
  all.set_gpu_millis(int64_t{1000} * machine.gpus_size());
  all.set_memory_bytes(machine.memory_bytes());
  return all;
}

bool HasLabels(const pb::Machine& machine, const pb::Placement& placement) {
  return std::all_of(placement.required_labels().begin(), placement.required_labels().end(),
                     [&](const auto& label) {
                       const auto it = machine.labels().find(label.first);
                       return it != machine.labels().end() && it->second == label.second;
                     });
}

int IdleFit(const pb::Machine& machine, const pb::Resources& need) {
  const auto fit = [](int64_t have, int64_t want) -> int64_t {
    return want > 0 ? have / want : kMaxTasks;
  };
  int64_t count = std::min({int64_t{kMaxTasks}, fit(machine.cpu_millis(), need.cpu_millis()),
                            fit(machine.memory_bytes(), need.memory_bytes())});
  if (need.gpu_millis() > 0) {
    int64_t shares = 0;
    for (const pb::Gpu& gpu : machine.gpus()) {
      const int64_t memory = gpu.memory_bytes() > 0 ? need.gpu_memory_bytes() : 0;
      shares +=
          std::min(std::max<int64_t>(1000 / need.gpu_millis(), 1), fit(gpu.memory_bytes(), memory));
    }
    count = std::min(count, shares / std::max<int64_t>(need.gpu_millis() / 1000, 1));
  }
  return static_cast<int>(count);
}

}  // namespace seedbed
