#pragma once

#include <string>
#include <vector>

#include "metrics/report/report.h"
#include "metrics/report/runs.h"

namespace seedbed::metrics {

// Compares every other variant that has values for `key` with `baseline`, which
// is one of `variants`.
std::vector<Comparison> CompareVariants(const std::vector<VariantSummary>& variants,
                                        const VariantSummary& baseline, const std::string& key,
                                        bool minimize);

// Replaces the tests, which would be wrong after repeated looks, by `verdict`.
void ApplySequentialVerdict(const pb::Verdict& verdict, Comparison& comparison);

}  // namespace seedbed::metrics
