// `seedbed run`: a command, a Hydra project or a sweep file, under many seeds.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "cli/client/submit_target.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/flags/sweep_file.h"
#include "cli/flags/sweep_keys.h"
#include "cli/follow/launch.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "coordinator/plan/fit.h"

namespace seedbed {
namespace {

// As against a Hydra override, or a command that lacks its `--`.
bool NamesSweepFile(const std::string& word) {
  if (absl::StartsWith(word, "/dev/")) return true;
  if (absl::StrContains(word, '=') && !Exists(word)) return false;
  return std::ranges::any_of(std::vector{".yaml", ".yml", ".json"}, [&](const char* ending) {
    return absl::EndsWithIgnoreCase(word, ending);
  });
}

// The words that are not flags are the overrides, or the command.
absl::Status ApplyLooseWords(std::vector<std::string> positional, const Args& args,
                             plan::Request* request) {
  const std::vector<std::string>& rest = args.rest();
  if (!request->hydra.config_name.empty()) {
    positional.insert(positional.end(), rest.begin(), rest.end());
    request->shared.overrides = std::move(positional);
    return absl::OkStatus();
  }
  for (const char* flag : {"config-dir", "seed-key", "script", "python"}) {
    if (args.Has(flag)) return Invalid("--", flag, " is for a Hydra project; add --config-name");
  }
  if (!positional.empty()) {
    return Invalid("unexpected '", Printable(positional[0]),
                   "'; a command goes after --, a sweep file ends in .yaml, and Hydra overrides "
                   "need --config-name");
  }
  if (!rest.empty()) request->command = rest;
  return absl::OkStatus();
}

absl::StatusOr<int> RunMain(const Args& typed) {
  if (typed.Has("schema")) {
    PrintResult(SweepFileSchema().Dump({.pretty = true}) + "\n");
    return 0;
  }
  plan::Request request;
  Args merged = typed;
  std::vector<std::string> positional = typed.positional();
  if (!positional.empty() && NamesSweepFile(positional[0])) {
    RETURN_IF_ERROR(LoadSweepFile(positional[0], &request, &merged));
    positional.erase(positional.begin());
  }
  RETURN_IF_ERROR(ApplyRunFlags(typed, &request));
  RETURN_IF_ERROR(ApplyLooseWords(std::move(positional), merged, &request));
  RecordInvocation("run", typed, &request);

  ASSIGN_OR_RETURN(SubmitTarget pool, SubmitTarget::Choose(merged, plan::MayUseGpus(request)));
  ASSIGN_OR_RETURN(const LaunchResult result,
                   PlanAndLaunch(request, pool, ReadOutputFlags(merged)));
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
  seedbed run --num-gpus 0.5 --vary lr=0.1,0.01 -- python train.py --seed {seed} --lr {lr}
  seedbed run --config-name train_diffusion_unet_lowdim_workspace training.num_epochs=500
  seedbed run --base-config base.yaml --set seed={seed} -- python train.py --config {config}

Placeholders: {seed} {index} {dir} {run_dir} {run_id} {group} {variant} {attempt} {port}
{config} {checkpoint} {node_rank} {master_addr}
)",
      .flags = RunFlags() + FlagTable{{"schema", "", "print the JSON Schema of a sweep file"}},
      .run = RunMain,
  };
}

}  // namespace seedbed
