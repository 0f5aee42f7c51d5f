#include "cli/flags/sweep_file.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/flags/types.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/placeholders.h"
#include "coordinator/compose/writer.h"
#include "coordinator/compose/yaml_reader.h"
#include "coordinator/plan/layered_config.h"
#include "coordinator/plan/variants.h"

namespace seedbed {
namespace {

using compose::Value;

constexpr FlagType<Words> kCommandWords = {Form::kCommand, as::ReadWords};
constexpr FlagType<Words> kHydraOverrides = {Form::kOverrides, as::ReadWords};

// clang-format off
// The keys under each name in `variants`. They fill `options->request.shared`.
FlagTable KeysOfVariant(RunOptions* options) {
  plan::VariantRequest* variant = &options->request.shared;
  FlagTable flags = InScope(kInVariant, RequestFlags(options));
  std::ranges::stable_partition(flags, &Flag::repeatable);  // Lists the resources last.
  return FlagTable{
      {"args", kCommandWords, "'ARGS'", "appended to the command", &variant->args},
      {"overrides", kHydraOverrides, "'ARGS'", "Hydra overrides", &variant->overrides},
  } + std::move(flags);
}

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

absl::StatusOr<std::string> ScalarWord(Value value) {
  plan::RestorePlaceholders(&value, [](absl::string_view) { return true; });
  if (value.is_null()) return Invalid("a value is missing; put an empty one, or null, in quotes");
  if (value.is_container()) return Invalid("expected one value, not ", value.KindName());
  if (absl::StrContains(value.Str(), '\0')) return Invalid("a value holds a NUL character");
  return value.Str();
}

// A list's items, or one value.
absl::StatusOr<Words> ListedWords(const Value& value) {
  Words words;
  for (const Value& item : value.is_list() ? value.items() : std::vector{value}) {
    ASSIGN_OR_RETURN(words.emplace_back(), ScalarWord(item));
  }
  return words;
}

// A list's items, or a line split as a shell would.
absl::StatusOr<Words> CommandWords(const Value& value) {
  if (value.is_list()) return ListedWords(value);
  ASSIGN_OR_RETURN(const std::string line, ScalarWord(value));
  ASSIGN_OR_RETURN(Words words, ShellSplit(line));
  for (const char* word : {"|", "||", "&&", ";", ">", ">>", "<", "2>&1"}) {
    if (std::ranges::count(words, word) > 0) {
      return Invalid("no shell is involved, so ", word, " would be an argument; write sh -c '...'");
    }
  }
  return words;
}

// KEY=VALUE from a map, or as listed.
absl::StatusOr<Words> PairWords(const Value& value) {
  if (!value.is_map()) return ListedWords(value);
  Words words;
  for (const Value::Entry& entry : value.entries()) {
    const absl::StatusOr<std::string> word = ScalarWord(entry.value);
    RETURN_IF_ERROR(Annotate(word.status(), entry.key.Str()));
    words.push_back(entry.key.Str() + "=" + *word);
  }
  return words;
}

// A nested map as --set's dotted keys.
void FlattenSettings(const Value& map, const std::string& prefix, Words* words) {
  for (const Value::Entry& entry : map.entries()) {
    const std::string key = prefix + entry.key.Str();
    const Value& value = entry.value;
    if (value.is_map() && !value.entries().empty()) {
      FlattenSettings(value, key + ".", words);
    } else if (value.is_string() && absl::StrContains(value.Str(), '{') &&
               !Json::Parse(value.Str()).ok()) {
      words->push_back(key + "=" + value.Str());  // Its type is that of what fills it.
    } else {
      words->push_back(key + "=" + compose::ToJson(value));
    }
  }
}

absl::StatusOr<bool> SwitchValue(const Value& value) {
  ASSIGN_OR_RETURN(const std::string word, ScalarWord(value));
  for (const char* yes : {"true", "yes", "on", "1"}) {
    if (absl::EqualsIgnoreCase(word, yes)) return true;
  }
  for (const char* no : {"false", "no", "off", "0"}) {
    if (absl::EqualsIgnoreCase(word, no)) return false;
  }
  return Invalid("expected true or false, not '", Printable(word), "'");
}

absl::StatusOr<const Flag*> FindKey(const FlagTable& keys, const std::string& key) {
  absl::StatusOr<const Flag*> flag = FindFlag(keys, key[0] == '-' ? key : "--" + key);
  if (flag.ok()) return flag;
  Words names;
  for (const Flag& known : keys) names.push_back(known.name);
  std::string hint = DidYouMean(absl::StrReplaceAll(key, {{"_", "-"}}), names);
  if (hint.empty()) {
    hint = names.size() < 10 ? "; a variant takes " + absl::StrJoin(names, ", ")
                             : "; keys are the flags of `seedbed run --help`";
  }
  return Invalid("unknown key", hint);
}

// Reads a file whose scalars are as they were written, so that an argument 1.10 stays 1.10.
class SweepReader {
 public:
  explicit SweepReader(RunOptions* options)
      : request_(options->request), keys_(KeysOfSweep(options)) {}

  absl::Status Read(const Value& root) {
    // The axes go first, since `set` must know their names.
    for (const bool axes : {true, false}) {
      RETURN_IF_ERROR(
          ReadKeys(root, keys_, [&](Form form) { return (form == Form::kAxes) == axes; }));
    }
    for (plan::VariantRequest& variant : request_.variants) {
      variant = plan::Combine(request_.shared, variant);
    }
    request_.shared = {};
    return absl::OkStatus();
  }

