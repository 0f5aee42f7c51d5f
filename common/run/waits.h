#pragma once

#include <string>

#include "common/run/roster.h"
#include "seedbed/v1/state.pb.h"

namespace seedbed {

// The words that follow "waiting for": "1 GPU: node1 has 0 of 2 GPUs free".
std::string DescribeWait(const pb::Wait& wait, const pb::Placement& placement);

// Why a part can be neither heard nor given up, and what would settle it. Empty if it is in no
// doubt.
std::string DescribeDoubt(const pb::Part& part);

}  // namespace seedbed
