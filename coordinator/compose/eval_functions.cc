#include "coordinator/compose/eval_functions.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <utility>

#include "common/base/status.h"
#include "common/base/unicode.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/errors.h"

namespace seedbed::compose {
namespace {

using Values = std::vector<Value>;
using Outcome = absl::StatusOr<Value>;

absl::Status NeedNumbers(const Values& values) {
  const auto other = std::ranges::find_if_not(values, &Value::is_number);
  if (other == values.end()) return absl::OkStatus();
  return Invalid("expected a number, not ", other->KindName());
}

Outcome PyAbs(const Values& arguments, Budget& /*budget*/) {
  RETURN_IF_ERROR(NeedNumbers(arguments));
  const Value& number = arguments[0];
  return std::signbit(number.as_double()) ? Negate(number) : Negate(Negate(number));
}

Outcome PyPow(const Values& arguments, Budget& /*budget*/) {
  RETURN_IF_ERROR(NeedNumbers(arguments));
  return Calculate(Operator::kPower, arguments[0], arguments[1]);
}

Outcome PyDivmod(const Values& arguments, Budget& /*budget*/) {
  RETURN_IF_ERROR(NeedNumbers(arguments));
  Values pair;
  for (const Operator op : {Operator::kFloorDivide, Operator::kModulo}) {
    ASSIGN_OR_RETURN(pair.emplace_back(), Calculate(op, arguments[0], arguments[1]));
  }
  return Value::Tuple(std::move(pair));
}

Outcome PyRound(const Values& arguments, Budget& /*budget*/) {
  RETURN_IF_ERROR(NeedNumbers({arguments[0]}));
  if (arguments.size() == 2 && !arguments[1].is_null()) {
    ASSIGN_OR_RETURN(const int64_t digits, AsIndex(arguments[1]));
    return Round(arguments[0], digits);
  }
  ASSIGN_OR_RETURN(const Value rounded, Round(arguments[0], 0));
  return ToInt(rounded);
}

Outcome PyInt(const Values& arguments, Budget& /*budget*/) { return ToInt(arguments[0]); }
Outcome PyFloat(const Values& arguments, Budget& /*budget*/) { return ToFloat(arguments[0]); }
Outcome PyStr(const Values& arguments, Budget& /*budget*/) {
  return Value::String(arguments[0].Str());
}
Outcome PyBool(const Values& arguments, Budget& /*budget*/) {
  return Value::Bool(IsTruthy(arguments[0]));
}

// A function of the items of its one argument.
template <Outcome (*Function)(Values items)>
Outcome OnItems(const Values& arguments, Budget& budget) {
  ASSIGN_OR_RETURN(Values items, Iterate(arguments[0], budget));
  return Function(std::move(items));
}

// NOLINTBEGIN(performance-unnecessary-value-param): these share one signature.
Outcome PyLen(Values items) { return Value::Int(static_cast<int64_t>(items.size())); }
Outcome PyList(Values items) { return Value::List(std::move(items)); }
Outcome PyTuple(Values items) { return Value::Tuple(std::move(items)); }
Outcome PyAny(Values items) { return Value::Bool(std::ranges::any_of(items, IsTruthy)); }
Outcome PyAll(Values items) { return Value::Bool(std::ranges::all_of(items, IsTruthy)); }
// NOLINTEND(performance-unnecessary-value-param)

Outcome PySorted(Values items) {
  ASSIGN_OR_RETURN(const std::vector<size_t> order, SortedOrder(items, /*reverse=*/false));
  Values sorted;
  for (const size_t position : order) sorted.push_back(std::move(items[position]));
  return Value::List(std::move(sorted));
}

Outcome PySum(const Values& arguments, Budget& budget) {
  ASSIGN_OR_RETURN(const Values items, Iterate(arguments[0], budget));
  Value total = arguments.size() == 2 ? arguments[1] : Value::Int(0);
  if (!total.is_number()) return BeyondEval("a sum that starts with ", total.KindName());
  RETURN_IF_ERROR(NeedNumbers(items));
  for (const Value& item : items) {
    ASSIGN_OR_RETURN(total, Calculate(Operator::kAdd, total, item));
    RETURN_IF_ERROR(budget.Spend(0, Measure(total).text_bytes));
  }
  return total;
}

template <bool kGreatest>
Outcome PyExtreme(const Values& arguments, Budget& budget) {
  ASSIGN_OR_RETURN(const Values items,
                   arguments.size() == 1 ? Iterate(arguments[0], budget) : arguments);
  if (items.empty()) return Invalid("an empty list has no min or max");
  size_t best = 0;
  for (size_t i = 1; i < items.size(); ++i) {
    ASSIGN_OR_RETURN(const std::partial_ordering order, Compare(items[i], items[best]));
    if (kGreatest ? std::is_gt(order) : std::is_lt(order)) best = i;
  }
  return items[best];
}

Outcome PyRange(const Values& arguments, Budget& budget) {
  std::vector<int64_t> bounds;
  if (arguments.size() == 1) bounds.push_back(0);
  for (const Value& argument : arguments) {
    ASSIGN_OR_RETURN(bounds.emplace_back(), AsIndex(argument));
    if (Value::Int(bounds.back()) != argument) return BeyondEval("a range so far from zero");
  }
  const int64_t step = bounds.size() == 3 ? bounds[2] : 1;
  if (step == 0) return Invalid("a range's step cannot be zero");
  RETURN_IF_ERROR(budget.Spend(std::max<int64_t>((bounds[1] - bounds[0]) / step, 0), 0));
  Values items;
  for (int64_t i = bounds[0]; step > 0 ? i < bounds[1] : i > bounds[1]; i += step) {
    items.push_back(Value::Int(i));
  }
  return Value::List(std::move(items));
}

constexpr EvalFunction kEvalFunctions[] = {
    {"abs", 1, 1, PyAbs},
    {"all", 1, 1, OnItems<PyAll>, true},
    {"any", 1, 1, OnItems<PyAny>, true},
    {"bool", 1, 1, PyBool},
    {"divmod", 2, 2, PyDivmod},
    {"float", 1, 1, PyFloat},
    {"int", 1, 1, PyInt},
    {"len", 1, 1, OnItems<PyLen>, true},
    {"list", 1, 1, OnItems<PyList>, true},
    {"max", 1, kMaxValues, PyExtreme<true>, true},
    {"min", 1, kMaxValues, PyExtreme<false>, true},
    {"pow", 2, 2, PyPow},
    {"range", 1, 3, PyRange, false, true},
    {"round", 1, 2, PyRound},
    {"sorted", 1, 1, OnItems<PySorted>, true},
    {"str", 1, 1, PyStr},
    {"sum", 1, 2, PySum, true},
    {"tuple", 1, 1, OnItems<PyTuple>, true},
};

}  // namespace

const EvalFunction* FindEvalFunction(absl::string_view name) {
  const EvalFunction* found = std::ranges::find(kEvalFunctions, name, &EvalFunction::name);
  return found == std::end(kEvalFunctions) ? nullptr : found;
}

absl::StatusOr<Value> CallEvalFunction(const EvalFunction& function, const Values& arguments,
                                       Budget& budget) {
  if (arguments.size() < function.min_arguments || arguments.size() > function.max_arguments) {
    return BeyondEval(function.name, "() with ", arguments.size(), " arguments");
  }
  ASSIGN_OR_RETURN(Value result, function.call(arguments, budget));
  RETURN_IF_ERROR(budget.Spend(0, Measure(result).text_bytes));
  return result;
}

absl::StatusOr<Values> Iterate(const Value& value, Budget& budget) {
  RETURN_IF_ERROR(budget.SpendOn(value));
  if (value.is_list()) return value.items();
  Values items;
  if (value.is_map()) {
    for (const Value::Entry& entry : value.entries()) items.push_back(entry.key);
    return items;
  }
  if (!value.is_string()) return Invalid(value.KindName(), " has no items");
  RETURN_IF_ERROR(budget.Spend(value.as_string().size(), 0));
  for (absl::string_view rest = value.as_string(); !rest.empty();) {
    items.push_back(Value::String(FirstCharacter(rest).bytes));
    rest.remove_prefix(items.back().as_string().size());
  }
  return items;
}

absl::StatusOr<int64_t> AsIndex(const Value& value) {
  if (!value.is_int() && !value.is_bool()) {
    return Invalid("expected an integer, not ", value.KindName());
  }
  return static_cast<int64_t>(std::clamp(value.as_double(), -0x1p53, 0x1p53));
}

}  // namespace seedbed::compose
