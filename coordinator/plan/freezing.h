// What makes a snapshot hold: its seeds reach no live code, and its record names what it is.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "coordinator/plan/planner.h"

namespace seedbed::plan {

// Surveys `spec.snapshot().source()` for a new snapshot, and notes its code.
absl::Status PlanSnapshot(Draft* draft);

// Points the words of the seeds' commands that name source files by absolute paths at their copies,
// and warns of those that it cannot.
void LeadCommandsIntoSnapshot(Draft* draft);

// Copies the planned snapshot to `destination`, makes that a repository at the submitted commit,
// and stores the code in the run's archive.
absl::Status TakeSnapshot(const Draft& draft, const std::string& destination);

// Checks what --send names, and makes each a path from the top of the snapshot.
absl::Status SettleSentPaths(pb::RunSpec* spec);

}  // namespace seedbed::plan
