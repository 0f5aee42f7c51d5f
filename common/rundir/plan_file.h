#pragma once

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "common/run/roster.h"

namespace seedbed {

// Gives the text of plan.json to `write` in pieces: each task's command, resources and placement,
// for people to read.
void RenderPlan(const pb::RunSpec& spec, const Roster& roster,
                absl::FunctionRef<void(absl::string_view)> write);

}  // namespace seedbed
