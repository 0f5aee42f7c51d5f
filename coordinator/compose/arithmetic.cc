#include "coordinator/compose/arithmetic.h"

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/python_text.h"
#include "re2/re2.h"

namespace seedbed::compose {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                              boost::multiprecision::et_off>;

// A few more bits than an int of kMaxIntDigits digits has.
constexpr int64_t kMaxIntBits = kMaxIntDigits * 10 / 3;

absl::Status IntegerTooLarge() {
  return BeyondLimit("the result has more than ", kMaxIntDigits, " digits");
}
absl::Status FloatOverflow() { return Invalid("too large for a float"); }
absl::Status DivisionByZero() { return Invalid("division by zero"); }

Integer IntegerOf(const Value& value) {
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  return value.is_int64() ? Integer(value.as_int64()) : Integer(value.Str());
}

int64_t BitLength(const Integer& n) { return n == 0 ? 0 : static_cast<int64_t>(msb(abs(n))) + 1; }

absl::StatusOr<Value> ValueOf(const Integer& n) {
  if (BitLength(n) < 64) return Value::Int(n.convert_to<int64_t>());
  if (BitLength(n) > kMaxIntBits) return IntegerTooLarge();
  std::string decimal = n.str();
  if (decimal.size() - (n < 0 ? 1 : 0) > kMaxIntDigits) return IntegerTooLarge();
  return Value::BigInt(std::move(decimal));
}

// The quotient rounded down, and a remainder with the divisor's sign.
std::pair<Integer, Integer> FloorDivide(const Integer& a, const Integer& b) {
  Integer quotient;
  Integer remainder;
  divide_qr(a, b, quotient, remainder);
  if (remainder != 0 && (remainder < 0) != (b < 0)) return {quotient - 1, remainder + b};
  return {quotient, remainder};
}

std::pair<double, double> FloorDivide(double a, double b) {
  double remainder = std::fmod(a, b);
  double quotient = (a - remainder) / b;
  if (remainder == 0) {
    remainder = std::copysign(0.0, b);
  } else if ((remainder < 0) != (b < 0)) {
    remainder += b;
    quotient -= 1;
  }
  return {quotient == 0 ? std::copysign(0.0, a / b) : std::round(quotient), remainder};
}

// Rounds once: the quotient is cut to 62 or 63 bits, the last of which records
// whether anything was cut off.
absl::StatusOr<Value> TrueDivide(const Integer& a, const Integer& b) {
  const int64_t shift = 62 - BitLength(a) + BitLength(b);
  const auto [quotient, remainder] =
      FloorDivide(abs(a) << std::max<int64_t>(shift, 0), abs(b) << std::max<int64_t>(-shift, 0));
  const uint64_t bits = quotient.convert_to<uint64_t>() | (remainder == 0 ? 0U : 1U);
  const double result = std::ldexp(static_cast<double>(bits), static_cast<int>(-shift));
  if (std::isinf(result)) return FloatOverflow();
  return Value::Float((a < 0) != (b < 0) ? -result : result);
}

absl::StatusOr<Value> IntegerPower(const Integer& base, const Integer& exponent) {
  if (abs(base) <= 1) {
    if (exponent == 0) return Value::Int(1);
    return ValueOf(exponent % 2 == 0 ? abs(base) : base);
  }
  if (exponent * (BitLength(base) - 1) > kMaxIntBits) return IntegerTooLarge();
  return ValueOf(pow(base, exponent.convert_to<unsigned>()));
}

absl::StatusOr<Value> Shift(Operator op, const Integer& n, const Integer& count) {
  if (count < 0) return Invalid("negative shift count");
  const auto bits = std::min(count, Integer(2 * kMaxIntBits)).convert_to<unsigned>();
  const Integer factor = Integer(1) << bits;
  return ValueOf(op == Operator::kShiftLeft ? n * factor : FloorDivide(n, factor).first);
}

absl::StatusOr<Value> CalculateInts(Operator op, const Integer& a, const Integer& b) {
  switch (op) {
    case Operator::kAdd:
      return ValueOf(a + b);
    case Operator::kSubtract:
      return ValueOf(a - b);
    case Operator::kMultiply:
      return ValueOf(a * b);
    case Operator::kDivide:
      return TrueDivide(a, b);
    case Operator::kFloorDivide:
      return ValueOf(FloorDivide(a, b).first);
    case Operator::kModulo:
      return ValueOf(FloorDivide(a, b).second);
    case Operator::kPower:
      return IntegerPower(a, b);
    case Operator::kAnd:
      return ValueOf(a & b);
    case Operator::kOr:
      return ValueOf(a | b);
    case Operator::kXor:
      return ValueOf(a ^ b);
    default:
      return Shift(op, a, b);
  }
}

absl::StatusOr<Value> FloatPower(double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (std::isfinite(base) && std::isfinite(exponent)) {
    if (std::isinf(result)) return base == 0 ? DivisionByZero() : FloatOverflow();
    if (std::isnan(result)) return Invalid("the power is a complex number");
  }
  return Value::Float(result);
}

absl::StatusOr<Value> CalculateFloats(Operator op, double a, double b) {
  switch (op) {
    case Operator::kAdd:
      return Value::Float(a + b);
    case Operator::kSubtract:
      return Value::Float(a - b);
    case Operator::kMultiply:
      return Value::Float(a * b);
    case Operator::kDivide:
      return Value::Float(a / b);
    case Operator::kFloorDivide:
      return Value::Float(FloorDivide(a, b).first);
    case Operator::kModulo:
      return Value::Float(FloorDivide(a, b).second);
    case Operator::kPower:
      return FloatPower(a, b);
    default:
      return Invalid("bitwise operators need integers");
  }
}

// The multiple of `unit` nearest to `n`. At a tie `excess` decides, if there is
// any: the sign of a fraction that was cut from `n`.
Integer RoundToMultiple(const Integer& n, const Integer& unit, double excess) {
  const auto [quotient, remainder] = FloorDivide(n, unit);
  const bool up = remainder * 2 != unit ? remainder * 2 > unit
                  : excess != 0         ? excess > 0
                                        : quotient % 2 != 0;
  return (up ? quotient + 1 : quotient) * unit;
}

std::partial_ordering CompareNumbers(const Value& a, const Value& b) {
  const std::partial_ordering rough = a.as_double() <=> b.as_double();
  if (std::is_neq(rough) || (a.is_float() && b.is_float()) || std::abs(a.as_double()) < 0x1p53) {
    return rough;
  }
  const auto exact = [](const Value& number) {
    if (!number.is_float()) return IntegerOf(number);
    const double real = number.as_double();
    return std::isinf(real) ? (Integer(1) << 2 * kMaxIntBits) * (real < 0 ? -1 : 1) : Integer(real);
  };
  return exact(a).compare(exact(b)) <=> 0;
}

// As many places after the point as `value` needs, in binary and so in decimal.
int PlacesOf(double value) {
  int places = 0;
  while (std::ldexp(value, places) != std::trunc(std::ldexp(value, places))) ++places;
  return places;
}

// `value` times 10^places.
Integer ScaleExactly(double value, int places) {
  const int own = PlacesOf(value);
  return (Integer(std::ldexp(value, own)) << (places - own)) * pow(Integer(5), places);
}

// Half to even, to the precision of Python's `decimal`.
Integer RoundTo28Digits(const Integer& n) {
  constexpr size_t kPrecision = 28;
  const size_t digits = abs(n).str().size();
  if (digits <= kPrecision) return n;
  return RoundToMultiple(n, pow(Integer(10), static_cast<unsigned>(digits - kPrecision)), 0);
}

// `text` in lower case and without its underscores, if it is a number of that `form`.
std::optional<std::string> PlainNumber(absl::string_view text, const RE2& form) {
  std::string number = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (!RE2::FullMatch(number, form)) return std::nullopt;
  std::erase(number, '_');
  return number;
}

}  // namespace

