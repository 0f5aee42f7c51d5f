#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "metrics/read/series.h"
#include "metrics/report/seed_summary.h"

namespace seedbed::metrics {

// Reasons to distrust what one variant's `seeds` show for `keys`, one sentence
// each: identical curves, NaN, missing values, unequal lengths, resumes, and a
// best value that flatters. `keys` has the most important first.
std::vector<std::string> CheckData(const std::vector<SeedSummary>& seeds,
                                   const std::vector<std::string>& keys, Reduction reduction);

}  // namespace seedbed::metrics
