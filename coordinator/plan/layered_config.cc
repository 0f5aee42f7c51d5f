#include "coordinator/plan/layered_config.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/placeholders.h"
#include "coordinator/compose/tree.h"
#include "coordinator/compose/writer.h"
#include "coordinator/compose/yaml_reader.h"
#include "coordinator/plan/variants.h"

namespace seedbed::plan {
namespace {

using compose::Value;

Value ValueOfJson(const Json& json) {
  if (json.is_bool()) return Value::Bool(json.as_bool());
  if (json.is_int()) return Value::Int(json.as_int());
  if (json.is_number()) return Value::Float(json.as_number());
  if (json.is_string()) return Value::String(json.as_string());
  if (json.is_null()) return {};
  Value value = json.is_array() ? Value::List() : Value::Map();
  for (const Json& item : json.as_array()) value.items().push_back(ValueOfJson(item));
  for (const auto& [key, member] : json.as_object()) value.Set(key, ValueOfJson(member));
  return value;
}

// Makes JSON of `[{seed}, 1]`, by putting quotes round the placeholders that are in none.
std::string QuoteBarePlaceholders(absl::string_view text) {
  std::string json;
  bool in_string = false;
  while (!text.empty()) {
    size_t length = text[0] == '\\' ? std::min<size_t>(2, text.size()) : 1;
    if (text[0] == '"') in_string = !in_string;
    const size_t close = !in_string && text[0] == '{' ? text.find_first_of("{}", 1) : text.npos;
    const bool bare = close != text.npos && IsPlaceholder(text.substr(1, close - 1));
    if (bare) length = close + 1;
    absl::StrAppend(&json, bare ? "\"" : "", text.substr(0, length), bare ? "\"" : "");
    text.remove_prefix(length);
  }
  return json;
}

Value JsonOrText(absl::string_view text) {
  const absl::StatusOr<Json> json = Json::Parse(QuoteBarePlaceholders(text));
  return json.ok() ? ValueOfJson(*json) : Value::String(text);
}

// The NAME of a map that was written as `{NAME}`, or null.
const std::string* UnquotedPlaceholder(const Value& value) {
  if (!value.is_map() || value.entries().size() != 1) return nullptr;
  const Value::Entry& only = value.entries()[0];
  return only.key.is_string() && only.value.is_null() ? &only.key.as_string() : nullptr;
}

void FillVariedStrings(const VariedValues& values, Value* value) {
  if (value->is_string()) {
    const std::string filled = FillVaried(value->as_string(), values);
    const bool whole = std::ranges::any_of(
        values, [&](const auto& varied) { return value->as_string() == "{" + varied.first + "}"; });
    *value = whole ? JsonOrText(filled) : Value::String(filled);
  } else if (value->is_list()) {
    for (Value& item : value->items()) FillVariedStrings(values, &item);
  } else if (value->is_map()) {
    for (size_t i = 0; i < value->entries().size(); ++i) {
      FillVariedStrings(values, &value->value_at(i));
    }
  }
}

compose::Quoting QuotingForTemplate(absl::string_view text) {
  for (const char* number : {"{seed}", "{index}", "{attempt}", "{port}", "{node_rank}"}) {
    if (text == number) return compose::Quoting::kBare;
  }
  return absl::StrContains(text, '{') ? compose::Quoting::kDouble : compose::Quoting::kAuto;
}

}  // namespace

void RestorePlaceholders(Value* value, absl::FunctionRef<bool(absl::string_view)> is_placeholder) {
  if (const std::string* name = UnquotedPlaceholder(*value); name && is_placeholder(*name)) {
    *value = Value::String("{" + *name + "}").WithOrigin(value->origin());
  } else if (value->is_list()) {
    for (Value& item : value->items()) RestorePlaceholders(&item, is_placeholder);
  } else if (value->is_map()) {
    for (size_t i = 0; i < value->entries().size(); ++i) {
      RestorePlaceholders(&value->value_at(i), is_placeholder);
    }
  }
}

absl::StatusOr<Value> MergeConfigFiles(const std::vector<std::string>& paths) {
  Value merged = Value::Map();
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(Value layer, compose::LoadYamlFile(path));
    if (!layer.is_map()) {
      return Invalid(path, ": a base config must be a map of keys, not ", layer.KindName());
    }
    compose::DeepMerge(merged, std::move(layer));
  }
  return merged;
}

absl::StatusOr<std::string> RenderLayeredConfig(Value base, const VariantRequest& variant) {
  for (size_t i = 0; i < base.entries().size(); ++i) {
    RestorePlaceholders(&base.value_at(i), [&](absl::string_view name) {
      return IsPlaceholder(name) || std::ranges::any_of(variant.values, [&](const auto& varied) {
               return varied.first == name;
             });
    });
  }
  FillVariedStrings(variant.values, &base);
  for (const std::string& setting : variant.settings) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(FillVaried(setting, variant.values), absl::MaxSplits('=', 1));
    RETURN_IF_ERROR(Annotate(compose::SetPath(base, parts.first, JsonOrText(parts.second)),
                             "--set " + Printable(setting)));
  }
  return compose::ToYaml(base, QuotingForTemplate);
}

}  // namespace seedbed::plan
