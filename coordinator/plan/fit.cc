#include "coordinator/plan/fit.h"

#include <algorithm>
#include <cstdint>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/slots.h"
#include "common/run/slurm/job_shape.h"

namespace seedbed::plan {
namespace {

// The most CPUs that a seed with a GPU gets by default, as in Diffusion Policy's Ray launcher.
constexpr int64_t kCpusWithGpu = 7 * kWholeCpu;

int64_t DefaultCpus(int64_t gpu_millis, const std::vector<const pb::Machine*>& machines) {
  if (gpu_millis == 0) return kWholeCpu;
  int64_t cpu_millis = 0;
  int64_t gpus = 0;
  for (const pb::Machine* machine : machines) {
    if (machine->gpus_size() * kWholeGpu < gpu_millis) continue;
    cpu_millis += machine->cpu_millis();
    gpus += machine->gpus_size();
  }
  if (gpus == 0) return kCpusWithGpu;
  return std::clamp<int64_t>(cpu_millis * gpu_millis / (gpus * kWholeGpu), 1, kCpusWithGpu);
}

// Why the machine of an embedded run cannot hold a seed.
std::string Shortfall(const pb::Machine& machine, const pb::Resources& need) {
  const auto lacks = [](const pb::Resources& wanted, const std::string& have, const char* remedy) {
    return absl::StrCat(DescribeResources(wanted), ", but this machine has ", have, "; ", remedy);
  };
  pb::Resources part;
  if (need.gpu_millis() > machine.gpus_size() * kWholeGpu) {
    part.set_gpu_millis(need.gpu_millis());
    const std::string why = machine.warning().empty() ? "" : " (" + machine.warning() + ")";
    return lacks(part, Count(machine.gpus_size(), "GPU") + why,
                 "lower --num-gpus, or declare more with --local-gpus");
  }
  if (need.cpu_millis() > machine.cpu_millis()) {
    part.set_cpu_millis(need.cpu_millis());
    return lacks(part, FormatMillis(machine.cpu_millis()),
                 "lower --num-cpus, or declare more with --local-cpus");
  }
  if (need.memory_bytes() > machine.memory_bytes()) {
    part.set_memory_bytes(need.memory_bytes());
    return lacks(part, FormatBytes(machine.memory_bytes()), "lower --memory");
  }
  part.set_gpu_memory_bytes(need.gpu_memory_bytes());
  return lacks(part, "too few cards of that size", "lower --gpu-memory");
}

absl::Status CheckEmbedded(const pb::RunSpec& spec, const pb::Machine& machine) {
  if (spec.placement().nodes() > 1) {
    return Invalid("--nodes ", spec.placement().nodes(),
                   " needs a cluster, and this run has only this machine; start `seedbed "
                   "coordinator`, and `seedbed worker` on each node");
  }
  if (!HasLabels(machine, spec.placement())) {
    return Invalid("--require names labels that this machine does not have; it needs a cluster");
  }
  for (const pb::Variant& variant : spec.variants()) {
    if (Slots::Idle(machine).Fits(variant.resources())) continue;
    return Invalid("each seed", variant.name().empty() ? "" : " of ", variant.name(), " needs ",
                   Shortfall(machine, variant.resources()));
  }
  return absl::OkStatus();
}

// How many of the run's seeds the roomiest machine holds at once. Where variants differ in size,
// it is their mean size that counts.
int MostAtOnce(const pb::RunSpec& spec, const Hardware& hardware) {
  int most = 0;
  for (const pb::Machine& machine : hardware.machines) {
    if (!HasLabels(machine, spec.placement())) continue;
    const Slots idle = Slots::Idle(machine);
    double share = 0;
    for (const pb::Variant& variant : spec.variants()) {
      share += 1 / std::max<double>(idle.HowMany(variant.resources()), 1e-9);
    }
    most = std::max(most, static_cast<int>(spec.variants_size() / share + 1e-3));
  }
  return most;
}

absl::Status CheckJobs(const pb::RunSpec& spec, std::vector<std::string>* notices) {
  const absl::StatusOr<slurm::JobShape> shape = slurm::JobShape::Of(spec);
  RETURN_IF_ERROR(Annotate(shape.status(), "--slurm"));
  if (shape->node.gpus().empty()) {
    notices->emplace_back("the Slurm jobs get no GPU; --gres=gpu:1 in --slurm asks for one");
  }
  return absl::OkStatus();
}

}  // namespace

bool MayUseGpus(const Request& request) {
  if (request.shared.resources.gpu_millis) return *request.shared.resources.gpu_millis > 0;
  return std::ranges::any_of(request.variants, [](const VariantRequest& variant) {
    return variant.resources.gpu_millis != 0;
  });
}

absl::StatusOr<pb::Resources> FillInResources(const ResourceRequest& request,
                                              const pb::Placement& placement,
                                              const Hardware& hardware) {
  std::vector<const pb::Machine*> allowed;
  for (const pb::Machine& machine : hardware.machines) {
    if (HasLabels(machine, placement)) allowed.push_back(&machine);
  }
  if (allowed.empty()) {
    for (const pb::Machine& machine : hardware.machines) allowed.push_back(&machine);
  }
  const bool wants_card = request.gpu_memory_bytes.value_or(0) > 0;
  const bool no_gpus = !allowed.empty() && std::ranges::all_of(allowed, [](const auto* machine) {
    return machine->gpus().empty();
  });
  pb::Resources resources;
  resources.set_gpu_millis(request.gpu_millis.value_or(no_gpus && !wants_card ? 0 : kWholeGpu));
  resources.set_cpu_millis(
      request.cpu_millis.value_or(DefaultCpus(resources.gpu_millis(), allowed)));
  if (hardware.slurm) {
    const auto job = slurm::SbatchArgs::Parse(*hardware.slurm, NodesOf(placement));
    RETURN_IF_ERROR(Annotate(job.status(), "--slurm"));
    resources.set_gpu_millis(
        request.gpu_millis.value_or(wants_card ? kWholeGpu : slurm::DefaultGpuMillis(*job)));
    resources.set_cpu_millis(
        request.cpu_millis.value_or(slurm::DefaultCpuMillis(*job, resources.gpu_millis())));
  }
  resources.set_memory_bytes(request.memory_bytes.value_or(0));
  resources.set_gpu_memory_bytes(request.gpu_memory_bytes.value_or(0));
  if (wants_card && resources.gpu_millis() == 0) {
    return Invalid("--gpu-memory needs a GPU, but --num-gpus is 0");
  }
  return resources;
}

absl::Status CheckFit(const pb::RunSpec& spec, const Hardware& hardware,
                      std::vector<std::string>* notices) {
  const pb::Placement& placement = spec.placement();
  if (placement.single_node() && placement.nodes() > 1) {
    return Invalid("--single-node and --nodes ", placement.nodes(), " contradict; drop one");
  }
  if (hardware.slurm) return CheckJobs(spec, notices);
  if (hardware.embedded) {
    const pb::Machine& machine = hardware.machines.front();
    RETURN_IF_ERROR(CheckEmbedded(spec, machine));
    if (!machine.warning().empty()) notices->push_back(machine.warning());
  }
  for (const pb::Variant& variant : spec.variants()) {
    const auto holds = [&](const pb::Machine& machine) {
      return HasLabels(machine, placement) && Slots::Idle(machine).Fits(variant.resources());
    };
    if (std::ranges::count_if(hardware.machines, holds) < NodesOf(placement)) {
      notices->push_back(absl::StrCat("too few connected workers can hold a seed of ",
                                      DescribeResources(variant.resources()),
                                      "; the run waits for more"));
      return absl::OkStatus();
    }
  }
  if (!placement.single_node()) return absl::OkStatus();
  const int seeds = static_cast<int>(CountSeeds(spec));
  const int wanted =
      placement.max_parallel() > 0 ? std::min(placement.max_parallel(), seeds) : seeds;
  if (const int most = MostAtOnce(spec, hardware); most < wanted) {
    notices->push_back(absl::StrCat("--single-node: no worker holds all ", seeds,
                                    " seeds at once, so they run in waves of ", std::max(most, 1),
                                    " on one worker"));
  }
  return absl::OkStatus();
}

}  // namespace seedbed::plan
