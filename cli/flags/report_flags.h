// What `report`, `export` and `plot` share: the flags that say which results are meant.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "cli/flags/flags.h"
#include "metrics/report/report.h"

namespace seedbed {

// Which keys, files and seeds count, and how they are reduced and compared.
FlagTable ReportFlags(metrics::ReportOptions* options);

// Checks `options`, and loads the runs and tables that `names` stand for, by default `last`. A
// baseline that is one of several `names` is replaced by that run's directory.
absl::StatusOr<std::vector<pb::Run>> LoadReportedRuns(const ClientOptions& client, Words names,
                                                      metrics::ReportOptions* options);

// On standard error. Of very many, only the first.
void PrintReportWarnings(const metrics::Report& report);

}  // namespace seedbed
