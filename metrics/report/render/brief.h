#pragma once

#include <string>

namespace seedbed::report {

// What the seeds of the ended run in `run_dir` show, in a few lines that are
// safe for a terminal: the main metrics, the verdicts and the warnings. Empty,
// and quick, when there are no metrics.
std::string BriefReport(const std::string& run_dir);

}  // namespace seedbed::report
