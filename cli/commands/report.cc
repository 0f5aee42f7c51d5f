#include "metrics/report/report.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cli/client/connection.h"
#include "cli/client/run_lookup.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/subcommand.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/salvage.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/render/document.h"
#include "metrics/report/render/render.h"
#include "metrics/report/run_layout.h"

namespace seedbed {
namespace {

constexpr size_t kPlottedPoints = 300;

absl::StatusOr<std::string> ReadReportFormat(const Args& args) {
  const std::vector<std::string> formats = {"table", "markdown", "csv", "json", "latex", "html"};
  std::string format = args.Get("format", args.Has("json") ? "json" : "table");
  if (args.Has("json") && format != "json")
    return Invalid("--json and --format ", format, " disagree; drop one");
  if (std::ranges::count(formats, format) > 0) return format;
  return Invalid("--format '", format, "' is none of ", absl::StrJoin(formats, ", "),
                 DidYouMean(format, formats));
}

absl::StatusOr<metrics::ReportOptions> ReadReportOptions(const Args& args,
                                                         const std::string& format) {
  metrics::ReportOptions options = {.keys = args.GetAll("key"),
                                    .patterns = args.GetAll("metrics-from"),
                                    .baseline = args.Get("baseline"),
                                    .include_unfinished = args.Has("include-unfinished"),
                                    .timing = args.Has("timing")};
  RETURN_IF_ERROR(ApplyDirection(args, &options.minimize));
  if (format == "html" && !options.timing) options.curve_points = kPlottedPoints;
  if (args.Has("reduce")) {
    ASSIGN_OR_RETURN(options.reduction,
                     args.Get("reduce", metrics::Reduction::Parse, metrics::Reduction()));
  }
  RETURN_IF_ERROR(metrics::CheckPatterns(options.patterns));
  return options;
}

// A `baseline` that is spelled as one of several runs was, such as `last`, becomes its directory.
absl::StatusOr<std::vector<metrics::RunLayout>> LoadReportedRuns(const Args& args,
                                                                 std::string* baseline) {
  std::vector<std::string> names = args.positional();
  names.insert(names.end(), args.rest().begin(), args.rest().end());
  if (names.empty()) names.emplace_back("last");
  std::vector<metrics::RunLayout> runs;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const std::string dir, FindRunDirectory(args, name));
    if (names.size() > 1 && name == *baseline) *baseline = dir;
    ASSIGN_OR_RETURN(auto found, metrics::LoadRunLayouts(dir, CurrentRecordText));
    std::ranges::move(found, std::back_inserter(runs));
  }
  return runs;
}

absl::Status CheckReportHasContent(const metrics::Report& report, bool timing) {
  if (timing) {
    const auto lacks_timing = [](const metrics::VariantSummary& variant) {
      return variant.timing.empty();
    };
    if (!std::ranges::all_of(report.variants, lacks_timing)) return absl::OkStatus();
    return Invalid(
        "no timing was found; a seed must write a JSON file with wall_sec and totals, or log "
        "prof/NAME and prof/NAME_calls");
  }
  if (!report.keys.empty()) return absl::OkStatus();
  size_t seeds = 0;
  for (const metrics::VariantSummary& variant : report.variants) seeds += variant.n_expected;
  return Invalid("no metrics were found; ",
                 report.left_out.empty() || report.left_out.size() < seeds
                     ? "--key and --metrics-from say what to read"
                     : "--include-unfinished counts seeds that did not succeed");
}

std::string RenderReport(const metrics::Report& content, const std::string& format, bool timing) {
  if (format == "json") return metrics::ReportJson(content).Dump({.pretty = true}) + "\n";
  if (format == "csv")
    return timing ? report::RenderTimingCsv(content) : report::RenderStatisticsCsv(content);
  const report::Document document =
      timing ? report::TimingDocument(content) : report::StatisticsDocument(content);
  if (format == "markdown") return report::RenderMarkdown(document);
  if (format == "latex") return report::RenderLatex(document);
  if (format == "html") return report::RenderHtml(document, content);
  return report::RenderText(document);
}

absl::StatusOr<int> ReportMain(const Args& args) {
  ASSIGN_OR_RETURN(const std::string format, ReadReportFormat(args));
  ASSIGN_OR_RETURN(metrics::ReportOptions options, ReadReportOptions(args, format));
  ASSIGN_OR_RETURN(const std::vector<metrics::RunLayout> runs,
                   LoadReportedRuns(args, &options.baseline));
  ASSIGN_OR_RETURN(const metrics::Report content, metrics::BuildReport(runs, options));
  const absl::Status status = CheckReportHasContent(content, options.timing);
  if (status.ok()) PrintResult(RenderReport(content, format, options.timing));
  for (const std::string& warning : content.warnings) PrintWarning(Printable(warning));
  RETURN_IF_ERROR(status);
  return 0;
}

}  // namespace

Subcommand ReportCommand() {
  const FlagTable flags = {
      {"key",
       "KEY",
       "a metric to report; by default the run's monitor keys, else all",
       {"-k"},
       true},
      {"reduce", "HOW",
       "one number from each seed's curve: last (default), max, min or mean-last:N"},
      {"minimize", "", "lower is better; assumed for losses, errors and times"},
      {"maximize", "", "higher is better, whatever a key is called"},
      {"baseline", "VARIANT", "what the others are compared with; by default the first"},
      {"format", "FORMAT", "table (default), markdown, csv, json, latex or html"},
      {"json", "", "the same as --format json"},
      {"timing", "", "where the time went, by component"},
      {"metrics-from",
       "PATTERN",
       "read only these files of each seed's directory, or stdout or stderr",
       {},
       true},
      {"include-unfinished", "", "also count seeds that failed, were cancelled or still run"}};
  return {
      .name = "report",
      .summary = "say what the seeds show, and whether variants differ",
      .usage = {"[RUN]... [flags]"},
      .description =
          "Statistics across seeds, and between variants or runs. RUN is a run's id or directory,\n"
          "`last` (the default), or any folder of train_N/.\n\n"
          "  seedbed report last --key eval_accuracy\n"
          "  seedbed report runs/old runs/new --reduce mean-last:10\n"
          "  seedbed report last --format html > report.html\n",
      .flags = flags + ConnectionFlags(),
      .run = ReportMain};
}

}  // namespace seedbed
