#pragma once

#include "absl/status/status.h"
#include "common/run/roster.h"

namespace seedbed {

// The highest RunSpec.format_version that this program knows.
inline constexpr int kRunFormat = 2;

// The lowest that can hold `spec`. A program that knows only 1 would misnumber the tasks of a run
// that has gained variants, start a follow-up at once, pass over flags such as --activate, and take
// a race or a paired test for another rule.
int FormatOf(const pb::RunSpec& spec);

// Whether `spec` is safe to make a Roster of and to schedule. The planner gives better messages
// earlier; this check protects the scheduler from other clients.
absl::Status ValidateSpec(const pb::RunSpec& spec);

}  // namespace seedbed
