// A sweep file: `seedbed run`'s flags as YAML, with `command`, `overrides` and `variants`.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "cli/flags/run_flags.h"
#include "common/base/json.h"

namespace seedbed {

// The keys at the top of the file.
FlagTable KeysOfSweep(RunOptions* options);
// The JSON Schema of a sweep file, for editors.
Json SweepFileSchema();

// Sets `options` from the file's content. What the file says of all variants is folded into each,
// so that `request.shared` is left for the command line. Errors name the file and line.
absl::Status ParseSweepFile(absl::string_view bytes, const std::string& path, RunOptions* options);

}  // namespace seedbed
