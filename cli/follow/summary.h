// A run in a few lines: before it starts, and once it has ended.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/follow/run_mirror.h"
#include "cli/terminal/style.h"
#include "common/rundir/run_view.h"

namespace seedbed::follow {

struct PlanContext {
  const std::vector<pb::Machine>& machines;
  bool embedded = true;
  // On resume: the record so far, and the seeds' checkpoints by task id.
  const pb::Run* previous = nullptr;
  const std::map<int, std::string>& checkpoints;
};

// Where the run goes, which seeds will run, what each gets, and how many fit at once.
std::string DescribePlan(const RunView& run, const PlanContext& context, const Style& style);

// "Run k3x9w2ab (pusht) failed after 12s: 2 succeeded, 1 failed", why, its warnings, and its
// directory.
std::string DescribeState(const pb::Run& header, const Style& style);

// Only its warnings, one a line.
std::string DescribeWarnings(const pb::Run& header);

// The first few seeds that failed: the cause, their last lines of standard error, and their logs.
std::string DescribeFailures(const RunMirror& run, const Style& style);

// A line on what may have gone wrong unseen, or "": seeds that failed in a snapshot for want of a
// file, or that succeeded and left their directories empty. It reads files, and so may hang.
std::string SuggestCause(const RunMirror& run);

// Commands that a person may want next, if any.
std::string SuggestCommands(const RunMirror& run, const Style& style);

}  // namespace seedbed::follow
