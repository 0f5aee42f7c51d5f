#include "cli/flags/slurm_flags.h"

#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/run/slurm/sbatch_args.h"

namespace seedbed {
namespace {

constexpr int kDefaultMaxWorkers = 8;
constexpr int64_t kDefaultIdleTimeoutMs = 60'000;

// sbatch also takes GPUs from these variables, and the seeds' defaults must know of them.
void AddGpusOfEnvironment(pb::SlurmRequest* request) {
  for (const auto& [variable, option] :
       {std::pair("SBATCH_GPUS_PER_NODE", "--gpus-per-node="), std::pair("SBATCH_GPUS", "--gpus="),
        std::pair("SBATCH_GRES", "--gres=")}) {
    const std::string value = GetEnv(variable).value_or("");
    const absl::StatusOr<slurm::SbatchArgs> given = slurm::SbatchArgs::Parse(*request);
    if (value.empty() || !given.ok() || given->gpus || given->has_gres) continue;
    request->add_sbatch_args(option + value);
  }
}

}  // namespace

// clang-format off
FlagTable SlurmFlags() {
  return {
      {"slurm", "'SBATCH ARGS'", "get workers from Slurm, as jobs with these options"},
      {"max-workers", "N", "with --slurm, the most jobs at once (default 8)"},
      {"idle-timeout", "DURATION", "with --slurm, how long a job stays with no seed (default 1m)"},
      {"advertise", "HOST", "with --slurm and no standing coordinator, this machine's name on the nodes"},
  };
}
// clang-format on

absl::StatusOr<std::optional<pb::SlurmRequest>> ReadSlurmFlags(const Args& args,
                                                               const pb::RunSpec& resumed) {
  if (!args.Has("slurm") && !resumed.has_slurm()) {
    for (const Flag& flag : SlurmFlags()) {
      if (args.Has(flag.name)) return Invalid("--", flag.name, " needs --slurm");
    }
    return std::nullopt;
  }
  pb::SlurmRequest request = resumed.slurm();
  if (!resumed.has_slurm()) {
    request.set_max_workers(kDefaultMaxWorkers);
    request.set_idle_timeout_ms(kDefaultIdleTimeoutMs);
  }
  if (args.Has("slurm")) {
    ASSIGN_OR_RETURN(const auto words, args.Get("slurm", ShellSplit, std::vector<std::string>()));
    *request.mutable_sbatch_args() = {words.begin(), words.end()};
    AddGpusOfEnvironment(&request);
  }
  ASSIGN_OR_RETURN(const int most, args.GetInt("max-workers", request.max_workers(), 1));
  ASSIGN_OR_RETURN(const int64_t idle_ms,
                   args.Get("idle-timeout", ParseDurationMs, request.idle_timeout_ms()));
  if (idle_ms == 0) return Invalid("--idle-timeout must be above 0, or a job might never end");
  request.set_max_workers(most);
  request.set_idle_timeout_ms(idle_ms);
  RETURN_IF_ERROR(Annotate(slurm::SbatchArgs::Parse(request).status(), "--slurm"));
  return request;
}

}  // namespace seedbed
