#include "cli/flags/sweep_keys.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "cli/flags/run_flags.h"

namespace seedbed {
namespace {

Json::Array SchemaTypes(const Flag& key) {
  if (key.value.empty()) return {"boolean"};
  if (key.value == "N") return {"integer"};
  if (key.value == "LIST") return {"array", "string", "integer"};
  if (key.name == "overrides" || absl::StrContains(key.value, '=')) {
    return {"object", "array", "string"};
  }
  if (key.repeatable || absl::EndsWith(key.value, "ARGS'")) return {"array", "string"};
  return {"string", "number"};
}

Json SchemaOfMap(const FlagTable& keys) {
  Json properties;
  for (const Flag& key : keys) {
    Json schema = Json::Object{{"description", key.help}, {"type", SchemaTypes(key)}};
    if (key.name == "variants") {
      Json variant = SchemaOfMap(KeysOfVariant());
      variant.Set("type", Json::Array{"object", "null"});
      schema.Set("type", "object");
      schema.Set("additionalProperties", std::move(variant));
    }
    properties.Set(key.name, schema);
    properties.Set(absl::StrReplaceAll(key.name, {{"-", "_"}}), std::move(schema));
  }
  return Json::Object{
      {"type", "object"}, {"additionalProperties", false}, {"properties", std::move(properties)}};
}

}  // namespace

FlagTable KeysOfVariant() {
  return FlagTable{{"args", "'ARGS'", "appended to the command"},
                   {"overrides", "'ARGS'", "Hydra overrides"}} +
         SomeRunFlags({"env", "set"}) + ResourceFlags();
}

FlagTable KeysOfSweep() {
  return FlagTable{{"command", "'ARGS'", "what each seed runs; no shell is involved"},
                   {"overrides", "'ARGS'", "Hydra overrides; a list of values makes variants"},
                   {"variants", "MAP", "for each name, what that variant has of its own"}} +
         RunFlags();
}

Json SweepFileSchema() {
  Json schema = Json::Object{{"$schema", "http://json-schema.org/draft-07/schema#"},
                             {"title", "seedbed sweep file"}};
  const Json top = SchemaOfMap(KeysOfSweep() + FlagTable{{"$schema", "FILE", "for editors"}});
  for (const auto& [key, value] : top.as_object()) schema.Set(key, value);
  return schema;
}

}  // namespace seedbed
