// What a report makes of its table of scores: which variants are compared, and what is found.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "metrics/report/report.h"
#include "metrics/report/selection.h"

namespace seedbed::metrics {

// `options`, with what they leave open as the runs had it. A run with a stopping rule is thus
// reported as it was judged.
ReportOptions WithDefaultsOf(const std::vector<pb::Run>& runs, ReportOptions options);

// Chooses the report's axis of problems, and gives each of its variants, which are those of
// `selection`, its coordinates, method and problem.
absl::Status PlaceVariants(const Selection& selection, const std::string& by, Report& report);

// Given the variants' scores, fills in their directions, the comparisons, and the suite or grid.
absl::Status Analyze(const std::vector<pb::Run>& runs, const Selection& selection,
                     const ReportOptions& options, Report& report);

struct SuiteRequest {
  std::string baseline;  // A method.
  std::optional<Scale> scale;
  // Whether any run added seeds after it had results, by hand or by a stopping rule.
  bool seeds_were_added = false;
};
// Adds the suite to a report that has problems and its comparisons, and returns warnings.
std::vector<std::string> AddSuite(const SuiteRequest& request, Report& report);

// Absent unless the variants lie on the same two axes or more.
std::optional<Grid> GridOf(const Report& report);

}  // namespace seedbed::metrics