absl::StatusOr<Value> Calculate(Operator op, const Value& a, const Value& b) {
  const bool divides =
      op == Operator::kDivide || op == Operator::kFloorDivide || op == Operator::kModulo;
  if (divides && b.as_double() == 0) return DivisionByZero();
  if (a.is_float() || b.is_float() || (op == Operator::kPower && b.as_double() < 0)) {
    ASSIGN_OR_RETURN(const Value x, ToFloat(a));
    ASSIGN_OR_RETURN(const Value y, ToFloat(b));
    return CalculateFloats(op, x.as_double(), y.as_double());
  }
  ASSIGN_OR_RETURN(Value result, CalculateInts(op, IntegerOf(a), IntegerOf(b)));
  const bool bitwise = op == Operator::kAnd || op == Operator::kOr || op == Operator::kXor;
  if (bitwise && a.is_bool() && b.is_bool()) return Value::Bool(IsTruthy(result));
  return result;
}

Value Negate(const Value& number) {
  if (number.is_float()) return Value::Float(-number.as_double());
  return Value::BigInt((-IntegerOf(number)).str());
}

absl::StatusOr<Value> Round(const Value& number, int64_t digits) {
  const auto places = static_cast<int>(std::clamp<int64_t>(digits, -kMaxIntBits, 400));
  const Integer unit = pow(Integer(10), static_cast<unsigned>(std::max(-places, 0)));
  if (!number.is_float()) return ValueOf(RoundToMultiple(IntegerOf(number), unit, 0));
  const double real = number.as_double();
  if (!std::isfinite(real)) return number;
  const double whole = std::trunc(real);
  const std::string rounded = places >= 0
                                  ? absl::StrFormat("%.*f", places, real)
                                  : RoundToMultiple(Integer(whole), unit, real - whole).str();
  const double result = std::copysign(std::strtod(rounded.c_str(), nullptr), real);
  if (std::isinf(result)) return FloatOverflow();
  return Value::Float(result);
}

