// The keys that a sweep file may have.
#pragma once

#include "cli/flags/flags.h"
#include "common/base/json.h"

namespace seedbed {

// At the top of the file, and under each name in `variants`.
FlagTable KeysOfSweep();
FlagTable KeysOfVariant();

// The JSON Schema of a sweep file, for editors.
Json SweepFileSchema();

}  // namespace seedbed
