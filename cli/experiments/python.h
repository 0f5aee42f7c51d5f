// Embedded scripts that need the user's Python packages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/json.h"

namespace seedbed {

// The one that --python named, else `python`, or `python3` where there is only that.
std::string UsersPython(const std::optional<std::string>& named);

// Gives `input` to the script on standard input, and returns the JSON on its last line of output.
// If it fails, the error is its last line of standard error.
absl::StatusOr<Json> AskPython(const std::string& python, absl::string_view script,
                               const Json& input, int64_t timeout_ms);

}  // namespace seedbed
