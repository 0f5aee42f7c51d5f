// Starts a Hydra project's seeds with the command line of Diffusion Policy's Ray launcher.
#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/run/variables.h"
#include "common/rundir/placeholders.h"
#include "coordinator/compose/compose.h"
#include "coordinator/compose/quote.h"
#include "coordinator/compose/sweep.h"
#include "coordinator/compose/tree.h"
#include "coordinator/compose/writer.h"
#include "coordinator/plan/hydra_sweep.h"
#include "coordinator/plan/paths.h"
#include "coordinator/plan/trainer.h"
#include "coordinator/plan/variants.h"

namespace seedbed::plan {
namespace {

using compose::Composition;

constexpr char kRunDirKey[] = "multi_run.run_dir";
constexpr char kNameBaseKey[] = "multi_run.wandb_name_base";
constexpr char kOpenBrace[] = "SEEDBED_OPEN_";
constexpr char kCloseBrace[] = "_SEEDBED_CLOSE";

// The template for KEY=PREFIXtrain_i, in which neither Hydra nor a placeholder alters `prefix`.
std::string PerSeedOverride(absl::string_view key, absl::string_view prefix) {
  std::string value =
      EscapePlaceholders(compose::QuoteOverrideValue(absl::StrCat(prefix, "train_0")));
  return absl::StrCat(key, "=", value.replace(value.rfind('0'), 1, "{index}"));
}

// Turns each placeholder into a plain word, which passes through Hydra's grammar whole; and back.
std::string DisguisePlaceholders(absl::string_view text) {
  return FillPlaceholders(text, [](absl::string_view name) -> std::optional<std::string> {
    if (!IsPlaceholder(name)) return std::nullopt;
    return absl::StrCat(kOpenBrace, name, kCloseBrace);
  });
}
std::string RevealPlaceholders(absl::string_view text) {
  return absl::StrReplaceAll(text, {{kOpenBrace, "{"}, {kCloseBrace, "}"}});
}

const compose::Unresolved* FindUnresolved(const Composition& composition, absl::string_view key) {
  for (const compose::Unresolved& value : composition.unresolved) {
    if (value.key == key) return &value;
  }
  return nullptr;
}

// The scalar at `key` as text; empty if there is none, or only the trainer can know it.
std::string TextAt(const Composition& composition, absl::string_view key) {
  const compose::Value* value = compose::FindPath(composition.config, key);
  if (!value || value->is_null() || value->is_container() || FindUnresolved(composition, key)) {
    return "";
  }
  return value->Str() == "???" ? "" : value->Str();
}

absl::Status RequireResolved(const Composition& composition, absl::string_view key,
                             absl::string_view remedy) {
  const compose::Unresolved* value = FindUnresolved(composition, key);
  if (value == nullptr) return absl::OkStatus();
  return Invalid(value->origin.ToString(), ": seedbed needs ", key,
                 ", and cannot work it out: ", value->reason, "; ", remedy);
}

std::string UnresolvedWarning(const std::vector<compose::Unresolved>& values) {
  const std::string more =
      values.size() > 1 ? " and " + Count(std::ssize(values) - 1, "other value") : "";
  return absl::StrCat("config.yaml keeps ", values[0].key, more,
                      " as written, for the trainer to resolve: ", values[0].reason);
}

absl::StatusOr<std::string> FindConfigDir(const HydraProject& project) {
  if (!project.config_dir.empty()) {
    if (IsDirectory(project.config_dir)) return project.config_dir;
    return Invalid("--config-dir: there is no directory ", project.config_dir);
  }
  if (std::string dir = compose::DefaultConfigDir(); IsDirectory(dir)) return dir;
  return Invalid(
      "there is no diffusion_policy/config, configs, config or conf here; run from the project's "
      "folder, or pass --config-dir");
}

// How a seed that starts in the snapshot reaches `path`: in the copy if it has one.
std::string AsSeenFromSnapshot(const std::string& path) {
  if (path[0] != '/' && !absl::StrContains(path, "..")) return path;
  const std::string here = AbsolutePath(".");
  const std::string whole = AbsolutePath(path);
  return IsWithin(whole, here) ? RelativePath(whole, here) : whole;
}

class HydraTrainer : public Trainer {
 public:
  HydraTrainer(const Request& request, std::string config_dir, bool snapshot)
      : request_(request), config_dir_(std::move(config_dir)), snapshot_(snapshot) {}

