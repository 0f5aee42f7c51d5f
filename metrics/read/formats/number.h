#pragma once

#include <optional>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// Reads the whole of `text` as a decimal number, exactly. It may have a sign,
// or be nan, inf or infinity in any case. What is too large reads as infinite.
std::optional<double> ParseNumber(absl::string_view text);

}  // namespace seedbed::metrics
