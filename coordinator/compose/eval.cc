#include "coordinator/compose/eval.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/eval_functions.h"
#include "coordinator/compose/eval_syntax.h"

namespace seedbed::compose {
namespace {

constexpr std::pair<absl::string_view, Operator> kOperatorSymbols[] = {
    {"+", Operator::kAdd},    {"-", Operator::kSubtract},     {"*", Operator::kMultiply},
    {"/", Operator::kDivide}, {"//", Operator::kFloorDivide}, {"%", Operator::kModulo},
    {"**", Operator::kPower}, {"<<", Operator::kShiftLeft},   {">>", Operator::kShiftRight},
    {"&", Operator::kAnd},    {"|", Operator::kOr},           {"^", Operator::kXor}};

bool IsSequence(const Value& value) { return value.is_string() || value.is_list(); }

absl::Status Inapplicable(absl::string_view symbol, const Value& a, const Value& b) {
  return Invalid("cannot apply '", symbol, "' to ", a.KindName(), " and ", b.KindName());
}

// A sequence of the same type as `model`.
Value SequenceLike(const Value& model, std::vector<Value> items) {
  if (model.is_list()) {
    return model.is_tuple() ? Value::Tuple(std::move(items)) : Value::List(std::move(items));
  }
  std::string text;
  for (const Value& item : items) text += item.as_string();
  return Value::String(text);
}

absl::StatusOr<Value> Repeat(const Value& sequence, const Value& times, Budget& budget) {
  ASSIGN_OR_RETURN(const int64_t wanted, AsIndex(times));
  const size_t count = IsTruthy(sequence) ? std::clamp<int64_t>(wanted, 0, kMaxTextBytes + 1) : 0;
  const TreeSize size = Measure(sequence);
  RETURN_IF_ERROR(budget.Spend((size.values - 1) * count, size.text_bytes * count));
  if (sequence.is_string()) {
    std::string text;
    for (size_t i = 0; i < count; ++i) text += sequence.as_string();
    return Value::String(text);
  }
  std::vector<Value> items;
  for (size_t i = 0; i < count; ++i) {
    items.insert(items.end(), sequence.items().begin(), sequence.items().end());
  }
  return SequenceLike(sequence, std::move(items));
}

absl::StatusOr<Value> Combine(absl::string_view symbol, Value a, const Value& b, Budget& budget) {
  if (a.is_number() && b.is_number()) {
    const auto* found =
        std::ranges::find(kOperatorSymbols, symbol, [](const auto& row) { return row.first; });
    ASSIGN_OR_RETURN(Value result, Calculate(found->second, a, b));
    RETURN_IF_ERROR(budget.Spend(0, Measure(result).text_bytes + Measure(a).text_bytes));
    return result;
  }
  if (symbol == "*" && IsSequence(a)) return Repeat(a, b, budget);
  if (symbol == "*" && IsSequence(b)) return Repeat(b, a, budget);
  if (symbol == "+" && a.is_string() && b.is_string()) {
    RETURN_IF_ERROR(budget.SpendOn(a));
    return Value::String(a.as_string() + b.as_string());
  }
  if (symbol == "+" && a.is_list() && b.is_list() && a.is_tuple() == b.is_tuple()) {
    RETURN_IF_ERROR(budget.SpendOn(b));
    a.items().insert(a.items().end(), b.items().begin(), b.items().end());
    return a;
  }
  if ((symbol == "%" && a.is_string()) || (symbol == "|" && a.is_map())) {
    return BeyondEval("'", symbol, "' on ", a.KindName());
  }
  return Inapplicable(symbol, a, b);
}

absl::StatusOr<bool> Contains(const Value& whole, const Value& part) {
  if (whole.is_list()) return std::ranges::find(whole.items(), part) != whole.items().end();
  if (whole.is_map() && !part.is_container()) return whole.Find(part) != nullptr;
  if (!whole.is_string() || !part.is_string()) return Inapplicable("in", part, whole);
  // Unlike std::string::find, memmem takes linear time on any input.
  const std::string& text = whole.as_string();
  return memmem(text.data(), text.size(), part.as_string().data(), part.as_string().size()) !=
         nullptr;
}

absl::StatusOr<bool> Holds(absl::string_view symbol, const Value& a, const Value& b) {
  if (symbol == "==" || symbol == "!=") return (a == b) == (symbol == "==");
  if (symbol == "in" || symbol == "not in") {
    ASSIGN_OR_RETURN(const bool found, Contains(b, a));
    return found == (symbol == "in");
  }
  if (symbol == "is" || symbol == "is not") {
    const bool same_kind = a.kind() == b.kind();
    if (same_kind && !a.is_null() && !a.is_bool()) return BeyondEval("'is' on ", a.KindName());
    return (same_kind && a == b) == (symbol == "is");
  }
  ASSIGN_OR_RETURN(const std::partial_ordering order, Compare(a, b));
  if (std::is_eq(order)) return absl::EndsWith(symbol, "=");
  return symbol[0] == '<' ? std::is_lt(order) : std::is_gt(order);
}

absl::StatusOr<Value> ApplyUnary(absl::string_view symbol, const Value& operand) {
  if (symbol == "not") return Value::Bool(!IsTruthy(operand));
  if (!operand.is_number() || (symbol == "~" && operand.is_float())) {
    return Invalid("cannot apply '", symbol, "' to ", operand.KindName());
  }
  if (symbol == "~") return Calculate(Operator::kSubtract, Value::Int(-1), operand);
  return symbol == "-" ? Negate(operand) : Negate(Negate(operand));
}

// `bounds` holds the start, the stop and the step, each an int or null.
absl::StatusOr<Value> TakeSlice(const Value& sequence, const std::vector<Value>& bounds,
                                Budget& budget) {
  ASSIGN_OR_RETURN(std::vector<Value> items, Iterate(sequence, budget));
  const auto size = static_cast<int64_t>(items.size());
  ASSIGN_OR_RETURN(const int64_t step,
                   bounds[2].is_null() ? absl::StatusOr<int64_t>(1) : AsIndex(bounds[2]));
  if (step == 0) return Invalid("a slice's step cannot be zero");
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = low + size;
  const auto position = [&](const Value& bound, int64_t otherwise) -> absl::StatusOr<int64_t> {
    if (bound.is_null()) return otherwise;
    ASSIGN_OR_RETURN(const int64_t index, AsIndex(bound));
    return std::clamp(index < 0 ? index + size : index, low, high);
  };
  ASSIGN_OR_RETURN(const int64_t start, position(bounds[0], step > 0 ? low : high));
  ASSIGN_OR_RETURN(const int64_t stop, position(bounds[1], step > 0 ? high : low));
  std::vector<Value> taken;
  for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step)
    taken.push_back(std::move(items[i]));
  return SequenceLike(sequence, std::move(taken));
}

absl::StatusOr<Value> TakeItem(const Value& container, const Value& key, Budget& budget) {
  if (container.is_map()) {
    if (const Value* found = container.Find(key)) return *found;
    return Invalid("there is no key ", key.Repr());
  }
  ASSIGN_OR_RETURN(std::vector<Value> items, Iterate(container, budget));
  ASSIGN_OR_RETURN(const int64_t index, AsIndex(key));
  const auto size = static_cast<int64_t>(items.size());
  if (index < -size || index >= size) {
    return Invalid("index ", key.Repr(), " is out of range");
  }
  return std::move(items[index < 0 ? index + size : index]);
}

class Evaluator {
 public:
  explicit Evaluator(Budget& budget) : budget_(budget) {}

