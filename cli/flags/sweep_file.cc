#include "cli/flags/sweep_file.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/sweep_keys.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/placeholders.h"
#include "coordinator/compose/writer.h"
#include "coordinator/compose/yaml_reader.h"
#include "coordinator/plan/layered_config.h"
#include "coordinator/plan/variants.h"

namespace seedbed {
namespace {

using compose::Value;
using Words = std::vector<std::string>;

constexpr size_t kMaxSweepFileBytes = 16 << 20;

// One key's value, read twice: with scalars as they were written, so that an argument 1.10 stays
// 1.10, and with YAML's types, which `set` needs.
struct SweepNode {
  SweepNode Member(size_t i) const {
    const bool same = typed.is_map() && typed.entries().size() == text.entries().size();
    return {text.entries()[i].value, same ? typed.entries()[i].value : text.entries()[i].value};
  }

  const Value& text;
  const Value& typed;
};

Value WithPlaceholders(Value value) {
  plan::RestorePlaceholders(&value, [](absl::string_view) { return true; });
  return value;
}

absl::StatusOr<std::string> ScalarWord(const Value& written) {
  const Value value = WithPlaceholders(written);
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

// What would follow `flag` on a command line, once for each time that it is given.
absl::StatusOr<Words> FlagValues(const Flag& flag, const Value& value) {
  if (flag.repeatable) {
    return absl::StrContains(flag.value, '=') ? PairWords(value) : ListedWords(value);
  }
  if (value.is_list() && (flag.value == "LIST" || absl::EndsWith(flag.value, "ARGS'"))) {
    ASSIGN_OR_RETURN(const Words words, ListedWords(value));
    return Words{flag.value == "LIST" ? absl::StrJoin(words, ",") : ShellJoin(words)};
  }
  ASSIGN_OR_RETURN(std::string word, ScalarWord(value));
  return Words{std::move(word)};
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

class SweepReader {
 public:
  SweepReader(plan::Request* request, Args* args) : request_(*request), args_(*args) {}

  absl::Status Read(const SweepNode& root) {
    // `vary` goes first, since `set` must know its names.
    for (const bool vary : {true, false}) {
      RETURN_IF_ERROR(ForEachKey(root, KeysOfSweep(), [&](const Flag& key, const SweepNode& node) {
        return (key.name == "vary") == vary ? ReadKey(key, node) : absl::OkStatus();
      }));
    }
    for (plan::VariantRequest& variant : request_.variants) {
      variant = plan::Combine(request_.shared, variant);
    }
    request_.shared = {};
    return absl::OkStatus();
  }

 private:
  using KeyReader = absl::FunctionRef<absl::Status(const Flag&, const SweepNode&)>;

  // A key with no value counts as absent.
  absl::Status ForEachKey(const SweepNode& map, const FlagTable& keys, KeyReader read) {
    std::set<const Flag*> seen;
    for (size_t i = 0; i < map.text.entries().size(); ++i) {
      const Value& key = map.text.entries()[i].key;
      if (key.Str() == "$schema") continue;
      const absl::StatusOr<const Flag*> flag = FindKey(keys, key.Str());
      absl::Status status = flag.status();
      if (status.ok() && !seen.insert(*flag).second) status = Invalid("it is given twice");
      if (status.ok() && !map.Member(i).text.is_null()) status = read(**flag, map.Member(i));
      if (!status.ok()) return Locate(status, key);
    }
    return absl::OkStatus();
  }

  // Puts the innermost key and its line before the message.
  absl::Status Locate(const absl::Status& status, const Value& key) {
    if (std::exchange(located_, true)) return status;
    const bool names_flag = absl::StartsWith(status.message(), "--");
    return Annotate(status,
                    key.origin().ToString() + (names_flag ? "" : ": " + Printable(key.Str())));
  }

  absl::Status ReadKey(const Flag& key, const SweepNode& node) {
    if (key.name == "command") {
      ASSIGN_OR_RETURN(request_.command, CommandWords(node.text));
      return absl::OkStatus();
    }
    if (key.name == "variants") return ReadVariants(node);
    if (key.name == "overrides") return ReadVariantKey(key, node, &request_.shared);
    if (key.name == "vary" && node.text.is_map()) return ReadAxes(node.text);
    ASSIGN_OR_RETURN(const Args flag, AsFlag(key, node));
    args_.SetDefault(key.name, flag.GetAll(key.name));
    if (key.name == "snapshot") request_.snapshot = flag.Has(key.name);
    return ApplyRunFlags(flag, &request_);
  }

  absl::Status ReadVariantKey(const Flag& key, const SweepNode& node,
                              plan::VariantRequest* variant) {
    if (key.name == "args") {
      ASSIGN_OR_RETURN(variant->args, CommandWords(node.text));
    } else if (key.name == "overrides") {
      ASSIGN_OR_RETURN(variant->overrides,
                       node.text.is_map() ? PairWords(node.text) : CommandWords(node.text));
    } else {
      ASSIGN_OR_RETURN(const Args flag, AsFlag(key, node));
      return ApplyVariantFlags(flag, variant);
    }
    return absl::OkStatus();
  }

  absl::Status ReadVariants(const SweepNode& node) {
    if (!node.text.is_map() || node.text.entries().empty()) {
      return Invalid("expected a map from each variant's name to its settings");
    }
    RETURN_IF_ERROR(plan::CheckRunSize(node.text.entries().size(), 1));
    const FlagTable keys = KeysOfVariant();
    request_.variants.clear();
    for (size_t i = 0; i < node.text.entries().size(); ++i) {
      const Value& name = node.text.entries()[i].key;
      const SweepNode settings = node.Member(i);
      plan::VariantRequest& variant = request_.variants.emplace_back();
      variant.name = Printable(name.Str());
      if (variant.name.empty()) return Locate(Invalid("a variant needs a name"), name);
      if (settings.text.is_null()) continue;
      if (!settings.text.is_map()) {
        return Locate(Invalid("expected a map, such as {args: [--lr, 0.1]}"), name);
      }
      RETURN_IF_ERROR(ForEachKey(settings, keys, [&](const Flag& key, const SweepNode& value) {
        return ReadVariantKey(key, value, &variant);
      }));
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

  // The command line that says what this key does.
  absl::StatusOr<Args> AsFlag(const Flag& flag, const SweepNode& node) const {
    Args args;
    if (flag.value.empty()) {
      ASSIGN_OR_RETURN(const bool on, SwitchValue(node.text));
      if (on) args.SetDefault(flag.name, {""});
    } else if (flag.name == "set" && node.typed.is_map()) {
      args.SetDefault(flag.name, Settings(node.typed));
    } else {
      ASSIGN_OR_RETURN(Words values, FlagValues(flag, node.text));
      args.SetDefault(flag.name, std::move(values));
    }
    return args;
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

  plan::Request& request_;
  Args& args_;
  bool located_ = false;
};

}  // namespace

absl::Status LoadSweepFile(const std::string& path, plan::Request* request, Args* args) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxSweepFileBytes));
  const absl::StatusOr<Value> text = compose::ParseYaml(bytes, path, compose::Scalars::kAsWritten);
  if (!text.ok()) {
    // The message quotes the line.
    const absl::string_view message = text.status().message();
    const bool braces = absl::StrContains(message, '{') && absl::StrContains(message, '}');
    return Invalid(message, braces ? "; a word that holds a placeholder may need quotes" : "");
  }
  ASSIGN_OR_RETURN(const Value typed, compose::ParseYaml(bytes, path));
  if (!text->is_map()) {
    return Invalid(path, ": a sweep file is a map of keys, not ", text->KindName());
  }
  if (text->entries().empty()) return Invalid(path, " holds no settings; is it saved?");
  return SweepReader(request, args).Read({*text, typed});
}

}  // namespace seedbed
