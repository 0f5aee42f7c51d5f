#pragma once

// Python's conversions between text and scalars.

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// repr(): `1e-05`, `100000.0`, `inf`; `'a'`, `"it's"`.
std::string FloatRepr(double value);
std::string StringRepr(absl::string_view text);

// int(text, base) and float(text), which allow surrounding spaces, a sign, and
// single underscores between digits. There is no `0x` prefix.
absl::StatusOr<Value> ParseInt(absl::string_view text, int base = 10);
std::optional<double> ParseFloat(absl::string_view text);

// str.isprintable().
bool IsPrintable(char32_t code);
// `\x1b`, `\u2028` or `\U000e0001`, as both Python and YAML write it.
std::string HexEscape(char32_t code);

}  // namespace seedbed::compose