  absl::StatusOr<std::vector<VariantRequest>> Expand(
      std::vector<VariantRequest> variants) override {
    std::vector<VariantRequest> expanded;
    for (VariantRequest& variant : variants) {
      if (!request_.base_configs.empty() || !variant.settings.empty()) {
        return Invalid(
            "--base-config and --set are for a plain command; a Hydra project takes "
            "overrides, such as training.lr=0.1");
      }
      // A Hydra application has no other arguments.
      variant.overrides.insert(variant.overrides.end(), variant.args.begin(), variant.args.end());
      for (std::string& text : variant.overrides) text = FillVaried(text, variant.values);
      RETURN_IF_ERROR(AdoptConfiguredSweep(&variant));
      RETURN_IF_ERROR(ExpandOne(variant, &expanded));
      RETURN_IF_ERROR(CheckRunSize(expanded.size(), request_.seeds.size()));
    }
    return expanded;
  }

  absl::StatusOr<Proposal> Propose(const VariantRequest& variant) override {
    ASSIGN_OR_RETURN(const Composition composition, Compose(variant, StandIn()));
    Proposal proposal = {.name = TextAt(composition, "name")};
    if (proposal.name.empty()) {
      proposal.name = BaseName(absl::StripSuffix(request_.hydra.config_name, ".yaml"));
    }
    name_ = request_.name.empty() ? proposal.name : request_.name;
    if (!request_.run_dir.empty()) return proposal;

    RETURN_IF_ERROR(RequireResolved(composition, kRunDirKey, "pass --run-dir"));
    proposal.dir = TextAt(composition, kRunDirKey);
    if (absl::string_view rest = absl::StripPrefix(proposal.dir, "./");
        absl::ConsumePrefix(&rest, "data/")) {
      proposal.dir = absl::StrCat(request_.data_src, "/", rest);
    }
    proposal.dir_is_generated = std::ranges::none_of(variant.overrides, [](const auto& text) {
      return OverrideKey(text) == kRunDirKey && !absl::StrContains(text, "${now:");
    });
    return proposal;
  }

  absl::StatusOr<Recipe> Prepare(const VariantRequest& variant,
                                 const TaskPlace& first_seed) override {
    // However it is escaped, Hydra resolves its output directory a second time.
    if (absl::StrContains(first_seed.run_dir, "${")) {
      return Invalid("Hydra cannot run in ", first_seed.run_dir,
                     ", whose path holds '${'; choose another with --run-dir");
    }
    std::set<std::string> variables;
    ASSIGN_OR_RETURN(const Composition composition, Compose(variant, first_seed, &variables));
    std::erase_if(variables, IsEachMachinesOwn);
    ASSIGN_OR_RETURN(const std::vector<std::string> ours, OwnOverrides(composition, first_seed));
    Recipe recipe = {.config_yaml = compose::ToYaml(composition.config),
                     .config_env = {variables.begin(), variables.end()},
                     .warnings = {sweep_warnings_.begin(), sweep_warnings_.end()}};
    for (const std::string& literal :
         {request_.python, ForSeeds(request_.hydra.script),
          "--config-name=" + request_.hydra.config_name, "--config-dir=" + ForSeeds(config_dir_)}) {
      recipe.args.push_back(EscapePlaceholders(literal));
    }
    recipe.args.insert(recipe.args.end(), variant.overrides.begin(), variant.overrides.end());
    for (const std::string& text : ours) {
      recipe.args.push_back(text);
      RETURN_IF_ERROR(CheckNotOverridden(OverrideKey(text), variant, &recipe.warnings));
    }
    std::vector<compose::Unresolved> unknown = composition.unresolved;
    std::erase_if(unknown, [](const compose::Unresolved& value) { return value.secret; });
    if (!unknown.empty()) recipe.warnings.push_back(UnresolvedWarning(unknown));
    recipe.wandb_name = TextAt(composition, kNameBaseKey);
    recipe.wandb_mode = TextAt(composition, "logging.mode");
    recipe.diffusion_policy = !recipe.wandb_name.empty() && composition.config.Find("logging");
    return recipe;
  }

