#pragma once

#include <string>

#include "common/run/roster.h"
#include "seedbed/v1/state.pb.h"

namespace seedbed {

// The words that follow "waiting for": "1 GPU: node1 has 0 of 2 GPUs free".
std::string DescribeWait(const pb::Wait& wait, const pb::Placement& placement);

}  // namespace seedbed
