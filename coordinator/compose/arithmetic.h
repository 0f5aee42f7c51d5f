#pragma once

// Python's arithmetic and ordering. Ints are exact up to kMaxIntDigits digits.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

enum class Operator : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kShiftLeft,
  kShiftRight,
  kAnd,
  kOr,
  kXor,
};

// Both operands must be numbers.
absl::StatusOr<Value> Calculate(Operator op, const Value& a, const Value& b);
Value Negate(const Value& number);
// round(number, digits), half to even.
absl::StatusOr<Value> Round(const Value& number, int64_t digits);

// int(text, base) and float(text), which allow surrounding spaces, a sign, and
// single underscores between digits. There is no `0x` prefix.
absl::StatusOr<Value> ParseInt(absl::string_view text, int base = 10);
std::optional<double> ParseFloat(absl::string_view text);

// int(value), float(value) and bool(value).
absl::StatusOr<Value> ToInt(const Value& value);
absl::StatusOr<Value> ToFloat(const Value& value);
bool IsTruthy(const Value& value);

// Orders numbers, strings, or lists of them. Anything else is an error.
absl::StatusOr<std::partial_ordering> Compare(const Value& a, const Value& b);
// The positions of `values` in the order of sorted(values, reverse=reverse).
absl::StatusOr<std::vector<size_t>> SortedOrder(const std::vector<Value>& values, bool reverse);

// The first `most` values of Hydra's range() over floats, which it adds up in
// decimal to 28 digits. All three numbers must be finite, and `step` not 0.
std::vector<double> FloatRange(double start, double stop, double step, size_t most);

}  // namespace seedbed::compose
