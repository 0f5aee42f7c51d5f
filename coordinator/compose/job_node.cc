#include "coordinator/compose/job_node.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/quote.h"
#include "coordinator/compose/tree.h"

namespace seedbed::compose {
namespace {

// A map that the schema leaves empty takes any key.
absl::Status CheckAgainstSchema(const Value& value, const Value& schema, const std::string& path) {
  if (!schema.is_container() || IsInterpolation(value)) return absl::OkStatus();
  if (value.kind() != schema.kind()) {
    return Locate(Invalid("must be ", schema.KindName(), ", not ", value.KindName()),
                  value.origin(), path);
  }
  if (schema.is_list() || schema.entries().empty()) return absl::OkStatus();
  for (const auto& [key, child] : value.entries()) {
    const Value* expected = schema.Find(key);
    if (expected == nullptr)
      return Locate(Invalid(DescribeAbsentKey(schema, path, key.Str())), key.origin());
    RETURN_IF_ERROR(CheckAgainstSchema(child, *expected, JoinKeyPath(path, key.Str())));
  }
  return absl::OkStatus();
}

Value LiteralText(absl::string_view text) { return Value::String(EscapeInterpolations(text)); }

// The overrides, sorted and joined as `hydra.job.config.override_dirname` says.
std::string OverrideDirname(const std::vector<Override>& overrides, const Value& config) {
  const auto setting = [&config](const std::string& name) {
    const Value* found = FindPath(config, "hydra.job.config.override_dirname." + name);
    return found != nullptr ? *found : Value();
  };
  const Value excluded = setting("exclude_keys");
  std::vector<std::string> lines;
  for (const Override& override : overrides) {
    if (override.ConfiguresHydra() ||
        (excluded.is_list() &&
         std::ranges::count(excluded.items(), Value::String(override.key)) > 0)) {
      continue;
    }
    lines.push_back(override.text);
  }
  std::ranges::sort(lines);
  return absl::StrReplaceAll(absl::StrJoin(lines, setting("item_sep").Str()),
                             {{"=", setting("kv_sep").Str()}});
}

// Where `hydra.run.dir` cannot be resolved, only what refers to the result fails.
Value OutputDir(const Value& config, const std::string& cwd, Surroundings& surroundings) {
  Resolver resolver(config, surroundings);
  const absl::StatusOr<const TreeNode*> dir = resolver.SelectAnywhere("hydra.run.dir");
  if (!dir.ok() || *dir == nullptr) return Value::String("${hydra.run.dir}");
  return LiteralText(AbsolutePath(JoinPath(cwd, (*dir)->value->Str())));
}

// Hydra sets `hydra.job.env_set` before the trainer reads its config.
void AddJobVariables(const Value& config, Surroundings& surroundings) {
  Resolver resolver(config, surroundings);
  const absl::StatusOr<const TreeNode*> node = resolver.SelectAnywhere("hydra.job.env_set");
  if (!node.ok() || *node == nullptr) return;
  std::vector<Unresolved> unresolved;
  Value variables = resolver.Materialize(**node, &unresolved).value_or(Value());
  for (const Unresolved& value : unresolved) {
    const std::string name = value.key.substr(value.key.rfind('.') + 1);
    surroundings.unknown_variables[name] =
        value.secret ? Withheld(name) : OnlyPythonKnows(value.reason);
  }
  surroundings.environment = [variables = std::move(variables),
                              inherited = surroundings.environment](
                                 const std::string& name) -> std::optional<std::string> {
    const Value* value = variables.Find(name);
    if (value == nullptr) return inherited(name);
    return IsInterpolation(*value) ? std::nullopt : std::optional(value->Str());
  };
}

}  // namespace

absl::Status CheckHydraKeys(const Value& config, const Value& schema) {
  const Value* node = config.Find("hydra");
  return node == nullptr ? absl::OkStatus() : CheckAgainstSchema(*node, schema, "hydra");
}

absl::Status DescribeJob(const Request& request, const std::vector<Override>& overrides,
                         Value choices, Surroundings& surroundings, Value& config) {
  const std::string cwd = AbsolutePath(request.job.cwd.empty() ? "." : request.job.cwd);
  Value own_overrides = Value::List();
  Value task_overrides = Value::List();
  for (const Override& override : overrides) {
    (override.ConfiguresHydra() ? own_overrides : task_overrides)
        .items()
        .push_back(Value::String(override.text));
  }
  std::vector<std::pair<std::string, Value>> facts = {
      {"mode", Value::String("RunMode.RUN")},
      {"overrides.hydra", std::move(own_overrides)},
      {"overrides.task", std::move(task_overrides)},
      {"job.override_dirname", Value::String(OverrideDirname(overrides, config))},
      {"job.config_name", LiteralText(request.config_name)},
      {"runtime.version_base", Value::String("1.3")},
      {"runtime.cwd", LiteralText(cwd)},
      {"runtime.choices", std::move(choices)},
  };
  if (const Value* name = FindPath(config, "hydra.job.name"); name == nullptr || IsMissing(*name)) {
    facts.emplace_back("job.name", LiteralText(request.job.name));
  } else if (name->is_number()) {
    facts.emplace_back("job.name", Value::String(name->Str()));
  }
  const std::string& given_dir = request.job.output_dir;
  if (!given_dir.empty()) facts.emplace_back("run.dir", LiteralText(given_dir));
  for (auto& [key, value] : facts)
    RETURN_IF_ERROR(SetPath(config, "hydra." + key, std::move(value)));
  RETURN_IF_ERROR(
      SetPath(config, "hydra.runtime.output_dir", OutputDir(config, cwd, surroundings)));
  AddJobVariables(config, surroundings);
  return absl::OkStatus();
}

}  // namespace seedbed::compose
