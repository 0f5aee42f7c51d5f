
#include <ctime>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "common/base/secrets.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/eval.h"
#include "coordinator/compose/resolver.h"
#include "coordinator/compose/yaml_reader.h"

namespace seedbed::compose {
namespace {

using ResolverResult = absl::StatusOr<const TreeNode*>;

struct ResolverCall {
  const std::vector<const TreeNode*>& arguments;
  const TreeNode& at;
  Resolver& resolver;

  const Value& first() const { return *arguments[0]->value; }
  const std::string& text() const { return first().as_string(); }
  bool has_default() const { return arguments.size() > 1; }
  ResolverResult Give(Value value) const { return resolver.KeepComputed(std::move(value), at); }
};

ResolverResult ResolveEnv(const ResolverCall& call) {
  const Surroundings& surroundings = call.resolver.surroundings();
  const auto unknown = surroundings.unknown_variables.find(call.text());
  if (unknown != surroundings.unknown_variables.end()) return unknown->second;
  const bool secret = NamesSecret(call.text()) || NamesSecret(call.at.Path());
  if (!secret && surroundings.variables_read != nullptr)
    surroundings.variables_read->insert(call.text());
  if (const std::optional<std::string> found = surroundings.environment(call.text())) {
    if (secret && surroundings.withhold_secrets) return Withheld(call.text());
    return call.Give(Value::String(*found));
  }
  if (!call.has_default()) {
    return OnlyPythonKnows("environment variable '", call.text(), "' is not set");
  }
  const Value& fallback = *call.arguments[1]->value;
  return call.Give(fallback.is_null() ? Value() : Value::String(fallback.Str()));
}

ResolverResult FoundOrDefault(const ResolverResult& found, const ResolverCall& call) {
  if (!found.ok() || (*found != nullptr && !IsMissing(*(*found)->value))) return found;
  return call.has_default() ? call.arguments[1] : call.Give(Value());
}

ResolverResult ResolveSelect(const ResolverCall& call) {
  return FoundOrDefault(call.resolver.Select(call.at, call.text()), call);
}

ResolverResult ResolveHydra(const ResolverCall& call) {
  if (call.text() == "runtime.version" || absl::StartsWith(call.text(), "runtime.config_sources")) {
    return OnlyPythonKnows("hydra.", call.text(), " depends on the trainer's installation");
  }
  const absl::string_view dot = call.text().empty() || call.text()[0] == '.' ? "" : ".";
  return FoundOrDefault(call.resolver.SelectAnywhere(absl::StrCat("hydra", dot, call.text())),
                        call);
}

ResolverResult ResolveDeprecated(const ResolverCall& call) {
  if (call.has_default() && !call.arguments[1]->value->is_string()) {
    return Invalid("the message of oc.deprecated must be a string");
  }
  ASSIGN_OR_RETURN(const TreeNode* found, call.resolver.Select(call.at, call.text()));
  return found != nullptr ? found : call.resolver.Require(call.at, call.text());
}

ResolverResult ResolveDecode(const ResolverCall& call) {
  if (call.first().is_null()) return call.arguments[0];
  if (!call.first().is_string()) {
    return Invalid("oc.decode needs a string, not ", call.first().KindName());
  }
  RETURN_IF_ERROR(call.resolver.surroundings().budget.SpendOn(call.first()));
  ASSIGN_OR_RETURN(const Term term, ParseArgument(call.text()));
  return call.resolver.Evaluate(term, call.at);
}

ResolverResult ResolveCreate(const ResolverCall& call) {
  if (call.first().is_null()) return call.arguments[0];
  if (call.first().is_container()) return call.resolver.KeepConfig(call.first(), call.at);
  if (!call.first().is_string()) {
    return Invalid("oc.create needs a map, a list or YAML text, not ", call.first().KindName());
  }
  // Reading YAML is slow, so the text counts as if all of it were short values.
  RETURN_IF_ERROR(call.resolver.surroundings().budget.Spend(call.text().size() / 2, 0));
  ASSIGN_OR_RETURN(Value config, ParseOmegaConf(call.text(), "the text given to oc.create"));
  return call.resolver.KeepConfig(std::move(config), call.at);
}

// A list with an item for each key of the map that the call names.
template <typename MakeItem>
ResolverResult ListByKey(const ResolverCall& call, const MakeItem& make_item) {
  ASSIGN_OR_RETURN(const TreeNode* map, call.resolver.Require(call.at, call.text()));
  if (!map->HasChildren() || !map->value->is_map()) {
    return Invalid("'", call.text(), "' is ", map->value->KindName(), ", not a map of the config");
  }
  RETURN_IF_ERROR(call.resolver.surroundings().budget.Spend(
      0, map->value->entries().size() * call.text().size()));
  std::vector<Value> items;
  for (const Value::Entry& entry : map->value->entries()) {
    items.emplace_back(make_item(entry.key)).set_origin(call.at.value->origin());
  }
  return call.resolver.KeepConfig(Value::List(std::move(items)), call.at);
}

ResolverResult ResolveKeys(const ResolverCall& call) {
  return ListByKey(call, [](const Value& key) { return key; });
}

ResolverResult ResolveValues(const ResolverCall& call) {
  // The items lie a level deeper than the call, so a relative path needs one more dot.
  const absl::string_view dot = absl::StartsWith(call.text(), ".") ? "." : "";
  return ListByKey(call, [&](const Value& key) {
    return Value::String(absl::StrCat("${", dot, call.text(), ".", key.Str(), "}"));
  });
}

ResolverResult ResolveNow(const ResolverCall& call) {
  const absl::Time now = call.resolver.surroundings().now;
  const time_t seconds = absl::ToTimeT(now);
  const std::string micros =
      absl::StrFormat("%06d", absl::ToInt64Microseconds(now - absl::FromTimeT(seconds)));
  // Python's additions to strftime; its datetime.now() knows no zone.
  const std::string format =
      absl::StrReplaceAll(call.text(), {{"%%", "%%"}, {"%f", micros}, {"%z", ""}, {"%Z", ""}});
  RETURN_IF_ERROR(CheckExpressionSize(format.size()));
  struct tm local = {};
  localtime_r(&seconds, &local);
  std::string text(format.size() * 16 + 256, '\0');
  text.resize(std::strftime(text.data(), text.size(), format.c_str(), &local));
  return call.Give(Value::String(text));
}

ResolverResult ResolveEval(const ResolverCall& call) {
  ASSIGN_OR_RETURN(Value value, Eval(call.text(), call.resolver.surroundings().budget));
  return call.Give(std::move(value));
}

struct BuiltinResolver {
  absl::string_view name;
  size_t max_arguments;
  bool takes_string;  // As its first argument.
  ResolverResult (*resolve)(const ResolverCall&);
};

constexpr BuiltinResolver kBuiltinResolvers[] = {
    {"eval", 1, true, ResolveEval},         {"hydra", 1, true, ResolveHydra},
    {"now", 1, true, ResolveNow},           {"oc.create", 1, false, ResolveCreate},
    {"oc.decode", 1, false, ResolveDecode}, {"oc.deprecated", 2, true, ResolveDeprecated},
    {"oc.dict.keys", 1, true, ResolveKeys}, {"oc.dict.values", 1, true, ResolveValues},
    {"oc.env", 2, true, ResolveEnv},        {"oc.select", 2, true, ResolveSelect},
};

}  // namespace

absl::StatusOr<const TreeNode*> Resolver::Call(const Term& term, const TreeNode& at) {
  ASSIGN_OR_RETURN(const std::string name, Join(term.parts[0], at));
  std::vector<const TreeNode*> arguments;
  for (size_t i = 1; i < term.parts.size(); ++i) {
    ASSIGN_OR_RETURN(arguments.emplace_back(), Evaluate(term.parts[i], at));
  }
  for (const BuiltinResolver& builtin : kBuiltinResolvers) {
    if (builtin.name != name) continue;
    if (arguments.empty() || arguments.size() > builtin.max_arguments) {
      return Invalid(name, " takes ",
                     builtin.max_arguments == 1 ? "one argument" : "one or two arguments", ", not ",
                     arguments.size(), arguments.empty() ? "" : "; quote one that holds a comma");
    }
    if (builtin.takes_string && !arguments[0]->value->is_string()) {
      return Invalid(name, " needs a string, not ", arguments[0]->value->KindName(),
                     "; put its argument in quotes");
    }
    return builtin.resolve({arguments, at, *this});
  }
  std::vector<std::string> names;
  for (const BuiltinResolver& builtin : kBuiltinResolvers) names.emplace_back(builtin.name);
  return OnlyPythonKnows("the resolver '", name, "' is not built in", DidYouMean(name, names));
}

}  // namespace seedbed::compose