absl::StatusOr<Value> ParseInt(absl::string_view text, int base) {
  static const LazyRE2 kForm = {R"([-+]?[\da-f](_?[\da-f])*)"};
  const absl::string_view alphabet = absl::string_view("0123456789abcdef").substr(0, base);
  const std::string number = PlainNumber(text, *kForm).value_or("");
  const absl::string_view digits = absl::StripPrefix(absl::StripPrefix(number, "+"), "-");
  if (digits.empty() || digits.find_first_not_of(alphabet) != absl::string_view::npos) {
    return Invalid(StringRepr(text), " is not an integer");
  }
  if (digits.size() > kMaxIntDigits) {
    return BeyondLimit("an integer has more than ", kMaxIntDigits, " digits");
  }
  Integer n = 0;
  for (const char digit : digits) n = n * base + alphabet.find(digit);
  return Value::BigInt((number[0] == '-' ? -n : n).str());
}

std::optional<double> ParseFloat(absl::string_view text) {
  static const LazyRE2 kForm = {
      R"([-+]?(nan|inf|infinity|(\d(_?\d)*\.?|(\d(_?\d)*)?\.\d(_?\d)*)(e[-+]?\d(_?\d)*)?))"};
  const std::optional<std::string> number = PlainNumber(text, *kForm);
  if (!number) return std::nullopt;
  return std::strtod(number->c_str(), nullptr);
}

absl::StatusOr<Value> ToInt(const Value& value) {
  if (value.is_string()) return ParseInt(value.as_string());
  if (value.is_int() || value.is_bool()) return ValueOf(IntegerOf(value));
  if (value.is_float() && std::isfinite(value.as_double())) {
    return ValueOf(Integer(std::trunc(value.as_double())));
  }
  return Invalid("cannot make an integer of ", value.Repr());
}

absl::StatusOr<Value> ToFloat(const Value& value) {
  if (value.is_int() && std::isinf(value.as_double())) return FloatOverflow();
  if (value.is_number()) return Value::Float(value.as_double());
  if (value.is_string()) {
    if (const std::optional<double> real = ParseFloat(value.as_string()))
      return Value::Float(*real);
  }
  return Invalid("cannot make a float of ", value.Repr());
}

bool IsTruthy(const Value& value) {
  if (value.is_number()) return value.as_double() != 0;
  if (value.is_string()) return !value.as_string().empty();
  if (value.is_list()) return !value.items().empty();
  return value.is_map() && !value.entries().empty();
}

absl::StatusOr<std::partial_ordering> Compare(const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) return CompareNumbers(a, b);
  if (a.is_string() && b.is_string()) return std::partial_ordering(a.as_string() <=> b.as_string());
  if (a.is_list() && b.is_list() && a.is_tuple() == b.is_tuple()) {
    const auto [x, y] = std::ranges::mismatch(a.items(), b.items());
    if (x != a.items().end() && y != b.items().end()) return Compare(*x, *y);
    return std::partial_ordering(a.items().size() <=> b.items().size());
  }
  return Invalid("cannot order ", a.KindName(), " and ", b.KindName());
}

absl::StatusOr<std::vector<size_t>> SortedOrder(const std::vector<Value>& values, bool reverse) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  absl::Status status;
  std::ranges::stable_sort(order, [&](size_t i, size_t j) {
    if (!status.ok()) return false;
    const absl::StatusOr<std::partial_ordering> found = Compare(values[i], values[j]);
    status = found.status();
    return found.ok() && (reverse ? std::is_gt(*found) : std::is_lt(*found));
  });
  RETURN_IF_ERROR(status);
  return order;
}

std::vector<double> FloatRange(double start, double stop, double step, size_t most) {
  const int places = std::max({PlacesOf(start), PlacesOf(stop), PlacesOf(step)});
  const Integer end = ScaleExactly(stop, places);
  const Integer stride = ScaleExactly(step, places);
  std::vector<double> values;
  for (Integer at = ScaleExactly(start, places);
       values.size() < most && (step > 0 ? at < end : at > end);
       at = RoundTo28Digits(at + stride)) {
    values.push_back(std::strtod(absl::StrCat(at.str(), "e-", places).c_str(), nullptr));
  }
  return values;
}

}  // namespace seedbed::compose
