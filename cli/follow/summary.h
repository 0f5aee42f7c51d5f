// A run in a few lines: before it starts, and once it has ended.
#pragma once

#include <string>
#include <vector>

#include "cli/follow/run_mirror.h"
#include "cli/terminal/style.h"
#include "common/rundir/run_view.h"

namespace seedbed::follow {

// Where the run goes, what each seed gets, and how many fit at once on `machines`.
std::string DescribePlan(const RunView& run, const std::vector<pb::Machine>& machines,
                         bool embedded, const Style& style);

// "Run k3x9w2ab (pusht) failed after 12s: 2 succeeded, 1 failed", why, its warnings, and its
// directory.
std::string DescribeState(const pb::Run& header, const Style& style);

// Only its warnings, one a line.
std::string DescribeWarnings(const pb::Run& header);

// The first few seeds that failed: the cause, their last lines of standard error, and their logs.
std::string DescribeFailures(const RunMirror& run, const Style& style);

// Commands that a person may want next, if any.
std::string SuggestCommands(const RunMirror& run, const Style& style);

}  // namespace seedbed::follow
