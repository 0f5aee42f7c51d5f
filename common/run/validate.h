#pragma once

#include "absl/status/status.h"
#include "common/run/roster.h"

namespace seedbed {

// RunSpec.format_version of the directories that this program writes.
inline constexpr int kRunFormat = 1;

// Whether `spec` is safe to make a Roster of and to schedule. The planner gives better messages
// earlier; this check protects the scheduler from other clients.
absl::Status ValidateSpec(const pb::RunSpec& spec);

}  // namespace seedbed
