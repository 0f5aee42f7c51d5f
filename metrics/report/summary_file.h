// metrics/summary.json: the report's JSON for one variant, from each seed's latest value.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "metrics/report/report.h"

namespace seedbed::metrics {

absl::Status WriteSummary(const std::string& variant_dir, VariantSummary variant);

// A monitor cannot tell which seeds failed. This takes them out of its summary, as a report would;
// but if none of `variant`'s succeeded, their values stay, with a warning. `variant` may omit seeds
// that never started. Without a summary of seedbed's it does nothing.
absl::Status DropUnfinishedFromSummary(const std::string& variant_dir, const VariantSeeds& variant,
                                       bool had_last_pass = true);

}  // namespace seedbed::metrics
