#pragma once

#include "coordinator/plan/planner.h"

namespace seedbed::plan {

// Says what the draft's seeds would do otherwise on a machine that shares no file system: which of
// the submitter's variables they would miss, and that their output would stay behind.
void ReviewShipping(Draft* draft);

}  // namespace seedbed::plan
