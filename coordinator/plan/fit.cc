#include "coordinator/plan/fit.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/packing.h"
#include "common/run/sizing.h"
#include "common/run/slots.h"
#include "common/run/slurm/job_shape.h"
#include "common/run/warnings.h"

namespace seedbed::plan {
namespace {

std::vector<const pb::Machine*> AllowedMachines(const Hardware& hardware,
                                                const pb::Placement& placement) {
  std::vector<const pb::Machine*> allowed;
  for (const pb::Machine& machine : hardware.machines) {
    if (HasLabels(machine, placement)) allowed.push_back(&machine);
  }
  return allowed;
}

// Why the machine of an embedded run cannot hold a seed.
std::string Shortfall(const pb::Machine& machine, const pb::Resources& need) {
  const Lack lack = WhatLacks(need, Capacity(machine));
  pb::Resources part;
  const auto but = [&](const std::string& have, const char* other_remedy = "") {
    return absl::StrCat(DescribeResources(part), ", but this machine has ", have, "; ",
                        RemedyFor(lack), other_remedy);
  };
  switch (lack) {
    case Lack::kGpus:
      part.set_gpu_millis(need.gpu_millis());
      return but(Count(machine.gpus_size(), "GPU") +
                     (machine.warning().empty() ? "" : " (" + machine.warning() + ")"),
                 ", or declare more with --local-gpus");
    case Lack::kCpus:
      part.set_cpu_millis(need.cpu_millis());
      return but(FormatMillis(machine.cpu_millis()), ", or declare more with --local-cpus");
    case Lack::kMemory:
      part.set_memory_bytes(need.memory_bytes());
      return but(FormatBytes(machine.memory_bytes()));
    case Lack::kGpuMemory: {
      int64_t most = 0;
      for (const pb::Gpu& gpu : machine.gpus()) {
        most = std::max(most, gpu.memory_bytes() - gpu.reserved_memory_bytes());
      }
      part.set_gpu_memory_bytes(need.gpu_memory_bytes());
      return but("too few cards of that size (an idle one has at most " + FormatBytes(most) +
                 " free)");
    }
    default:
      part.set_gpu_millis(need.gpu_millis());
      return but("too few whole cards");
  }
}

// What to change so that the roomiest of `machines` holds a seed; empty if it does, or there is
// none.
std::string RemedyAmong(const std::vector<const pb::Machine*>& machines,
                        const pb::Resources& need) {
  if (machines.empty()) return "";
  const auto fits = [&](const pb::Machine* machine) { return Slots::Idle(*machine).Fits(need); };
  if (std::ranges::any_of(machines, fits)) return "";
  const pb::Machine* roomiest = *std::ranges::max_element(
      machines, {}, [](const pb::Machine* machine) { return Slots::Idle(*machine).room(); });
  return RemedyFor(WhatLacks(need, Capacity(*roomiest)));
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
    notices->emplace_back(
        "the Slurm jobs ask for no GPU; --gres=gpu:1 in --slurm does, and --node-gpus declares "
        "those that come with a node");
  }
  for (const pb::Variant& variant : spec.variants()) {
    const pb::Resources& need = variant.resources();
    if (IsPacked(need) &&
        shape->node.cpu_millis() < (shape->node.gpus_size() + 1) * need.cpu_millis()) {
      return Invalid(
          "--num-gpus auto: the Slurm jobs have CPUs for only one seed a card; ask for "
          "more in --slurm, as with --cpus-per-task=8");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckConfinement(const pb::RunSpec& spec) {
  for (const pb::Variant& variant : spec.variants()) {
    const pb::Resources& need = variant.resources();
    if (spec.confinement().pin() && need.cpu_millis() < kWholeCpu) {
      return Invalid("--pin gives whole CPUs, and a seed has ", FormatMillis(need.cpu_millis()),
                     "; raise --num-cpus to 1 or more");
    }
    if (spec.confinement().enforce_memory() && need.memory_bytes() == 0) {
      return Invalid("--enforce-memory needs a limit for every seed; add one, as in --memory 16G");
    }
  }
  return absl::OkStatus();
}

}  // namespace

void AskForWorkers(const Hardware& hardware, pb::RunSpec* spec) {
  spec->clear_slurm();
  spec->clear_ssh();
  if (hardware.slurm) *spec->mutable_slurm() = *hardware.slurm;
  if (hardware.ssh) *spec->mutable_ssh() = *hardware.ssh;
}

bool MayNeedShipping(const Hardware& hardware) {
  return hardware.ssh || std::ranges::any_of(hardware.machines, &pb::Machine::workspace);
}

bool MayUseGpus(const Request& request) {
  if (request.shared.resources.gpu_millis) return *request.shared.resources.gpu_millis != 0;
  return std::ranges::any_of(request.variants, [](const VariantRequest& variant) {
    return variant.resources.gpu_millis != 0;
  });
}

absl::Status FillInResources(const ResourceRequest& request, const pb::RunSpec& spec,
                             const Hardware& hardware, pb::Variant* variant) {
  const pb::Placement& placement = spec.placement();
  const bool packed = request.gpu_millis == kAutoGpus;
  if (packed && NodesOf(placement) > 1) {
    return Invalid(
        "--num-gpus auto shares one card, and --nodes spans several workers; give "
        "--num-gpus a number");
  }
  const bool wants_card = request.gpu_memory_bytes.value_or(0) > 0;
  if (wants_card && request.gpu_millis == 0) {
    return Invalid("--gpu-memory needs a GPU, but --num-gpus is 0");
  }
  pb::Resources& resources = *variant->mutable_resources();
  resources.set_gpu_millis(packed ? kWholeGpu : request.gpu_millis.value_or(kWholeGpu));
  resources.clear_packing_group();
  if (packed) resources.set_packing_group(spec.id());
  resources.set_cpu_millis(request.cpu_millis.value_or(0));
  resources.set_memory_bytes(request.memory_bytes.value_or(0));
  resources.set_gpu_memory_bytes(request.gpu_memory_bytes.value_or(0));
  const bool default_gpus = !request.gpu_millis && !wants_card;
  variant->set_gpus_unsettled(!hardware.slurm && default_gpus);
  variant->set_cpus_unsettled(!hardware.slurm && !request.cpu_millis);
  if (hardware.slurm) {
    const auto job = slurm::SbatchArgs::Parse(*hardware.slurm, NodesOf(placement));
    RETURN_IF_ERROR(Annotate(job.status(), "--slurm"));
    if (default_gpus) resources.set_gpu_millis(slurm::DefaultGpuMillis(*job));
    const int64_t share = slurm::DefaultCpuMillis(*job, resources.gpu_millis());
    resources.set_cpu_millis(
        request.cpu_millis.value_or(packed ? std::min(share, kWholeCpu) : share));
  } else if (const auto allowed = AllowedMachines(hardware, placement); !allowed.empty()) {
    SettleDefaults(allowed, variant);
  } else {
    GuessDefaults(AllowedMachines(hardware, pb::Placement()), variant);
  }
  return absl::OkStatus();
}

absl::Status CheckFit(const pb::RunSpec& spec, const Hardware& hardware,
                      std::vector<std::string>* notices) {
  const pb::Placement& placement = spec.placement();
  if (placement.single_node() && placement.nodes() > 1) {
    return Invalid("--single-node and --nodes ", placement.nodes(), " contradict; drop one");
  }
  RETURN_IF_ERROR(CheckConfinement(spec));
  if (hardware.slurm) return CheckJobs(spec, notices);
  if (hardware.embedded) RETURN_IF_ERROR(CheckEmbedded(spec, hardware.machines.front()));
  const std::vector<const pb::Machine*> allowed = AllowedMachines(hardware, placement);
  for (const pb::Variant& variant : spec.variants()) {
    const pb::Resources& need = variant.resources();
    const auto holds = [&](const pb::Machine* machine) { return Slots::Idle(*machine).Fits(need); };
    if (std::ranges::count_if(allowed, holds) >= NodesOf(placement)) continue;
    if (hardware.ssh && std::ssize(hardware.machines) == hardware.ssh->hosts_size()) {
      const std::string remedy = RemedyAmong(allowed, need);
      return Invalid("too few of the hosts can hold a seed of ", DescribeResources(need), "; ",
                     remedy.empty() ? "name more in --ssh, or drop --require" : remedy);
    }
    std::string notice = absl::StrCat("too few connected workers can hold a seed of ",
                                      DescribeResources(need), "; the run waits for more");
    if (IsUnsettled(variant)) notice += ", and the first to join settles the seeds' default size";
    if (const std::string remedy = RemedyAmong(allowed, need); !remedy.empty()) {
      notice += ", unless you " + remedy;
    }
    notices->push_back(std::move(notice));
    return absl::OkStatus();
  }
  // How many packed seeds a worker holds is not known yet.
  if (!placement.single_node() || IsPacked(spec.variants(0).resources())) return absl::OkStatus();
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

absl::Status CheckSomeWorkerFits(const pb::Variant& variant, const pb::Placement& placement,
                                 const Hardware& hardware) {
  const std::string remedy = RemedyAmong(AllowedMachines(hardware, placement), variant.resources());
  if (hardware.slurm || remedy.empty()) return absl::OkStatus();
  return Invalid("no worker of the run can hold a seed of ", DescribeResources(variant.resources()),
                 "; ", remedy);
}

void ReviewHardware(const Hardware& hardware, pb::RunSpec* spec, std::vector<std::string>* warnings,
                    std::vector<std::string>* notices) {
  // By their encodings, since variants are many and their sizes few.
  std::map<std::string, pb::Resources> needs;
  for (const pb::Variant& variant : spec->variants()) {
    const pb::Resources& need = variant.resources();
    if (need.gpu_millis() > 0) needs.emplace(need.SerializeAsString(), need);
  }
  Sentences found;
  std::set<std::string> models;
  for (const pb::Machine* machine : AllowedMachines(hardware, spec->placement())) {
    AddWarning(WarningOf(*machine), &found);
    if (hardware.embedded && machine->warning_is_routine() && !machine->warning().empty()) {
      notices->push_back(machine->warning());
    }
    for (const pb::Gpu& gpu : machine->gpus()) {
      if (!needs.empty() && !gpu.model().empty()) models.insert(gpu.model());
      for (const auto& [key, need] : needs) WarnOfDevice(*machine, gpu, need, &found);
    }
  }
  for (const std::string& warning : found) {
    warnings->push_back(warning);
    AddWarning(warning, spec->mutable_warnings());
  }
  if (models.size() > 1) {
    notices->push_back(absl::StrCat(
        "the GPUs are of different models (", ListSome({models.begin(), models.end()}),
        "), and seeds may run on any; --gpu-memory, ",
        hardware.embedded ? "or CUDA_VISIBLE_DEVICES," : "or --require,", " keeps them to some"));
  }
}

}  // namespace seedbed::plan