 private:
  std::string ForSeeds(const std::string& path) const {
    return snapshot_ ? AsSeenFromSnapshot(path) : path;
  }

  // A seed to fill placeholders from while the run has no directory yet.
  TaskPlace StandIn() const {
    TaskPlace place(pb::Launch::default_instance());
    place.run_id = place.group = "pending";
    place.run_dir = "/pending";
    place.seed = request_.seeds[0];
    return place;
  }

  // Hydra's grammar has no placeholders, so they are composed as `seed` would have them.
  compose::Request ComposeRequest(const VariantRequest& variant, const TaskPlace& seed) const {
    const Placeholders values = {
        .task = seed, .attempt = 1, .port = 0, .node_rank = 0, .master_addr = "localhost"};
    compose::Request request = {
        .config_dir = config_dir_,
        .config_name = request_.hydra.config_name,
        .now = now_,
        .job = {.name = BaseName(absl::StripSuffix(request_.hydra.script, ".py")),
                .output_dir = seed.Dir()},
        .lenient = true,
        .withhold_secrets = true};
    for (const std::string& text : variant.overrides) {
      request.overrides.push_back(FillPlaceholders(text, values));
    }
    Environment extra;
    for (const std::string& entry : variant.env) {
      if (!absl::StrContains(entry, '=') && GetEnv(entry))
        request.withheld_variables.push_back(entry);
      extra.insert(extra.begin(), FillPlaceholders(FillVaried(entry, variant.values), values));
    }
    request.environment = [extra](const std::string& name) {
      const std::optional<std::string> value = GetEnv(extra, name);
      return value ? value : GetEnv(name);
    };
    return request;
  }

  absl::StatusOr<Composition> Compose(const VariantRequest& variant, const TaskPlace& seed,
                                      std::set<std::string>* variables_read = nullptr) const {
    compose::Request request = ComposeRequest(variant, seed);
    request.variables_read = variables_read;
    absl::StatusOr<Composition> composition = compose::Compose(request);
    if (composition.ok()) return composition;
    std::string message(composition.status().message());
    if (compose::NeedsPython(composition.status())) {
      absl::StrAppend(&message, "\nIf only the trainer's Python has that config, run it as a ",
                      "command:\n  ", EquivalentCommand(variant));
    }
    return Invalid(variant.name.empty() ? "" : "variant " + variant.name + ": ", message);
  }

  std::string EquivalentCommand(const VariantRequest& variant) const {
    const HydraProject& project = request_.hydra;
    std::vector<std::string> words = {request_.python, project.script,
                                      "--config-name=" + project.config_name};
    if (!project.config_dir.empty()) words.push_back("--config-dir=" + project.config_dir);
    words.insert(words.end(), variant.overrides.begin(), variant.overrides.end());
    return absl::StrCat("seedbed run -- ", ShellJoin(words), " ",
                        project.seed_key.empty() ? "seed" : project.seed_key,
                        "={seed} hydra.run.dir={dir}");
  }

  // A fault in the overrides or the config is left for later steps to report.
  absl::Status AdoptConfiguredSweep(VariantRequest* variant) {
    compose::Request request = ComposeRequest(*variant, StandIn());
    const auto points = compose::ExpandSweeps(request, kMaxVariants);
    if (!points.ok()) return absl::OkStatus();
    request.overrides = points->front().overrides;
    const absl::StatusOr<Composition> composition = compose::Compose(request);
    if (!composition.ok()) return absl::OkStatus();
    RETURN_IF_ERROR(composition->sweep.status());
    return AdoptSweep(*composition->sweep, OverrideKey(SeedKey(composition->config).value_or("")),
                      &variant->overrides, &sweep_warnings_);
  }

