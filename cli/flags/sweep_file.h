// A sweep file: `seedbed run`'s flags as YAML, with `command`, `overrides` and `variants`.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "cli/flags/flags.h"
#include "coordinator/plan/request.h"

namespace seedbed {

// Fills `request` from the file, leaving `shared` for the command line. The file's flags also
// become defaults in `args`, for those who read theirs from it. Errors name the file and line.
absl::Status LoadSweepFile(const std::string& path, plan::Request* request, Args* args);

}  // namespace seedbed
