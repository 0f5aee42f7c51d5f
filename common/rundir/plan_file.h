#pragma once

#include "absl/status/status.h"
#include "common/run/roster.h"

namespace seedbed::plan {

// Writes plan.json: each task's command, resources and placement, for people to read. It holds one
// task in memory at a time, and replaces an earlier file in one step.
absl::Status WritePlanFile(const pb::RunSpec& spec, const Roster& roster);

}  // namespace seedbed::plan
