#include "worker/trainer/inheritance.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {
namespace {

bool StartsWithAny(const std::string& entry, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* it) { return absl::StartsWith(entry, it); });
}

bool BelongsToHost(const std::string& entry) {
  return SlurmJob::DescribesJob(entry) ||
         StartsWithAny(entry, {"SSH_", "TMPDIR=", "XDG_RUNTIME_DIR=", "DISPLAY=", "HOSTNAME="});
}

// Whether Slurm or a prolog set `entry`, in a job that may have been started from some other shell
// than the submitter's. That shell's choice of software and accounts must not reach the seed.
bool LooksSetByJob(const std::string& entry, bool submitter_has_it) {
  if (StartsWithAny(entry, {"KRB5CCNAME=", "CUDA_MPS_"})) return true;
  return !submitter_has_it &&
         !StartsWithAny(entry, {"PYTHON", "CONDA", "VIRTUAL_ENV", "LD_", "WANDB_", "HF_", "MLFLOW_",
                                "OMP_NUM_THREADS="});
}

}  // namespace

Environment InheritedEnvironment(const pb::Launch& launch, Lifetime lifetime,
                                 const Environment& workers) {
  Environment environment(launch.environment().begin(), launch.environment().end());
  if (launch.guest()) {
    // It has been sent only the variables that travel.
    for (const std::string& entry : workers) {
      const std::string name = entry.substr(0, entry.find('='));
      if (!name.starts_with("SEEDBED_") && !GetEnv(environment, name) &&
          std::ranges::count(launch.command().config_env(), name) == 0) {
        environment.push_back(entry);
      }
    }
  } else if (lifetime == Lifetime::kStanding) {
    std::erase_if(environment, BelongsToHost);
    const std::optional<SlurmJob> job = SlurmJob::Of(workers);
    const bool differs_by_job_alone = job && job->InheritedFromRun(launch.key().run_id());
    for (const std::string& entry : workers) {
      const size_t equals = entry.find('=');
      if (equals == std::string::npos || absl::StartsWith(entry, "SEEDBED_")) continue;
      const std::string name = entry.substr(0, equals);
      if (BelongsToHost(entry) || differs_by_job_alone ||
          (job && LooksSetByJob(entry, GetEnv(environment, name).has_value()))) {
        SetEnv(&environment, name, entry.substr(equals + 1));
      }
    }
  }
  std::erase_if(environment, SlurmJob::DescribesRank);
  for (const std::string& name : launch.command().passed_env()) {
    const std::optional<std::string> value =
        GetEnv({launch.environment().begin(), launch.environment().end()}, name);
    if (value) SetEnv(&environment, name, *value);
  }
  return environment;
}

}  // namespace seedbed