  absl::StatusOr<Value> Evaluate(const Expression& expression) {
    switch (expression.kind) {
      case Expression::Kind::kConstant:
        return expression.value;
      case Expression::Kind::kName:
        return BeyondEval("the name ", expression.value.Repr(), " (text needs quotes of its own)");
      case Expression::Kind::kUnary: {
        ASSIGN_OR_RETURN(const Value operand, Evaluate(expression.operands[0]));
        return ApplyUnary(expression.symbols[0], operand);
      }
      case Expression::Kind::kConditional: {
        ASSIGN_OR_RETURN(const Value condition, Evaluate(expression.operands[1]));
        return Evaluate(expression.operands[IsTruthy(condition) ? 0 : 2]);
      }
      case Expression::Kind::kArithmetic:
      case Expression::Kind::kComparison:
      case Expression::Kind::kLogic:
        return Chain(expression);
      case Expression::Kind::kSubscript:
        return Subscript(expression);
      case Expression::Kind::kCall:
        return Call(expression, /*iterated=*/false);
      default:
        return Display(expression);
    }
  }

 private:
  absl::StatusOr<Value> Chain(const Expression& chain) {
    ASSIGN_OR_RETURN(Value left, Evaluate(chain.operands[0]));
    for (size_t i = 0; i < chain.symbols.size(); ++i) {
      const absl::string_view symbol = chain.symbols[i];
      if (chain.kind == Expression::Kind::kLogic && IsTruthy(left) == (symbol == "or")) break;
      ASSIGN_OR_RETURN(Value right, Evaluate(chain.operands[i + 1]));
      if (chain.kind == Expression::Kind::kArithmetic) {
        ASSIGN_OR_RETURN(right, Combine(symbol, std::move(left), right, budget_));
      } else if (chain.kind == Expression::Kind::kComparison) {
        ASSIGN_OR_RETURN(const bool holds, Holds(symbol, left, right));
        if (!holds || i + 1 == chain.symbols.size()) return Value::Bool(holds);
      }
      left = std::move(right);
    }
    return left;
  }