 private:
  // A key with no value counts as absent.
  absl::Status ReadKeys(const Value& map, const FlagTable& keys,
                        absl::FunctionRef<bool(Form)> wanted) {
    std::set<const Flag*> seen;
    for (const auto& [key, value] : map.entries()) {
      if (key.Str() == "$schema") continue;
      const absl::StatusOr<const Flag*> flag = FindKey(keys, key.Str());
      RETURN_IF_ERROR(At(key, flag.status()));
      if (!seen.insert(*flag).second) return At(key, Invalid("it is given twice"));
      if (!value.is_null() && wanted((*flag)->form)) RETURN_IF_ERROR(ReadKey(**flag, key, value));
    }
    return absl::OkStatus();
  }

  absl::Status ReadKey(const Flag& flag, const Value& key, const Value& value) {
    if (flag.form == Form::kVariants) return ReadVariants(key, value);
    if (flag.form == Form::kAxes && value.is_map()) return At(key, ReadAxes(value));
    const absl::StatusOr<Words> words = WordsOf(flag, value);
    RETURN_IF_ERROR(At(key, words.status()));
    if (words->empty() && (flag.is_switch() || flag.repeatable())) return absl::OkStatus();
    // The flag's own errors name it.
    return Annotate(value.is_list() ? flag.set({"--" + flag.name, *words}) : flag.SetText(*words),
                    key.origin().ToString());
  }

  absl::StatusOr<Words> WordsOf(const Flag& flag, const Value& value) const {
    const Form form = flag.form;
    if (flag.is_switch()) {
      ASSIGN_OR_RETURN(const bool on, SwitchValue(value));
      return on || form == Form::kToggle ? Words{on ? "true" : "false"} : Words();
    }
    if (form == Form::kSettings && value.is_map()) return Settings(compose::WithYamlTypes(value));
    if (form == Form::kOverrides && value.is_map()) return PairWords(value);
    if (form == Form::kOverrides || form == Form::kCommand) return CommandWords(value);
    if (form == Form::kEach) return ListedWords(value);
    if (flag.repeatable()) return PairWords(value);
    if (form == Form::kList || form == Form::kWords) return ListedWords(value);
    ASSIGN_OR_RETURN(std::string word, ScalarWord(value));
    return Words{std::move(word)};
  }

  absl::Status ReadVariants(const Value& key, const Value& map) {
    if (!map.is_map() || map.entries().empty()) {
      return At(key, Invalid("expected a map from each variant's name to its settings"));
    }
    RETURN_IF_ERROR(At(key, plan::CheckRunSize(map.entries().size(), 1)));
    RunOptions own;
    const FlagTable keys = KeysOfVariant(&own);
    request_.variants.clear();
    for (const auto& [name, settings] : map.entries()) {
      own.request.shared = {.name = Printable(name.Str())};
      if (own.request.shared.name.empty()) return At(name, Invalid("a variant needs a name"));
      if (settings.is_map()) {
        RETURN_IF_ERROR(ReadKeys(settings, keys, [](Form) { return true; }));
      } else if (!settings.is_null()) {
        return At(name, Invalid("expected a map, such as {args: [--lr, 0.1]}"));
      }
      request_.variants.push_back(own.request.shared);
    }
    return absl::OkStatus();
  }

  absl::Status ReadAxes(const Value& map) {
    for (const Value::Entry& entry : map.entries()) {
      ASSIGN_OR_RETURN(Words values, ListedWords(entry.value));
      ASSIGN_OR_RETURN(plan::Axis axis,
                       plan::ParseAxis(entry.key.Str() + "=" + absl::StrJoin(values, ",")));
      if (entry.value.is_list()) axis.values = std::move(values);
      SetAxis(std::move(axis), &request_);
    }
    return absl::OkStatus();
  }

  Words Settings(Value map) const {
    const auto is_placeholder = [&](absl::string_view name) {
      return IsPlaceholder(name) ||
             std::ranges::count(request_.axes, std::string(name), &plan::Axis::name) > 0;
    };
    for (size_t i = 0; i < map.entries().size(); ++i) {
      plan::RestorePlaceholders(&map.value_at(i), is_placeholder);
    }
    Words words;
    FlattenSettings(map, "", &words);
    return words;
  }

  // Puts the key and its line before the message.
  static absl::Status At(const Value& key, const absl::Status& status) {
    return Annotate(status, key.origin().ToString() + ": " + Printable(key.Str()));
  }

  plan::Request& request_;
  const FlagTable keys_;
};

}  // namespace

// clang-format off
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

absl::Status ParseSweepFile(absl::string_view bytes, const std::string& path, RunOptions* options) {
  const absl::StatusOr<Value> text = compose::ParseYaml(bytes, path, compose::Scalars::kAsWritten);
  if (!text.ok()) {
    // The message quotes the line, where braces may be a placeholder that YAML took for a map.
    const absl::string_view message = text.status().message();
    const bool braces = absl::StrContains(message, '{') && absl::StrContains(message, '}');
    return Invalid(message, braces ? "; a word that holds a placeholder may need quotes" : "");
  }
  if (!text->is_map()) {
    return Invalid(path, ": a sweep file is a map of keys, not ", text->KindName());
  }
  if (text->entries().empty()) return Invalid(path, " holds no settings; is it saved?");
  return SweepReader(options).Read(*text);
}

}  // namespace seedbed
