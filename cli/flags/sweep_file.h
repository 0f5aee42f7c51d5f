// A sweep file: `seedbed run`'s flags as YAML, with `command`, `overrides` and `variants`.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "cli/flags/run_flags.h"

namespace seedbed {

// Sets `options` from the file's keys. What the file says of all variants is folded into each, so
// that `request.shared` is left for the command line. Errors name the file and line.
absl::Status LoadSweepFile(const std::string& path, RunOptions* options);
// The same for a file's content.
absl::Status ParseSweepFile(absl::string_view bytes, const std::string& path, RunOptions* options);

}  // namespace seedbed