  absl::StatusOr<Value> Subscript(const Expression& subscript) {
    ASSIGN_OR_RETURN(Value value, Evaluate(subscript.operands[0]));
    for (size_t i = 1; i < subscript.operands.size(); ++i) {
      ASSIGN_OR_RETURN(const Value index, Evaluate(subscript.operands[i]));
      const bool is_slice = subscript.operands[i].kind == Expression::Kind::kSlice;
      if (is_slice && value.is_map()) return Invalid("cannot slice a map");
      ASSIGN_OR_RETURN(value, is_slice ? TakeSlice(value, index.items(), budget_)
                                       : TakeItem(value, index, budget_));
    }
    return value;
  }

  // `iterated` says that the result goes straight to a function that only walks
  // through it, and so cannot tell a range from a list.
  absl::StatusOr<Value> Call(const Expression& call, bool iterated) {
    const std::string& name = call.value.as_string();
    const EvalFunction* function = FindEvalFunction(name);
    if (function == nullptr) return BeyondEval("the function '", name, "'");
    if (function->is_lazy && !iterated) return BeyondEval(name, "() outside list()");
    std::vector<Value> arguments;
    for (const Expression& operand : call.operands) {
      const bool walked = function->iterates && call.operands.size() == 1;
      ASSIGN_OR_RETURN(arguments.emplace_back(), operand.kind == Expression::Kind::kCall
                                                     ? Call(operand, walked)
                                                     : Evaluate(operand));
    }
    return CallEvalFunction(*function, arguments, budget_);
  }

  // A list, a tuple, a dict, or the bounds of a slice.
  absl::StatusOr<Value> Display(const Expression& display) {
    std::vector<Value> items;
    for (const Expression& operand : display.operands) {
      ASSIGN_OR_RETURN(items.emplace_back(), Evaluate(operand));
    }
    if (display.kind == Expression::Kind::kList) return Value::List(std::move(items));
    if (display.kind != Expression::Kind::kDict) return Value::Tuple(std::move(items));
    Value map = Value::Map();
    for (size_t i = 0; i < items.size(); i += 2) {
      if (items[i].is_container()) return BeyondEval(items[i].KindName(), " as a key");
      map.Set(std::move(items[i]), std::move(items[i + 1]));
    }
    return map;
  }

  Budget& budget_;
};

}  // namespace

absl::StatusOr<Value> Eval(absl::string_view source, Budget& budget) {
  // Parsing takes longer than copying, so the source weighs more than other text.
  RETURN_IF_ERROR(budget.Spend(0, source.size() * 16));
  const absl::StatusOr<Expression> expression = ParseExpression(source);
  absl::StatusOr<Value> value =
      expression.ok() ? Evaluator(budget).Evaluate(*expression) : expression.status();
  if (value.ok()) return value;
  return absl::Status(value.status().code(),
                      absl::StrCat("eval of ", Excerpt(source), ": ", value.status().message()));
}

}  // namespace seedbed::compose
