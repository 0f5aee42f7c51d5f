#include "common/run/slurm/job_shape.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/run/slots.h"

namespace seedbed::slurm {
namespace {

constexpr int64_t kMebibyte = 1 << 20;

int64_t RoundUp(int64_t amount, int64_t unit) { return (amount + unit - 1) / unit; }

pb::Resources LargestSeed(const pb::RunSpec& spec) {
  pb::Resources largest;
  for (const pb::Variant& variant : spec.variants()) {
    const pb::Resources& need = variant.resources();
    largest.set_cpu_millis(std::max(largest.cpu_millis(), need.cpu_millis()));
    largest.set_gpu_millis(std::max(largest.gpu_millis(), need.gpu_millis()));
    largest.set_memory_bytes(std::max(largest.memory_bytes(), need.memory_bytes()));
  }
  return largest;
}

int64_t MostSeedsAtOnce(const pb::RunSpec& spec) {
  const int64_t seeds = CountSeeds(spec);
  const int limit = spec.placement().max_parallel();
  return std::max<int64_t>(limit > 0 ? std::min<int64_t>(seeds, limit) : seeds, 1);
}

void SizeNode(const pb::RunSpec& spec, JobShape* shape) {
  const SbatchArgs& args = shape->args;
  const pb::Resources seed = LargestSeed(spec);
  const int64_t most = MostSeedsAtOnce(spec);
  const int64_t least = spec.placement().single_node() ? most : 1;
  pb::Machine& node = shape->node;

  const int64_t per_card =
      std::max<int64_t>(kWholeGpu / std::max<int64_t>(seed.gpu_millis(), 1), 1);
  const int64_t cards_a_seed = GpuCount(seed);
  const int64_t gpus = args.gpus.value_or(RoundUp(least, per_card) * cards_a_seed);
  for (int64_t card = 0; card < gpus; ++card) node.add_gpus();
  if (!args.gpus && gpus > 0) {
    shape->added.push_back(absl::StrCat(args.has_gres ? "--gpus-per-node=" : "--gres=gpu:", gpus));
  }
  int64_t seeds = cards_a_seed > 0 ? std::min(gpus / cards_a_seed * per_card, most) : least;

  const int64_t cpus =
      args.Cpus(gpus).value_or(std::max<int64_t>(RoundUp(seeds * seed.cpu_millis(), kWholeCpu), 1));
  node.set_cpu_millis(cpus * kWholeCpu);
  // One CPU is not asked for, so that a site's larger default holds.
  if (!args.Cpus(gpus) && cpus > 1) shape->added.push_back(absl::StrCat("--cpus-per-task=", cpus));
  if (seed.cpu_millis() > 0) {
    seeds = std::min(cards_a_seed > 0 ? seeds : most, node.cpu_millis() / seed.cpu_millis());
  }

  const int64_t mebibytes = RoundUp(seed.memory_bytes(), kMebibyte) * std::max<int64_t>(seeds, 1);
  node.set_memory_bytes(args.MemoryBytes(gpus, cpus).value_or(mebibytes * kMebibyte));
  if (!args.MemoryBytes(gpus, cpus) && mebibytes > 0) {
    shape->added.push_back(absl::StrCat("--mem=", mebibytes, "M"));
  }
}

pb::Resources ShownSize(const pb::Machine& node) {
  pb::Resources size = Capacity(node);
  if (size.memory_bytes() == kAllMemory) size.clear_memory_bytes();
  return size;
}

}  // namespace

absl::StatusOr<JobShape> JobShape::Of(const pb::RunSpec& spec) {
  JobShape shape;
  shape.nodes_per_seed = NodesOf(spec.placement());
  ASSIGN_OR_RETURN(shape.args, SbatchArgs::Parse(spec.slurm(), shape.nodes_per_seed));
  shape.name = absl::StrCat(shape.args.job_name, "-", spec.id());
  shape.max_jobs = spec.placement().single_node() ? 1 : std::max(spec.slurm().max_workers(), 1);
  SizeNode(spec, &shape);
  for (const pb::Variant& variant : spec.variants()) {
    if (Slots(shape.node).Fits(variant.resources())) continue;
    return Invalid("a job would have ", DescribeResources(ShownSize(shape.node)), ", but each seed",
                   variant.name().empty() ? "" : " of ", variant.name(), " needs ",
                   DescribeResources(variant.resources()),
                   "; ask Slurm for more, or the seeds for less");
  }
  return shape;
}

int64_t JobShape::Holds(const pb::Resources& need) const {
  return std::max<int64_t>(Slots(node).HowMany(need) * (args.nodes / nodes_per_seed), 1);
}

std::string Describe(const JobShape& shape) {
  return absl::StrCat(shape.max_jobs > 1 ? "up to " : "", Count(shape.max_jobs, "Slurm job"),
                      " of ",
                      shape.args.nodes > 1 ? Count(shape.args.nodes, "node") + " with " : "",
                      DescribeResources(ShownSize(shape.node)));
}

int64_t DefaultGpuMillis(const SbatchArgs& args) {
  return args.gpus.value_or(0) > 0 ? kWholeGpu : 0;
}

int64_t DefaultCpuMillis(const SbatchArgs& args, int64_t gpu_millis) {
  const int64_t gpus = args.gpus.value_or(RoundUp(gpu_millis, kWholeGpu));
  const std::optional<int64_t> cpus = args.Cpus(gpus);
  if (gpu_millis == 0 || gpus == 0 || !cpus) return kWholeCpu;
  return std::max<int64_t>(*cpus * std::min(gpu_millis, gpus * kWholeGpu) / gpus, 1);
}

}  // namespace seedbed::slurm
