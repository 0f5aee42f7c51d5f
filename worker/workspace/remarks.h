#pragma once

#include "worker/workspace/mirror.h"

namespace seedbed {

// Adds to an attempt that has ended in `mirror` what would not have happened at home: what it seems
// to have missed there, and what it wrote that does not travel. May hang.
void AddRemarks(const Mirror& mirror, pb::Attempt* attempt);

}  // namespace seedbed
