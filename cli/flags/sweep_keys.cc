#include "cli/flags/sweep_keys.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_replace.h"
#include "cli/flags/types.h"

namespace seedbed {
namespace {

constexpr FlagType<Words> kCommandWords = {Form::kCommand, as::ReadWords};
constexpr FlagType<Words> kHydraOverrides = {Form::kOverrides, as::ReadWords};

// clang-format off
Json SchemaTypes(Form form) {
  switch (form) {
    case Form::kSwitch: case Form::kToggle: return Json::Array{"boolean"};
    case Form::kInteger: return Json::Array{"integer"};
    case Form::kWord: case Form::kLine: return Json::Array{"string", "number"};
    case Form::kList: return Json::Array{"array", "string", "integer"};
    case Form::kWords: case Form::kCommand: case Form::kEach: case Form::kGreedy:
      return Json::Array{"array", "string"};
    case Form::kPairs: case Form::kAxes: case Form::kSettings: case Form::kOverrides:
      return Json::Array{"object", "array", "string"};
    case Form::kVariants: break;
  }
  return "object";
}
// clang-format on

Json SchemaOfMap(const FlagTable& keys) {
  Json properties;
  for (const Flag& key : keys) {
    Json schema = Json::Object{{"description", key.help}, {"type", SchemaTypes(key.form)}};
    if (key.form == Form::kVariants) {
      RunOptions unused;
      Json variant = SchemaOfMap(KeysOfVariant(&unused));
      variant.Set("type", Json::Array{"object", "null"});
      schema.Set("additionalProperties", std::move(variant));
    }
    properties.Set(key.name, schema);
    properties.Set(absl::StrReplaceAll(key.name, {{"-", "_"}}), std::move(schema));
  }
  return Json::Object{
      {"type", "object"}, {"additionalProperties", false}, {"properties", std::move(properties)}};
}

}  // namespace

// clang-format off
FlagTable KeysOfVariant(RunOptions* options) {
  plan::VariantRequest* variant = &options->request.shared;
  FlagTable flags = InScope(kInVariant, RequestFlags(options));
  std::ranges::stable_partition(flags, &Flag::repeatable);  // Lists the resources last.
  return FlagTable{
      {"args", kCommandWords, "'ARGS'", "appended to the command", &variant->args},
      {"overrides", kHydraOverrides, "'ARGS'", "Hydra overrides", &variant->overrides},
  } + std::move(flags);
}

FlagTable KeysOfSweep(RunOptions* options) {
  plan::Request* request = &options->request;
  return FlagTable{
      {"command", kCommandWords, "'ARGS'", "what each seed runs; no shell is involved", &request->command},
      {"overrides", kHydraOverrides, "'ARGS'", "Hydra overrides; a list of values makes variants", &request->shared.overrides},
      {"variants", Form::kVariants, "MAP", "for each name, what that variant has of its own"},
  } + RunFlags(options);
}
// clang-format on

Json SweepFileSchema() {
  Json schema = Json::Object{{"$schema", "http://json-schema.org/draft-07/schema#"},
                             {"title", "seedbed sweep file"}};
  RunOptions unused;
  const Json top = SchemaOfMap(KeysOfSweep(&unused) +
                               FlagTable{{"$schema", Form::kWord, "FILE", "for editors"}});
  for (const auto& [key, value] : top.as_object()) schema.Set(key, value);
  return schema;
}

}  // namespace seedbed
