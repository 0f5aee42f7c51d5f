// The keys that a sweep file may have.
#pragma once

#include "cli/flags/flags.h"
#include "cli/flags/run_flags.h"
#include "common/base/json.h"

namespace seedbed {

// At the top of the file.
FlagTable KeysOfSweep(RunOptions* options);
// Under each name in `variants`. They fill `options->request.shared`.
FlagTable KeysOfVariant(RunOptions* options);

// The JSON Schema of a sweep file, for editors.
Json SweepFileSchema();

}  // namespace seedbed
