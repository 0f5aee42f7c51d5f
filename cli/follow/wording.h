// How runs and tasks are named and described. All of it is safe on a terminal.
#pragma once

#include <cstdint>
#include <string>

#include "cli/terminal/style.h"
#include "common/run/roster.h"

namespace seedbed::follow {

// "train_0 (seed 42)", "the monitor".
std::string TaskTitle(const pb::Task& task);
// "failed: exited with status 1", "succeeded".
std::string DescribeOutcome(const pb::Attempt& attempt);
// "node1, GPU 0".
std::string DescribePlace(const pb::Attempt& attempt);
// "2 running, 1 pending"; what is 0 is left out.
std::string DescribeCounts(const pb::Counts& counts, const Style& style);
int TotalSeeds(const pb::Counts& counts);

// "● running", in its colour.
std::string PaintState(pb::State state, const Style& style);

// From start to end; with no end, to now in whole seconds. Empty with no start.
std::string Elapsed(int64_t started_at_ms, int64_t ended_at_ms);

}  // namespace seedbed::follow
