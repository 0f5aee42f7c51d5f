#include "coordinator/compose/compose.h"

#include <utility>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "coordinator/compose/defaults_list.h"
#include "coordinator/compose/editor.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/job_node.h"
#include "coordinator/compose/override.h"
#include "coordinator/compose/repository.h"
#include "coordinator/compose/resolver.h"

namespace seedbed::compose {
namespace {

absl::Status RefuseSweeps(const std::vector<Override>& overrides) {
  for (const Override& override : overrides) {
    if (!override.value.is_sweep()) continue;
    return Locate(
        Invalid("this sweeps over several values, which `seedbed run` makes variants of; "
                "for one value write a list, as in [1,2], or quote it, as in \"key='1,2'\""),
        override.origin);
  }
  return absl::OkStatus();
}

// A mistyped group is taken for a key, so an error about an unknown key may mean that.
absl::Status WithGroupHint(const absl::Status& status, const Override& override,
                           const Repository& repository) {
  if (status.ok() || absl::StrContains(status.message(), "did you mean")) return status;
  const size_t slash = override.key.rfind('/');
  const std::string parent = slash == std::string::npos ? "" : override.key.substr(0, slash);
  const std::string hint = DidYouMean(override.key.substr(slash + 1), repository.Subgroups(parent));
  return hint.empty() || repository.HasGroup(override.key) ? status
                                                           : Invalid(status.message(), hint);
}

absl::Status ApplyValueOverrides(const DefaultsList& list, const Repository& repository,
                                 Editor& editor) {
  for (const Override* override : list.value_overrides) {
    const bool may_be_plugins = repository.uses_plugin() && override->ConfiguresHydra();
    const absl::Status status = editor.Apply(*override, may_be_plugins);
    RETURN_IF_ERROR(Locate(WithGroupHint(status, *override, repository), override->origin));
  }
  return absl::OkStatus();
}

bool IsMultirun(const Value& config, Surroundings& surroundings) {
  Resolver resolver(config, surroundings);
  const TreeNode* mode = resolver.SelectAnywhere("hydra.mode").value_or(nullptr);
  return mode != nullptr && absl::EndsWith(mode->value->Str(), "MULTIRUN");
}

absl::StatusOr<ConfiguredSweep> ReadConfiguredSweep(Resolver& resolver, bool multirun,
                                                    bool lenient) {
  std::vector<Unresolved> left_as_written;
  const auto read = [&](absl::string_view path) -> absl::StatusOr<Value> {
    ASSIGN_OR_RETURN(const TreeNode* node, resolver.SelectAnywhere(path));
    if (node == nullptr) return Value();
    return resolver.Materialize(*node, lenient ? &left_as_written : nullptr);
  };
  ConfiguredSweep sweep = {.multirun = multirun};
  ASSIGN_OR_RETURN(const Value target, read("hydra.sweeper._target_"));
  if (!absl::EndsWith(target.Str(), ".BasicSweeper")) {
    ASSIGN_OR_RETURN(const Value choice, read("hydra.runtime.choices.hydra/sweeper"));
    sweep.plugin = (target.is_null() ? choice : target).Str();
  }
  ASSIGN_OR_RETURN(const Value params, read("hydra.sweeper.params"));
  if (!params.is_map()) return sweep;
  for (const auto& [key, value] : params.entries()) {
    sweep.overrides.push_back(absl::StrCat(key.Str(), "=", value.Str()));
  }
  return sweep;
}

}  // namespace

std::string DefaultConfigDir() {
  for (const char* usual : {"diffusion_policy/config", "configs", "config"}) {
    if (IsDirectory(usual)) return usual;
  }
  return "conf";
}

absl::StatusOr<Composition> Compose(const Request& request) {
  ASSIGN_OR_RETURN(const std::vector<Override> overrides, ParseOverrides(request.overrides));
  RETURN_IF_ERROR(RefuseSweeps(overrides));
  ASSIGN_OR_RETURN(Repository repository, Repository::Open(request, overrides));
  Surroundings surroundings(request);
  ASSIGN_OR_RETURN(DefaultsList list,
                   ExpandDefaults(request.config_name, overrides, repository, surroundings));

  // Not earlier: a defaults list must be resolved, and takes only a file's name from a variable.
  surroundings.withhold_secrets = request.withhold_secrets;
  for (const std::string& name : request.withheld_variables) {
    surroundings.unknown_variables[name] = Withheld(name);
  }
  Editor editor(surroundings);
  for (const PlacedConfig& placed : list.configs) RETURN_IF_ERROR(editor.Merge(placed));
  ASSIGN_OR_RETURN(const ConfigFile* schema, repository.Load("hydra/config"));
  RETURN_IF_ERROR(CheckHydraKeys(editor.config(), schema->content));
  RETURN_IF_ERROR(ApplyValueOverrides(list, repository, editor));
  const bool multirun = IsMultirun(editor.config(), surroundings);  // A job's own mode is RUN.
  RETURN_IF_ERROR(
      DescribeJob(request, overrides, std::move(list.choices), surroundings, editor.config()));

  Composition composition;
  Resolver resolver(editor.config(), surroundings);
  ASSIGN_OR_RETURN(composition.config,
                   resolver.MaterializeJob(request.lenient ? &composition.unresolved : nullptr));
  // Hydra resolves none of these for a single job, so a fault in them fails nothing else.
  composition.sweep = ReadConfiguredSweep(resolver, multirun, request.lenient);
  return composition;
}

}  // namespace seedbed::compose
