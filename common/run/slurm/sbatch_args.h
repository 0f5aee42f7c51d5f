// What seedbed must know of the user's SBATCH ARGS. Whatever it does not know is sbatch's to judge.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/roster.h"

namespace seedbed::slurm {

// Amounts are for each node, and absent where the arguments do not give them.
struct SbatchArgs {
  // Refuses a script, and options under which a job could not be a worker or be followed.
  static absl::StatusOr<SbatchArgs> Parse(const pb::SlurmRequest& request, int least_nodes = 1);

  // The CPUs and the memory that come with that many GPUs and CPUs.
  std::optional<int64_t> Cpus(int64_t with_gpus) const;
  std::optional<int64_t> MemoryBytes(int64_t with_gpus, int64_t with_cpus) const;

  // All but --job-name, which the run's id is added to.
  std::vector<std::string> words;
  std::string job_name = "seedbed";
  std::string clusters;
  bool has_gres = false;
  int64_t nodes = 1;
  // For GPUs asked for by the task or socket: the --gpus-per-node that gives a step all of them.
  std::string step_gpus_per_node;
  // Shards or an MPS share count as one of `gpus`.
  std::optional<int64_t> gpus, cpus, cpus_per_gpu;
  std::optional<int64_t> memory_bytes, memory_bytes_per_cpu, memory_bytes_per_gpu;
};

// Stands for `--mem=0`, which is all that a node has.
inline constexpr int64_t kAllMemory = int64_t{1} << 60;

}  // namespace seedbed::slurm
