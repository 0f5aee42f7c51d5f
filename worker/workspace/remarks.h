// What a person should know of an attempt that ran in a workspace, and would not have happened at
// home. Any call may hang.
#pragma once

#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Adds to the reason of a failed attempt what it seems to have missed on its worker.
void NameWhatLacks(const pb::Launch& launch, pb::Attempt* attempt);

// Warns if files were written in the snapshot while it ran, since those do not come home.
void WarnOfStrayOutput(const pb::Launch& launch, pb::Attempt* attempt);

}  // namespace seedbed
