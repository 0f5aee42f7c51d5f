// What a later release may do to JSON that an earlier one gave.
#pragma once

#include <string>

#include "common/base/json.h"

namespace seedbed {

// Expects the same values. A later release may add members to an object and caveats to a
// verdict, and reword why something waits. `path` names the document in failures.
void ExpectHoldsAllOf(const Json& now, const Json& then, const std::string& path = "");

}  // namespace seedbed