  absl::Status ExpandOne(const VariantRequest& variant, std::vector<VariantRequest>* out) const {
    compose::Request request = ComposeRequest(variant, StandIn());
    std::ranges::transform(variant.overrides, request.overrides.begin(), DisguisePlaceholders);
    ASSIGN_OR_RETURN(const std::vector<compose::SweepPoint> points,
                     compose::ExpandSweeps(request, kMaxVariants));
    for (const compose::SweepPoint& point : points) {
      const std::string name = absl::StrJoin(point.swept, ",", absl::PairFormatter("="));
      VariantRequest narrowed = Combine(variant, {.name = RevealPlaceholders(name)});
      for (const auto& [key, value] : point.swept) {
        narrowed.coordinates.emplace_back(key, RevealPlaceholders(value));
      }
      for (size_t i = 0; i < point.overrides.size(); ++i) {
        narrowed.overrides[i] = RevealPlaceholders(EscapePlaceholders(point.overrides[i]));
      }
      out->push_back(std::move(narrowed));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> SeedKey(const compose::Value& config) const {
    const std::string& chosen = request_.hydra.seed_key;
    if (chosen.empty()) {
      for (const char* key : {"training.seed", "seed"}) {
        if (compose::FindPath(config, key)) return key;
      }
      return Invalid(
          "the config has neither training.seed nor seed; name the key that takes the "
          "seed with --seed-key");
    }
    if (chosen[0] == '+' || compose::FindPath(config, chosen)) return chosen;
    return Invalid("--seed-key: the config has no key ", chosen, "; to add it, write +", chosen);
  }

  // The overrides that seedbed adds after the user's.
  absl::StatusOr<std::vector<std::string>> OwnOverrides(const Composition& composition,
                                                        const TaskPlace& first_seed) const {
    ASSIGN_OR_RETURN(const std::string seed_key, SeedKey(composition.config));
    RETURN_IF_ERROR(RequireResolved(composition, kNameBaseKey, "override it"));
    std::string base = TextAt(composition, kNameBaseKey);
    if (base.empty()) base = name_;
    std::vector<std::string> overrides = {seed_key + "={seed}"};
    for (std::string text : {
             std::string("task.env_runner.test_start_seed={seedbed:test_start_seed}"),
             PerSeedOverride("logging.name", base + "_"),
             PerSeedOverride("logging.id", absl::StrCat(first_seed.group, "_")),
             "logging.group=" + compose::QuoteOverrideValue(first_seed.group),
         }) {
      if (compose::FindPath(composition.config, OverrideKey(text))) {
        overrides.push_back(std::move(text));
      }
    }
    overrides.push_back(HydraRunDirOverride(first_seed.VariantDir()));
    return overrides;
  }

  // seedbed's own override of a key comes later and wins, so a variant named after that key would
  // be mislabelled.
  static absl::Status CheckNotOverridden(const std::string& key, const VariantRequest& variant,
                                         std::vector<std::string>* warnings) {
    for (const std::string& text : variant.overrides) {
      if (OverrideKey(text) != key || text[0] == '+') continue;
      if (absl::StrContains("," + variant.name, "," + key + "=")) {
        return Invalid("seedbed sets ", key, " for each seed, so it cannot be swept; seeds are ",
                       "given by --seeds");
      }
      warnings->push_back(absl::StrCat("seedbed sets ", key, " for each seed, so the override ",
                                       text, " has no effect"));
    }
    return absl::OkStatus();
  }

  const Request& request_;
  const std::string config_dir_;
  const bool snapshot_;
  const absl::Time now_ = absl::Now();
  // The run's name, once Propose has been called.
  std::string name_;
  std::set<std::string> sweep_warnings_;
};

}  // namespace

std::string QuoteCheckpointOverride(const std::string& arg) {
  const size_t equals = arg.find("={checkpoint}");
  if (arg.starts_with('-') || equals == std::string::npos || equals != arg.find('=')) return arg;
  return arg.substr(0, equals + 1) + compose::InOverrideQuotes(arg.substr(equals + 1), '"');
}

std::string HydraRunDirOverride(const std::string& variant_dir) {
  return PerSeedOverride("hydra.run.dir", variant_dir + "/");
}

absl::StatusOr<std::unique_ptr<Trainer>> MakeHydraTrainer(const Request& request, bool snapshot) {
  if (!request.command.empty()) {
    return Invalid(
        "a run has either a command or --config-name, not both; --python and --script "
        "say how a Hydra project is started");
  }
  ASSIGN_OR_RETURN(std::string config_dir, FindConfigDir(request.hydra));
  return std::make_unique<HydraTrainer>(request, std::move(config_dir), snapshot);
}

}  // namespace seedbed::plan
