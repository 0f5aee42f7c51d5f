#include "cli/client/slurm_options.h"

#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/run/slurm/sbatch_args.h"

namespace seedbed {
namespace {

// sbatch also takes GPUs from these variables, and the seeds' defaults must know of them.
void AddGpusOfEnvironment(pb::SlurmRequest* request) {
  for (const auto& [variable, option] :
       {std::pair("SBATCH_GPUS_PER_NODE", "--gpus-per-node="), std::pair("SBATCH_GPUS", "--gpus="),
        std::pair("SBATCH_GRES", "--gres="), std::pair("SBATCH_GPUS_PER_TASK", "--gpus-per-task="),
        std::pair("SBATCH_GPUS_PER_SOCKET", "--gpus-per-socket="),
        std::pair("SBATCH_TRES_PER_TASK", "--tres-per-task=")}) {
    const std::string value = GetEnv(variable).value_or("");
    const absl::StatusOr<slurm::SbatchArgs> given = slurm::SbatchArgs::Parse(*request);
    if (value.empty() || !given.ok() || given->gpus) continue;
    if (given->has_gres && absl::string_view(option) == "--gres=") continue;
    request->add_sbatch_args(option + value);
  }
}

}  // namespace

absl::StatusOr<std::optional<pb::SlurmRequest>> MakeSlurmRequest(const SlurmOptions& options,
                                                                 const pb::RunSpec& resumed) {
  if (!options.sbatch_args && !resumed.has_slurm()) {
    if (options.max_workers) return Invalid("--max-workers needs --slurm");
    if (options.idle_timeout_ms) return Invalid("--idle-timeout needs --slurm");
    if (options.node_gpus) return Invalid("--node-gpus needs --slurm");
    if (options.advertised) return Invalid("--advertise needs --slurm");
    return std::nullopt;
  }
  pb::SlurmRequest request = resumed.slurm();
  if (!resumed.has_slurm()) {
    request.set_max_workers(SlurmOptions::kUsualMaxWorkers);
    request.set_idle_timeout_ms(SlurmOptions::kUsualIdleMinutes * 60'000);
  }
  if (options.node_gpus) request.set_node_gpus(*options.node_gpus);
  if (options.sbatch_args) {
    *request.mutable_sbatch_args() = {options.sbatch_args->begin(), options.sbatch_args->end()};
    AddGpusOfEnvironment(&request);
  }
  if (options.max_workers) request.set_max_workers(*options.max_workers);
  if (options.idle_timeout_ms) request.set_idle_timeout_ms(*options.idle_timeout_ms);
  if (request.idle_timeout_ms() == 0) {
    return Invalid("--idle-timeout must be above 0, or a job might never end");
  }
  RETURN_IF_ERROR(Annotate(slurm::SbatchArgs::Parse(request).status(), "--slurm"));
  return request;
}

}  // namespace seedbed
