#pragma once

#include <string>
#include <vector>

#include "common/run/roster.h"

namespace seedbed::metrics {

// What the records of `runs` warn of, and whether their seeds differ in code, packages or model of
// GPU. Where there are several runs, `labels` tell them apart.
std::vector<std::string> WarningsOfRuns(const std::vector<pb::Run>& runs,
                                        const std::vector<std::string>& labels);

}  // namespace seedbed::metrics
