#include "metrics/report/export.h"

#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/flags/pool_flags.h"
#include "cli/flags/report_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/flags/types.h"
#include "cli/terminal/print.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

struct ExportCommandOptions : QueryOptions {
  metrics::ReportOptions report;
  std::optional<std::string> format;
  bool scores = false;
};

// clang-format off
FlagTable ExportFlags(ExportCommandOptions* options) {
  return FlagTable{
      {"scores", as::kSwitch, "", "one value for each seed and key, as --reduce makes it", &options->scores},
      {"format", as::kText, "FORMAT", "csv (default) or jsonl", &options->format},
      {"json", as::kSwitch, "", "the same as --format jsonl", &options->json},
  } + ReportFlags(&options->report) + ConnectionFlags(&options->client);
}
// clang-format on

absl::StatusOr<metrics::ExportFormat> ReadExportFormat(const ExportCommandOptions& options) {
  const std::string format = options.format.value_or(options.json ? "jsonl" : "csv");
  if (format == "jsonl") return metrics::ExportFormat::kJsonLines;
  if (format != "csv") return Invalid("--format '", format, "' is neither csv nor jsonl");
  if (options.json) return Invalid("--json and --format csv disagree; drop one");
  return metrics::ExportFormat::kCsv;
}

absl::StatusOr<int> ExportMain(const ExportCommandOptions& given, const Args& args) {
  ASSIGN_OR_RETURN(const metrics::ExportFormat format, ReadExportFormat(given));
  metrics::ReportOptions options = given.report;
  ASSIGN_OR_RETURN(const std::vector<pb::Run> runs,
                   LoadReportedRuns(given.client, args.operands(), &options));
  const auto write = [&](absl::string_view rows) {
    if (WriteAll(STDOUT_FILENO, rows, "").ok()) return true;
    NoteLostOutput();
    return false;
  };
  const metrics::Exported exported = given.scores ? ExportScores(runs, options, format, write)
                                                  : ExportCurves(runs, options, format, write);
  for (const std::string& warning : exported.warnings) PrintWarning(Printable(warning));
  if (exported.rows > 0) return 0;
  return Invalid("no metrics were found; ",
                 exported.all_left_out ? "--include-unfinished counts seeds that did not succeed"
                                       : "--key and --metrics-from say what to read");
}

}  // namespace

Subcommand ExportCommand() {
  return {
      .name = "export",
      .summary = "print every value that the seeds logged, as one table",
      .usage = {"[RUN]... [flags]"},
      .description =
          "One value a row: run, variant, each axis, seed, task, key, step and value. It is on\n"
          "the same seeds and keys as `seedbed report`.\n\n"
          "  seedbed export last > curves.csv\n"
          "  seedbed export last --key 'test/*' --scores --format jsonl\n",
      .handler = Handle(ExportFlags, ExportMain)};
}

}  // namespace seedbed
