#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/run/roster.h"

namespace seedbed::bench {

// An object of texts: the date, those of `machines` that the run used, and the versions of
// `python` and of its packages. What cannot be found out is left out.
Json DescribeSetup(const pb::Run& run, const std::vector<pb::Machine>& machines,
                   const std::string& python);

}  // namespace seedbed::bench
