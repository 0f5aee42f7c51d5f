// `seedbed run`: a command, a Hydra project or a sweep file, under many seeds.
#include <string>

#include "cli/client/sources.h"
#include "cli/client/submit_target.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/run_line.h"
#include "cli/flags/subcommand.h"
#include "cli/flags/sweep_file.h"
#include "cli/follow/launch.h"
#include "coordinator/plan/fit.h"

namespace seedbed {
namespace {

struct RunCommandOptions : RunOptions {
  bool schema = false;
};

// clang-format off
FlagTable RunCommandFlags(RunCommandOptions* options) {
  return RunFlags(options) + FlagTable{
      {"schema", as::kSwitch, "", "print the JSON Schema of a sweep file", &options->schema, {.topic = Topic::kConfigs}},
  };
}
// clang-format on

absl::StatusOr<int> RunMain(const RunCommandOptions& typed, const Args& args) {
  if (typed.schema) {
    PrintResult(JsonText(SweepFileSchema()));
    return 0;
  }
  RunOptions options;
  RETURN_IF_ERROR(ReadRunLine(args, &options));
  RecordInvocation("run", args, &options.request);

  ASSIGN_OR_RETURN(SubmitTarget pool,
                   SubmitTarget::Choose(options.pool, plan::MayUseGpus(options.request)));
  RETURN_IF_ERROR(AddSources(options.sources, options.pool.client, pool, &options.request));
  ASSIGN_OR_RETURN(const LaunchResult result,
                   PlanAndLaunch(options.request, pool, OutputOf(options), SettleSources));
  return result.exit_status;
}

}  // namespace

Subcommand RunCommand() {
  return {
      .name = "run",
      .summary = "run a training under many seeds",
      .usage = {"[flags] -- COMMAND...", "--config-name NAME [flags] [--] OVERRIDE...",
                "SWEEP.yaml [flags]"},
      .description =
          R"(Runs a command or a Hydra project once for each seed, in a directory of its own.
A sweep file's keys are these flags' names, with command, overrides and variants.

  seedbed run --seeds 0-9 -- python train.py --seed {seed} --out {dir}
  seedbed run --vary lr=0.1,0.01 -- python train.py --seed {seed} --lr {lr} --out {dir}
  seedbed run --config-name train_diffusion_unet_lowdim_workspace training.num_epochs=500
  seedbed run --base-config base.yaml --set seed={seed} -- python train.py --config {config}
  seedbed run --each last -- python eval.py --checkpoint {source.checkpoint} --out {dir}

Placeholders: {seed} {index} {dir} {run_dir} {run_id} {group} {variant} {attempt} {port}
{config} {checkpoint} {node_rank} {master_addr} {worker.gpus} {source.dir} {source.checkpoint}
)",
      .handler = Handle(RunCommandFlags, RunMain),
      .exits_as_run = true,
  };
}

}  // namespace seedbed
