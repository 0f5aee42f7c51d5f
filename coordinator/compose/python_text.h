#pragma once

// How Python prints floats and strings.

#include <string>

#include "absl/strings/string_view.h"

namespace seedbed::compose {

// repr(): `1e-05`, `100000.0`, `inf`; `'a'`, `"it's"`.
std::string FloatRepr(double value);
std::string StringRepr(absl::string_view text);

// str.isprintable().
bool IsPrintable(char32_t code);
// `\x1b`, `\u2028` or `\U000e0001`, as both Python and YAML write it.
std::string HexEscape(char32_t code);

}  // namespace seedbed::compose
