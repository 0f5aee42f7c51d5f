// `seedbed export`: what a report is made from, as a table with one value a row.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "metrics/report/report.h"

namespace seedbed::metrics {

enum class ExportFormat : uint8_t { kCsv, kJsonLines };

// Takes whole lines, and returns whether more are wanted. Without any row it is never called.
using RowSink = absl::FunctionRef<bool(absl::string_view)>;

struct Exported {
  int64_t rows = 0;
  bool all_left_out = false;
  std::vector<std::string> warnings;
};

// Every value of the seeds that count. Only a few seeds are in memory at a time.
Exported ExportCurves(const std::vector<pb::Run>& runs, const ReportOptions& options,
                      ExportFormat format, RowSink write);

// The scores that a report's statistics are on, each with the step that Reduce() gives it.
Exported ExportScores(const std::vector<pb::Run>& runs, const ReportOptions& options,
                      ExportFormat format, RowSink write);

}  // namespace seedbed::metrics
