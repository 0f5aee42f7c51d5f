
#include <algorithm>
#include <compare>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/override.h"

namespace seedbed::compose {
namespace {

using Shape = Element::Kind;
using Elements = std::vector<Element>;

bool IsNullElement(const Element& element) {
  return element.kind == Shape::kScalar && element.scalar.is_null();
}
bool IsTextElement(const Element& element) { return element.scalar.is_string(); }
bool IsOrderedSweep(const Element& element) {
  return element.kind == Shape::kChoice || element.kind == Shape::kRange;
}

// Removes a named argument. Null counts as not given.
std::optional<Element> TakeNamed(FunctionCall& call, const std::string& name) {
  auto entry = call.named.extract(name);
  if (entry.empty() || IsNullElement(entry.mapped())) return std::nullopt;
  return std::move(entry.mapped());
}

// The arguments in the order of `names`, with null for those not given.
absl::StatusOr<Elements> Bind(FunctionCall& call, const std::vector<std::string>& names) {
  if (call.positional.size() > names.size())
    return Invalid("takes at most ", names.size(), " arguments");
  Elements bound = std::move(call.positional);
  while (bound.size() < names.size())
    bound.push_back(TakeNamed(call, names[bound.size()]).value_or(Element()));
  return bound;
}

// The one argument, or a choice among several.
absl::StatusOr<Element> Subject(Elements arguments) {
  if (arguments.empty()) return Invalid("needs an argument");
  if (arguments.size() == 1) return std::move(arguments[0]);
  if (std::ranges::any_of(arguments, &Element::is_sweep)) return Invalid("sweeps cannot be nested");
  return Element{.kind = Shape::kChoice, .items = std::move(arguments)};
}

absl::StatusOr<Value> CastScalar(absl::string_view type, const Value& value) {
  if (type == "int") return ToInt(value);
  if (type == "float") return ToFloat(value);
  const std::string word = absl::AsciiStrToLower(value.Str());
  if (type == "str" && !value.is_null()) return Value::String(value.is_bool() ? word : value.Str());
  if (type == "bool" && !value.is_string()) return Value::Bool(IsTruthy(value));
  if (word == "true" || word == "false") return Value::Bool(word == "true");
  return Invalid("cannot make a ", type, " of ", value.Repr());
}

absl::Status CastInPlace(absl::string_view type, Element& element) {
  if (element.kind == Shape::kScalar) {
    element.quote = 0;
    ASSIGN_OR_RETURN(element.scalar, CastScalar(type, element.scalar));
  }
  const bool numeric = element.kind == Shape::kRange || element.kind == Shape::kInterval;
  if (element.kind == Shape::kGlob || (numeric && type != "int" && type != "float")) {
    return Invalid("cannot cast this kind of sweep");
  }
  for (Element& item : element.items) RETURN_IF_ERROR(CastInPlace(type, item));
  return absl::OkStatus();
}

absl::StatusOr<Element> CallCast(FunctionCall& call) {
  if (call.positional.empty()) {
    if (std::optional<Element> value = TakeNamed(call, "value"))
      call.positional.push_back(*std::move(value));
  }
  ASSIGN_OR_RETURN(Element subject, Subject(std::move(call.positional)));
  RETURN_IF_ERROR(CastInPlace(call.name, subject));
  return subject;
}

absl::StatusOr<Element> CallChoice(FunctionCall& call) {
  if (std::ranges::any_of(call.positional, IsNullElement))
    return Invalid("cannot hold null; write key=a,null instead");
  const bool single = call.positional.size() == 1 && call.positional[0].kind != Shape::kChoice;
  if (single) return Element{.kind = Shape::kChoice, .items = std::move(call.positional)};
  return Subject(std::move(call.positional));
}

absl::StatusOr<Element> NumericSweep(Shape kind, Elements bounds) {
  if (!std::ranges::all_of(bounds, &Value::is_number, &Element::scalar))
    return Invalid("needs numbers");
  return Element{.kind = kind, .items = std::move(bounds)};
}

absl::StatusOr<Element> CallRange(FunctionCall& call) {
  ASSIGN_OR_RETURN(Elements bounds, Bind(call, {"start", "stop", "step"}));
  if (IsNullElement(bounds[1])) bounds[1] = std::exchange(bounds[0], {.scalar = Value::Int(0)});
  if (IsNullElement(bounds[2])) bounds[2].scalar = Value::Int(1);
  return NumericSweep(Shape::kRange, std::move(bounds));
}

absl::StatusOr<Element> CallInterval(FunctionCall& call) {
  ASSIGN_OR_RETURN(Elements ends, Bind(call, {"start", "end"}));
  return NumericSweep(Shape::kInterval, std::move(ends));
}

absl::StatusOr<Element> CallGlob(FunctionCall& call) {
  ASSIGN_OR_RETURN(Elements lists, Bind(call, {"include", "exclude"}));
  if (IsNullElement(lists[1])) lists[1].kind = Shape::kList;
  for (Element& list : lists) {
    if (IsTextElement(list)) list = Element{.kind = Shape::kList, .items = {list}};
    if (list.kind != Shape::kList || !std::ranges::all_of(list.items, IsTextElement)) {
      return Invalid("needs a pattern or a list of patterns");
    }
  }
  return Element{.kind = Shape::kGlob, .items = std::move(lists)};
}

// Tags mean something only to Hydra's other sweepers.
absl::StatusOr<Element> CallTag(FunctionCall& call) {
  Elements& arguments = call.positional;
  if (std::optional<Element> sweep = TakeNamed(call, "sweep"))
    arguments.push_back(*std::move(sweep));
  if (arguments.empty() || !arguments.back().is_sweep() || arguments.back().kind == Shape::kGlob ||
      !std::all_of(arguments.begin(), arguments.end() - 1, IsTextElement)) {
    return Invalid("needs tags, and then a choice, a range or an interval");
  }
  return std::move(arguments.back());
}

// What sort and shuffle work on.
absl::StatusOr<Element> Sequence(FunctionCall& call) {
  std::optional<Element> list = TakeNamed(call, "list");
  std::optional<Element> sweep = TakeNamed(call, "sweep");
  if (list && list->kind != Shape::kList) return Invalid("list= needs a list");
  if (sweep && !IsOrderedSweep(*sweep)) return Invalid("sweep= needs a choice or a range");
  if (list || sweep) return list ? *std::move(list) : *std::move(sweep);
  if (std::ranges::any_of(call.positional, IsNullElement)) return Invalid("cannot order null");
  ASSIGN_OR_RETURN(Element subject, Subject(std::move(call.positional)));
  if (subject.is_sweep() && !IsOrderedSweep(subject))
    return Invalid("cannot order this kind of sweep");
  return subject;
}

// shuffle() leaves a sweep's order alone, since that decides only what starts first.
absl::StatusOr<Element> CallShuffle(FunctionCall& call) {
  ASSIGN_OR_RETURN(Element subject, Sequence(call));
  if (subject.is_sweep()) return subject;
  if (subject.kind != Shape::kList) return Element{.kind = Shape::kList, .items = {subject}};
  if (subject.items.size() < 2) return subject;
  return Invalid("each seed would draw an order that no config records; write the list out");
}

// Hydra turns a range round by moving both ends one step.
absl::StatusOr<Element> SortRange(Element range, bool reverse) {
  Value& start = range.items[0].scalar;
  Value& stop = range.items[1].scalar;
  Value& step = range.items[2].scalar;
  ASSIGN_OR_RETURN(const std::partial_ordering order, Compare(start, stop));
  if (!(reverse ? std::is_lt(order) : std::is_gt(order))) return range;
  const Value shift = (step.as_double() < 0) == reverse ? step : Negate(step);
  ASSIGN_OR_RETURN(Value new_start, Calculate(Operator::kAdd, stop, shift));
  ASSIGN_OR_RETURN(stop, Calculate(Operator::kAdd, start, shift));
  start = std::move(new_start);
  step = Negate(step);
  return range;
}

absl::StatusOr<Element> CallSort(FunctionCall& call) {
  const Value reverse =
      TakeNamed(call, "reverse").value_or(Element{.scalar = Value::Bool(false)}).scalar;
  if (!reverse.is_bool()) return Invalid("reverse= needs true or false");
  ASSIGN_OR_RETURN(Element subject, Sequence(call));
  if (subject.kind == Shape::kRange) return SortRange(std::move(subject), reverse.as_bool());
  if (subject.kind == Shape::kDict || subject.items.size() < 2) return subject;
  std::vector<Value> values;
  for (const Element& item : subject.items) {
    if (item.quote != 0) return Invalid("Hydra cannot order quoted strings in a list");
    ASSIGN_OR_RETURN(values.emplace_back(), item.ToValue());
  }
  ASSIGN_OR_RETURN(const std::vector<size_t> order, SortedOrder(values, reverse.as_bool()));
  Element sorted{.kind = subject.kind};
  for (const size_t position : order) sorted.items.push_back(std::move(subject.items[position]));
  return sorted;
}

using OverrideFunction = absl::StatusOr<Element> (*)(FunctionCall&);
constexpr std::pair<absl::string_view, OverrideFunction> kOverrideFunctions[] = {
    {"bool", CallCast}, {"choice", CallChoice},     {"float", CallCast},  {"glob", CallGlob},
    {"int", CallCast},  {"interval", CallInterval}, {"range", CallRange}, {"shuffle", CallShuffle},
    {"sort", CallSort}, {"str", CallCast},          {"tag", CallTag}};

}  // namespace

absl::StatusOr<Element> ApplyOverrideFunction(FunctionCall call) {
  // A function never learns that an argument of its own was quoted.
  for (Element& argument : call.positional) argument.quote = 0;
  for (auto& [name, argument] : call.named) argument.quote = 0;
  std::vector<std::string> names;
  for (const auto& [name, function] : kOverrideFunctions) {
    names.emplace_back(name);
    if (name != call.name) continue;
    absl::StatusOr<Element> result = function(call);
    if (result.ok() && !call.named.empty())
      result = Invalid("unexpected argument '", call.named.begin()->first, "'");
    return result.ok() ? std::move(result) : Annotate(result.status(), call.name + "()");
  }
  const std::string hint = DidYouMean(call.name, names);
  return Invalid("unknown function ", Excerpt(call.name),
                 hint.empty() ? "; quote a value that holds parentheses" : hint);
}

}  // namespace seedbed::compose
