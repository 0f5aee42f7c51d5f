#include "coordinator/plan/planner.h"

#include <csignal>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/run/resources.h"
#include "common/rundir/layout.h"
#include "common/rundir/placeholders.h"
#include "coordinator/plan/freezing.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/review.h"
#include "coordinator/plan/run_directory.h"
#include "coordinator/plan/shipping_review.h"
#include "coordinator/plan/trainer.h"
#include "coordinator/plan/variants.h"

namespace seedbed::plan {
namespace {

bool IsHydra(const Request& request) { return !request.hydra.config_name.empty(); }

bool HasOtherData(const Request& request) { return RealPath(request.data_src) != RealPath("data"); }

absl::Status NameAndLocate(const Request& request, Proposal proposal, pb::RunSpec* spec) {
  spec->set_name(Printable(request.name.empty() ? proposal.name : request.name));
  if (!request.run_dir.empty()) {
    proposal.dir = request.run_dir;
    proposal.dir_is_generated = false;
  } else if (proposal.dir.empty()) {
    proposal.dir = DefaultRunDirectory(spec->name(), absl::FromUnixMillis(spec->created_at_ms()));
  }
  ASSIGN_OR_RETURN(*spec->mutable_dir(),
                   FindFreeDirectory(AbsolutePath(proposal.dir), proposal.dir_is_generated));
  return absl::OkStatus();
}

pb::Command TrainCommand(const VariantRequest& variant, const Recipe& recipe,
                         const std::string& run_name) {
  pb::Command command;
  command.mutable_args()->Add(recipe.args.begin(), recipe.args.end());
  for (const std::string& entry : variant.env) {
    if (absl::StrContains(entry, '=')) {
      command.add_env(FillVaried(entry, variant.values));
    } else {
      command.add_passed_env(entry);
    }
  }
  command.mutable_config_env()->Add(recipe.config_env.begin(), recipe.config_env.end());
  command.set_config(recipe.config_template);
  command.add_default_env("WANDB_RUN_GROUP={group}");
  command.add_default_env(absl::StrCat("WANDB_NAME=", EscapePlaceholders(run_name),
                                       variant.name.empty() ? "" : "_{variant}", "_train_{index}"));
  command.add_default_env("WANDB_RUN_ID={group}_train_{index}");
  return command;
}

pb::Command BuiltinMonitor(const Request& request, const Recipe& recipe, const pb::RunSpec& spec,
                           const pb::Variant& variant) {
  pb::Command command;
  const auto add = [&](const char* flag, const std::string& literal) {
    command.add_args(flag);
    command.add_args(EscapePlaceholders(literal));
  };
  command.set_builtin(true);
  for (const char* word : {"seedbed", "monitor", "--input"}) command.add_args(word);
  command.add_args(JoinPath("{run_dir}", variant.folder()));
  for (const std::string& key : spec.monitor_keys()) add("--key", key);
  for (const std::string& source : spec.metrics_from()) add("--metrics-from", source);
  if (!spec.step_key().empty()) add("--step-key", spec.step_key());
  for (const std::string& pattern : spec.metric_patterns()) add("--metric-pattern", pattern);
  if (recipe.diffusion_policy) {
    command.add_args("--use_wandb");
    add("--project", "diffusion_policy_metrics");
    add("--group", variant.group());
    add("--name", recipe.wandb_name);
    add("--id", variant.group() + "_metrics");
    add("--python", request.python);
    if (!recipe.wandb_mode.empty()) command.add_default_env("WANDB_MODE=" + recipe.wandb_mode);
  }
  return command;
}

void AddMonitor(const Request& request, const VariedValues& values, const Recipe& recipe,
                const pb::RunSpec& spec, pb::Variant* variant) {
  pb::Command& monitor = *variant->mutable_monitor();
  if (request.monitor_command.empty()) {
    monitor = BuiltinMonitor(request, recipe, spec, *variant);
  } else {
    monitor.add_args("sh");
    monitor.add_args("-c");
    monitor.add_args(FillVaried(request.monitor_command, values));
    variant->mutable_monitor_resources()->set_cpu_millis(kWholeCpu);
  }
  GiveMonitorItsVariables(variant);
}

absl::Status AddSnapshot(const Request& request, Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  pb::Snapshot& facts = *spec.mutable_snapshot();
  facts.set_source(spec.working_dir());
  facts.set_data_src(AbsolutePath(request.data_src));
  spec.set_working_dir(SnapshotDir(spec.dir()));
  RETURN_IF_ERROR(PlanSnapshot(draft));
  LeadCommandsIntoSnapshot(draft);
  return absl::OkStatus();
}

}  // namespace

void GiveMonitorItsVariables(pb::Variant* variant) {
  if (!variant->has_monitor()) return;
  *variant->mutable_monitor()->mutable_env() = variant->train().env();
  *variant->mutable_monitor()->mutable_passed_env() = variant->train().passed_env();
}

absl::Status AddVariant(const Request& request, const VariantRequest& wanted,
                        const std::string& folder, const Hardware& hardware, Trainer& trainer,
                        Draft* draft) {
  pb::RunSpec& spec = draft->spec;
  pb::Variant& variant = *spec.add_variants();
  variant.set_name(Printable(wanted.name));
  variant.set_folder(folder);
  variant.set_source_variant(wanted.source_variant);
  variant.set_group(RandomId());
  RETURN_IF_ERROR(FillInResources(wanted.resources, spec, hardware, &variant));

  const TaskPlace first_seed(
      spec, {.seed = request.seeds[0], .variant = spec.variants_size() - 1, .index = 0});
  ASSIGN_OR_RETURN(Recipe recipe, trainer.Prepare(wanted, first_seed));
  *variant.mutable_train() = TrainCommand(wanted, recipe, spec.name());
  variant.mutable_train()->set_chdir(FillVaried(request.chdir, wanted.values));
  for (const auto& [name, value] : wanted.values) {
    pb::VariedValue& kept = *variant.add_values();
    kept.set_name(name);
    kept.set_value(value);
  }
  for (const auto& [axis, value] : wanted.coordinates) {
    pb::Coordinate& kept = *variant.add_coordinates();
    kept.set_axis(Printable(axis));
    kept.set_value(Printable(value));
  }
  SetCheckpointOptions(request, spec.hydra(), &variant);
  if (request.monitor) AddMonitor(request, wanted.values, recipe, spec, &variant);
  if (recipe.diffusion_policy) spec.set_diffusion_policy(true);
  draft->configs.push_back(std::move(recipe.config_yaml));
  // The first variant's warnings suffice, since later variants would repeat them.
  if (draft->warnings.empty()) draft->warnings = std::move(recipe.warnings);
  return absl::OkStatus();
}

pb::RunSpec DefaultSettings() {
  pb::RunSpec spec;
  spec.mutable_placement()->set_nodes(1);
  spec.mutable_failure()->set_max_lost(3);
  spec.mutable_failure()->set_monitor_max_retries(3);
  spec.mutable_stop()->set_signal(SIGINT);
  spec.mutable_stop()->set_grace_ms(30'000);
  return spec;
}

void SetCheckpointOptions(const Request& request, bool hydra, pb::Variant* variant) {
  const VariedValues values = ValuesOf(*variant);
  pb::Command& train = *variant->mutable_train();
  if (!request.resume_args.empty()) train.clear_resume_args();
  for (const std::string& arg : request.resume_args) {
    const std::string filled = FillVaried(arg, values);
    train.add_resume_args(hydra ? QuoteCheckpointOverride(filled) : filled);
  }
  if (!request.checkpoint_pattern.empty()) {
    train.set_checkpoint_pattern(FillVaried(request.checkpoint_pattern, values));
  }
}

absl::StatusOr<Draft> MakeDraft(const Request& request, const Hardware& hardware) {
  Draft draft = {.spec = request.settings};
  pb::RunSpec& spec = draft.spec;
  spec.set_id(RandomId());
  AskForWorkers(hardware, &spec);
  spec.set_hydra(IsHydra(request));
  spec.set_created_at_ms(NowMs());
  spec.set_working_dir(AbsolutePath("."));
  if (!IsDirectory(spec.working_dir()) || spec.working_dir()[0] != '/') {
    return Invalid("the working directory has been removed; change to one that exists");
  }
  spec.add_batches()->mutable_seeds()->Add(request.seeds.begin(), request.seeds.end());
  if (IsHydra(request) && spec.monitor_keys().empty()) spec.add_monitor_keys("test/mean_score");

  const bool snapshot = request.snapshot.value_or(IsHydra(request) || HasOtherData(request) ||
                                                  MayNeedShipping(hardware) || spec.has_shipping());
  ASSIGN_OR_RETURN(const std::unique_ptr<Trainer> trainer, IsHydra(request)
                                                               ? MakeHydraTrainer(request, snapshot)
                                                               : MakeCommandTrainer(request));
  ASSIGN_OR_RETURN(std::vector<VariantRequest> variants, ExpandVariants(request));
  ASSIGN_OR_RETURN(variants, trainer->Expand(std::move(variants)));
  ASSIGN_OR_RETURN(const std::vector<std::string> folders, NameFolders(variants));
  ASSIGN_OR_RETURN(Proposal proposal, trainer->Propose(variants[0]));
  RETURN_IF_ERROR(NameAndLocate(request, std::move(proposal), &spec));
  for (size_t i = 0; i < variants.size(); ++i) {
    RETURN_IF_ERROR(AddVariant(request, variants[i], folders[i], hardware, *trainer, &draft));
  }

  RETURN_IF_ERROR(FillInStoppingRule(request, &draft));
  RETURN_IF_ERROR(CheckFit(spec, hardware, &draft.notices));
  ReviewHardware(hardware, &spec, &draft.warnings, &draft.notices);
  if (snapshot) RETURN_IF_ERROR(AddSnapshot(request, &draft));
  RETURN_IF_ERROR(SettleSentPaths(&spec));
  if (MayNeedShipping(hardware)) ReviewShipping(&draft);
  RETURN_IF_ERROR(Review(request, spec, hardware, &draft.warnings));
  return draft;
}

}  // namespace seedbed::plan
