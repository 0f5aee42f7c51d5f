#include "coordinator/compose/eval_syntax.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/scanner.h"
#include "re2/re2.h"

namespace seedbed::compose {
namespace {

using Form = Expression::Kind;

struct Precedence {
  Form form;
  std::array<absl::string_view, 9> symbols;  // A longer one before its prefix.
};

// From the loosest binding to the tightest. `**` is apart: it groups to the right.
constexpr std::array<Precedence, 11> kPrecedences = {{
    {Form::kLogic, {"or"}},
    {Form::kLogic, {"and"}},
    {Form::kUnary, {"not"}},
    {Form::kComparison, {"==", "!=", "<=", ">=", "<", ">", "in", "not", "is"}},
    {Form::kArithmetic, {"|"}},
    {Form::kArithmetic, {"^"}},
    {Form::kArithmetic, {"&"}},
    {Form::kArithmetic, {"<<", ">>"}},
    {Form::kArithmetic, {"+", "-"}},
    {Form::kArithmetic, {"*", "//", "/", "%"}},
    {Form::kUnary, {"-", "+", "~"}},
}};

Expression Around(Form form, Expression first) {
  Expression outer{form};
  outer.operands.push_back(std::move(first));
  return outer;
}

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class ExpressionParser {
 public:
  explicit ExpressionParser(absl::string_view source) : whole_(source), rest_(source) {}

  absl::StatusOr<Expression> Whole() {
    SkipSpace();
    if (rest_.empty()) return Unexpected();
    return Grouped("");
  }

 private:
  // Text that stops short is wrong in any Python; anything else may be Python beyond the subset.
  absl::Status Unexpected() const {
    const std::string problem = DescribeUnexpected(whole_, rest_);
    return rest_.empty() ? Invalid(problem) : BeyondEval(problem);
  }

  void SkipSpace() { rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  // The empty symbol stands for the end.
  bool At(absl::string_view symbol) const {
    if (symbol.empty()) return rest_.empty();
    return absl::StartsWith(rest_, symbol) &&
           !(IsNameCharacter(symbol[0]) && rest_.size() > symbol.size() &&
             IsNameCharacter(rest_[symbol.size()]));
  }
  absl::string_view Cut(size_t length) {
    const absl::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    SkipSpace();
    return taken;
  }
  bool Take(absl::string_view symbol) {
    if (!At(symbol)) return false;
    Cut(symbol.size());
    return true;
  }
  absl::Status Expect(absl::string_view symbol) {
    return Take(symbol) ? absl::OkStatus() : Unexpected();
  }

  std::optional<absl::string_view> TakeOperator(const Precedence& precedence) {
    for (const absl::string_view symbol : precedence.symbols) {
      if (!symbol.empty() && Take(symbol)) return symbol;
    }
    return std::nullopt;
  }

  absl::StatusOr<Expression> Conditional() {
    const NestingLevel level(depth_);
    RETURN_IF_ERROR(CheckNesting(depth_));
    ASSIGN_OR_RETURN(Expression first, Operation(0));
    if (!Take("if")) return first;
    Expression choice = Around(Form::kConditional, std::move(first));
    ASSIGN_OR_RETURN(choice.operands.emplace_back(), Operation(0));
    RETURN_IF_ERROR(Expect("else"));
    ASSIGN_OR_RETURN(choice.operands.emplace_back(), Conditional());
    return choice;
  }

  // An expression whose operators bind at least as tightly as kPrecedences[loosest].
  absl::StatusOr<Expression> Operation(size_t loosest) {
    ASSIGN_OR_RETURN(Expression left, Prefixed(loosest));
    for (size_t rank = kPrecedences.size(); rank-- > loosest;) {
      const Precedence& precedence = kPrecedences[rank];
      if (precedence.form == Form::kUnary) continue;
      std::optional<absl::string_view> symbol = TakeOperator(precedence);
      if (symbol) left = Around(precedence.form, std::move(left));
      for (; symbol; symbol = TakeOperator(precedence)) {
        if (*symbol == "not") {
          RETURN_IF_ERROR(Expect("in"));
          symbol = "not in";
        } else if (*symbol == "is" && Take("not")) {
          symbol = "is not";
        }
        left.symbols.push_back(*symbol);
        ASSIGN_OR_RETURN(left.operands.emplace_back(), Operation(rank + 1));
      }
    }
    return left;
  }

  absl::StatusOr<Expression> Prefixed(size_t loosest) {
    for (size_t rank = loosest; rank < kPrecedences.size(); ++rank) {
      if (kPrecedences[rank].form != Form::kUnary) continue;
      if (const std::optional<absl::string_view> symbol = TakeOperator(kPrecedences[rank])) {
        ASSIGN_OR_RETURN(Expression operand, Nested(rank));
        Expression unary = Around(Form::kUnary, std::move(operand));
        unary.symbols = {*symbol};
        return unary;
      }
    }
    ASSIGN_OR_RETURN(Expression base, Subscripted());
    if (!Take("**")) return base;
    Expression power = Around(Form::kArithmetic, std::move(base));
    power.symbols = {"**"};
    ASSIGN_OR_RETURN(power.operands.emplace_back(), Nested(kPrecedences.size() - 1));
    return power;
  }

  absl::StatusOr<Expression> Nested(size_t loosest) {
    const NestingLevel level(depth_);
    RETURN_IF_ERROR(CheckNesting(depth_));
    return Operation(loosest);
  }

  absl::StatusOr<Expression> Subscripted() {
    ASSIGN_OR_RETURN(Expression atom, Atom());
    if (!At("[")) return atom;
    Expression subscript = Around(Form::kSubscript, std::move(atom));
    while (Take("[")) {
      ASSIGN_OR_RETURN(subscript.operands.emplace_back(), Index());
      RETURN_IF_ERROR(Expect("]"));
    }
    return subscript;
  }

  absl::StatusOr<Expression> Index() {
    if (At("]")) return Unexpected();
    Expression slice{Form::kSlice};
    do {
      Expression& bound = slice.operands.emplace_back();
      if (At(":") || At("]")) continue;
      ASSIGN_OR_RETURN(bound, Conditional());
    } while (slice.operands.size() < 3 && Take(":"));
    if (slice.operands.size() == 1) return std::move(slice.operands[0]);
    slice.operands.resize(3);
    return slice;
  }

  // Items up to and past `close`. Returns whether there was a comma.
  absl::StatusOr<bool> Items(absl::string_view close, Expression& into) {
    bool comma = false;
    while (!At(close)) {
      ASSIGN_OR_RETURN(into.operands.emplace_back(), Conditional());
      if (into.kind == Form::kDict) {
        RETURN_IF_ERROR(Expect(":"));
        ASSIGN_OR_RETURN(into.operands.emplace_back(), Conditional());
      }
      if (!Take(",")) break;
      comma = true;
    }
    RETURN_IF_ERROR(Expect(close));
    return comma;
  }

  // One expression, or a tuple.
  absl::StatusOr<Expression> Grouped(absl::string_view close) {
    Expression tuple{Form::kTuple};
    ASSIGN_OR_RETURN(const bool comma, Items(close, tuple));
    return comma || tuple.operands.empty() ? std::move(tuple) : std::move(tuple.operands[0]);
  }

  absl::StatusOr<Expression> Bracketed(Expression expression, absl::string_view close) {
    RETURN_IF_ERROR(Items(close, expression).status());
    return expression;
  }

  absl::StatusOr<Expression> Atom() {
    if (Take("(")) return Grouped(")");
    if (Take("[")) return Bracketed({Form::kList}, "]");
    if (Take("{")) return Bracketed({Form::kDict}, "}");
    if (Take("None")) return Expression{Form::kConstant};
    if (Take("True")) return Expression{Form::kConstant, Value::Bool(true)};
    if (Take("False")) return Expression{Form::kConstant, Value::Bool(false)};
    const bool is_number = rest_.substr(At(".") ? 1 : 0, 1).find_first_of("0123456789") == 0;
    if (is_number || At("'") || At("\"")) {
      ASSIGN_OR_RETURN(Value constant, is_number ? Number() : String());
      return Expression{Form::kConstant, std::move(constant)};
    }
    const size_t length = std::ranges::find_if_not(rest_, IsNameCharacter) - rest_.begin();
    if (length == 0 || At("not") || At("lambda")) return Unexpected();
    Value name = Value::String(Cut(length));
    if (Take("(")) return Bracketed({Form::kCall, std::move(name)}, ")");
    return Expression{Form::kName, std::move(name)};
  }

  absl::StatusOr<Value> Number() {
    for (const auto& [prefix, base] : {std::pair("0x", 16), {"0o", 8}, {"0b", 2}}) {
      if (!absl::StartsWithIgnoreCase(rest_, prefix)) continue;
      const size_t length = std::ranges::find_if_not(rest_, IsNameCharacter) - rest_.begin();
      return ParseInt(absl::StripPrefix(Cut(length).substr(2), "_"), base);
    }
    static const LazyRE2 kDecimal = {R"(^([\d_]*(?:\.[\d_]*)?(?:[eE][-+]?\d[\d_]*)?))"};
    std::string text;
    RE2::PartialMatch({rest_.data(), rest_.size()}, *kDecimal, &text);
    Cut(text.size());
    if (text.find_first_of(".eE") != std::string::npos) return ToFloat(Value::String(text));
    if (text[0] == '0' && text.find_first_not_of("0_") != std::string::npos) {
      return Invalid("Python allows no leading zero in ", text);
    }
    return ParseInt(text);
  }

  absl::StatusOr<Value> String() {
    const char quote = rest_[0];
    std::string text;
    for (rest_.remove_prefix(1); !rest_.empty() && rest_[0] != quote;) {
      if (rest_[0] == '\n') return Unexpected();
      if (absl::ConsumePrefix(&rest_, "\\")) {
        RETURN_IF_ERROR(Escape(text));
      } else {
        text += rest_[0];
        rest_.remove_prefix(1);
      }
    }
    if (Cut(1).empty()) return Unexpected();
    return Value::String(text);
  }

  absl::Status Escape(std::string& text) {
    constexpr absl::string_view kLetters = "\\'\"nrt";
    constexpr absl::string_view kMeanings = "\\'\"\n\r\t";
    if (rest_.empty()) return Unexpected();
    if (const size_t simple = kLetters.find(rest_[0]); simple != absl::string_view::npos) {
      text += kMeanings[simple];
      rest_.remove_prefix(1);
      return absl::OkStatus();
    }
    const size_t digits = rest_[0] == 'x' ? 2 : rest_[0] == 'u' ? 4 : 0;
    const absl::string_view hex = rest_.substr(1, digits);
    if (digits == 0 || hex.size() < digits || !std::ranges::all_of(hex, absl::ascii_isxdigit)) {
      return Unexpected();
    }
    const int code = std::stoi(std::string(hex), nullptr, 16);
    if (!utf8proc_codepoint_valid(code)) return Unexpected();  // UTF-8 cannot hold a surrogate.
    AppendUtf8(code, &text);
    rest_.remove_prefix(1 + digits);
    return absl::OkStatus();
  }

  absl::string_view whole_;
  absl::string_view rest_;  // Between tokens it never starts with a space.
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<Expression> ParseExpression(absl::string_view source) {
  RETURN_IF_ERROR(CheckExpressionSize(source.size()));
  return ExpressionParser(source).Whole();
}

}  // namespace seedbed::compose
