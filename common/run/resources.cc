#include "common/run/resources.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/units.h"
#include "common/run/packing.h"
#include "common/run/sources.h"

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
  if (IsPacked(resources)) {
    parts.emplace_back("a share of a GPU (auto)");
  } else {
    add_count(resources.gpu_millis(), " GPU");
  }
  add_size(resources.memory_bytes(), " of memory");
  add_size(resources.gpu_memory_bytes(), " of GPU memory");
  return parts.empty() ? "nothing" : absl::StrJoin(parts, ", ");
}

void AddResources(const pb::Resources& more, pb::Resources* total) {
  total->set_cpu_millis(total->cpu_millis() + more.cpu_millis());
  total->set_gpu_millis(total->gpu_millis() + more.gpu_millis());
  total->set_memory_bytes(total->memory_bytes() + more.memory_bytes());
}

pb::Resources Capacity(const pb::Machine& machine) {
  pb::Resources all;
  all.set_cpu_millis(machine.cpu_millis());
  all.set_gpu_millis(kWholeGpu * machine.gpus_size());
  all.set_memory_bytes(machine.memory_bytes());
  return all;
}

bool NeedsHome(const pb::RunSpec& spec) {
  // Only a snapshot travels, and what the seeds of another run left does not.
  return !spec.has_snapshot() || EachSource(spec) != nullptr;
}

bool NeedsLaterWorker(const pb::RunSpec& spec) {
  const auto has_chdir = [](const pb::Variant& it) { return !it.train().chdir().empty(); };
  const bool monitor_has_later_flag = !spec.step_key().empty() || !spec.metric_patterns().empty();
  return monitor_has_later_flag || !spec.activate().empty() || spec.confinement().pin() ||
         spec.confinement().enforce_memory() || EachSource(spec) != nullptr ||
         std::ranges::any_of(spec.variants(), has_chdir);
}

bool TakesSeedsOf(const pb::Machine& machine, const pb::RunSpec& spec) {
  return !machine.monitors_only() && !(machine.workspace() && NeedsHome(spec)) &&
         !(machine.outdated() && NeedsLaterWorker(spec)) && HasLabels(machine, spec.placement());
}

bool HasLabels(const pb::Machine& machine, const pb::Placement& placement) {
  return std::all_of(placement.required_labels().begin(), placement.required_labels().end(),
                     [&](const auto& label) {
                       const auto it = machine.labels().find(label.first);
                       return it != machine.labels().end() && it->second == label.second;
                     });
}

const pb::Gpu* FindGpu(const pb::Machine& machine, const std::string& name) {
  const auto gpu = std::ranges::find(machine.gpus(), name, &pb::Gpu::name);
  return gpu == machine.gpus().end() ? nullptr : &*gpu;
}

}  // namespace seedbed
