// How large a run's Slurm jobs are. All of them are alike, and follow from its spec alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/roster.h"
#include "common/run/slurm/sbatch_args.h"

namespace seedbed::slurm {

// Holds the run's id in the environment that its jobs are submitted with.
inline constexpr char kSubmittedForVariable[] = "SEEDBED_SUBMITTED_FOR";

// What the user's arguments give is kept, and what they leave open is sized to the largest seed.
struct JobShape {
  // Fails on bad arguments, and where such a job could not hold one of the run's seeds.
  static absl::StatusOr<JobShape> Of(const pb::RunSpec& spec);

  // How many seeds of that size one job runs at once; at least 1.
  int64_t Holds(const pb::Resources& need) const;

  SbatchArgs args;
  // Tells this run's jobs from all others.
  std::string name;
  // The options that size what was left open.
  std::vector<std::string> added;
  // Each of its `args.nodes` nodes.
  pb::Machine node;
  int nodes_per_seed = 1;
  int max_jobs = 1;
};

// "up to 8 Slurm jobs of 8 CPUs, 2 GPUs".
std::string Describe(const JobShape& shape);

// A seed's defaults: one GPU if the job has any, and the same share of its CPUs as of its GPUs.
int64_t DefaultGpuMillis(const SbatchArgs& args);
int64_t DefaultCpuMillis(const SbatchArgs& args, int64_t gpu_millis);

}  // namespace seedbed::slurm
