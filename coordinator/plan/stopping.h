#pragma once

#include "absl/status/status.h"
#include "coordinator/plan/planner.h"

namespace seedbed::plan {

// Checks the draft's stopping rule, if it has one, and fills in its defaults. The draft must have
// its variants.
absl::Status FillInStoppingRule(const Request& request, Draft* draft);

}  // namespace seedbed::plan
