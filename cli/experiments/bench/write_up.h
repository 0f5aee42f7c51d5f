#pragma once

#include <string>

#include "cli/experiments/bench/results.h"
#include "common/base/json.h"

namespace seedbed::bench {

// The report: Markdown to paste, with the setup and the `replay` command, and then the table for
// the console.
std::string WriteUp(const Results& results, const Json& setup, const std::string& replay);

}  // namespace seedbed::bench
