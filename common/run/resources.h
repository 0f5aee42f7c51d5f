#pragma once

#include <string>

#include "common/run/roster.h"

namespace seedbed {

// "7 CPUs, 0.5 GPU, 16 GiB of memory"; what is 0 is left out.
std::string DescribeResources(const pb::Resources& resources);

bool SameResources(const pb::Resources& a, const pb::Resources& b);

// All that a machine has.
pb::Resources Capacity(const pb::Machine& machine);

bool HasLabels(const pb::Machine& machine, const pb::Placement& placement);

// How many tasks of that size an idle `machine` holds at once, up to kMaxTasks.
int IdleFit(const pb::Machine& machine, const pb::Resources& need);

}  // namespace seedbed
