#pragma once

#include <vector>

#include "absl/strings/string_view.h"
#include "metrics/report/report.h"
#include "metrics/report/seed_summary.h"

namespace seedbed::metrics {

bool IsTimingKey(absl::string_view key);

// Fills in the variant's timing from seeds that wrote `wall_sec` with
// `totals/NAME/{total_sec,calls}`, or else logged each iteration's `prof/NAME`
// and `prof/NAME_calls`.
void SummarizeTiming(const std::vector<SeedSummary>& seeds, VariantSummary& variant);

}  // namespace seedbed::metrics
