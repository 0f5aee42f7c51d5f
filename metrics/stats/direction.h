#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// Which way a score is better. Where that is unknown, rankings put the highest first, and nothing
// is called better or worse.
enum class Direction : uint8_t { kUnknown, kHigher, kLower };

// Going by the key's name: `valLoss` and `ms_per_step` are kLower, `steps_per_sec` is kHigher.
Direction DirectionOfName(absl::string_view key);

}  // namespace seedbed::metrics
