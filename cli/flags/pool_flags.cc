#include "cli/flags/pool_flags.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/flags/types.h"

namespace seedbed {

// clang-format off
FlagTable AccessFlags(ClientOptions* options) {
  return {
      {"access", as::kText, "FILE", "the cluster's access file (default: SEEDBED_ACCESS, else SEEDBED_HOME/access.json)",
       &options->access_file, {.topic = Topic::kPool}},
      {"address", as::kText, "HOST:PORT", "reach its coordinator here instead; 'auto' as in the file, 'local' for no cluster",
       &options->address, {.topic = Topic::kPool, .aliases = {"--ray-address", "-ra"}}},
  };
}

FlagTable ConnectionFlags(ClientOptions* options) {
  return FlagTable{{"local", as::kSwitch, "", "keep to this machine, even where there is a cluster", &options->local, {.topic = Topic::kPool}}} +
         AccessFlags(options);
}

FlagTable PoolFlags(PoolOptions* options) {
  constexpr FlagType<int64_t> kCpus = {Form::kInteger, as::kMillis.read};
  constexpr FlagType<Words> kHosts = {Form::kList, [](const Given& given) -> absl::StatusOr<Words> {
    return Words(absl::StrSplit(absl::StrJoin(given.words, ","), ','));
  }};
  SlurmOptions* slurm = &options->slurm;
  const FlagTraits for_slurm = {.topic = Topic::kSlurm, .is_moot = [=] { return options->client.local || options->local_cpu_millis || options->local_gpus; }};
  return FlagTable{
      {"local-cpus", kCpus, "N", "run here, as if it had this many CPUs", &options->local_cpu_millis, {.topic = Topic::kPool}},
      {"local-gpus", as::kCount, "N", "run here, as if it had this many GPUs", &options->local_gpus, {.topic = Topic::kPool}},
  } + ConnectionFlags(&options->client) + FlagTable{
      {"slurm", as::kWords, "'SBATCH ARGS'", "get workers from Slurm, as jobs with these options", &slurm->sbatch_args, for_slurm},
      {"max-workers", as::kPositiveInt, "N",
       absl::StrCat("with --slurm, the most jobs at once (default ", SlurmOptions::kUsualMaxWorkers, ")"), &slurm->max_workers, for_slurm},
      {"idle-timeout", as::kDurationMs, "DURATION",
       absl::StrCat("with --slurm, how long a job stays with no seed (default ", SlurmOptions::kUsualIdleMinutes, "m)"), &slurm->idle_timeout_ms, for_slurm},
      {"node-gpus", as::kCount, "N", "with --slurm, where GPUs are not asked for: how many come with each node", &slurm->node_gpus, for_slurm},
      {"advertise", as::kText, "HOST", "with --slurm and no standing coordinator, this machine's name on the nodes", &slurm->advertised, {.topic = Topic::kSlurm}},
      {"ssh", kHosts, "HOST,HOST", "run the seeds on these machines, through your ssh; 'local' adds this one", &options->ssh.hosts,
       {.topic = Topic::kSsh, .is_moot = [=] { return options->client.local; }}},
      {"worker-timeout", as::kDurationMs, "DURATION",
       absl::StrCat("with --ssh, how long a host may be silent before its seeds may restart elsewhere (default ", SshOptions::kUsualTimeoutMinutes, "m)"),
       &options->ssh.worker_timeout_ms, {.topic = Topic::kSsh, .is_moot = [=] { return options->client.local; }}},
  };
}
// clang-format on

}  // namespace seedbed
