#include "metrics/report/report.h"

#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/report_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/flags/types.h"
#include "common/base/text.h"
#include "metrics/report/render/render.h"
#include "metrics/report/runs.h"

namespace seedbed {
namespace {

constexpr size_t kPlottedPoints = 300;
constexpr char kOneTable[] = "--timing and --sources each replace the statistics; drop one";

struct ReportCommandOptions : QueryOptions {
  metrics::ReportOptions report;
  std::optional<std::string> format;
};

// clang-format off
FlagTable ReportCommandFlags(ReportCommandOptions* options) {
  return ReportFlags(&options->report) + FlagTable{
      {"format", as::kText, "FORMAT", "table (default), markdown, csv, json, latex or html", &options->format},
      {"json", as::kSwitch, "", "the same as --format json", &options->json},
      {"timing", as::kSwitch, "", "where the time went, by component", &options->report.timing, {.conflict = kOneTable}},
      {"sources", as::kSwitch, "", "each key's file, what gave its steps, and how many values were read and skipped", &options->report.sources, {.conflict = kOneTable}},
  } + ConnectionFlags(&options->client);
}
// clang-format on

absl::StatusOr<std::string> ReadReportFormat(const ReportCommandOptions& options) {
  const std::vector<std::string> formats = {"table", "markdown", "csv", "json", "latex", "html"};
  std::string format = options.format.value_or(options.json ? "json" : "table");
  if (options.json && format != "json")
    return Invalid("--json and --format ", format, " disagree; drop one");
  if (std::ranges::count(formats, format) > 0) return format;
  return Invalid("--format '", format, "' is none of ", absl::StrJoin(formats, ", "),
                 DidYouMean(format, formats));
}

absl::Status CheckReportHasContent(const metrics::Report& report, bool timing) {
  if (timing) {
    const auto lacks_timing = [](const auto& variant) { return variant.timing.empty(); };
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
  if (format == "json") return JsonText(metrics::ReportJson(content));
  const bool sources = !content.sources.empty();
  if (format == "csv" && sources) return report::RenderSourcesCsv(content);
  if (format == "csv")
    return timing ? report::RenderTimingCsv(content) : report::RenderStatisticsCsv(content);
  const report::Document document = sources  ? report::SourcesDocument(content)
                                    : timing ? report::TimingDocument(content)
                                             : report::StatisticsDocument(content);
  if (format == "markdown") return report::RenderMarkdown(document);
  if (format == "latex") return report::RenderLatex(document);
  if (format == "html") return report::RenderHtml(document, content);
  return report::RenderText(document);
}

// Each seed's curves then reuse the pages of the one before, which saves a fifth of a large report.
void KeepFreedMemory() {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

absl::StatusOr<int> ReportMain(const ReportCommandOptions& given, const Args& args) {
  ASSIGN_OR_RETURN(const std::string format, ReadReportFormat(given));
  metrics::ReportOptions options = given.report;
  if (format == "html" && !options.timing && !options.sources)
    options.curve_points = kPlottedPoints;
  KeepFreedMemory();
  ASSIGN_OR_RETURN(const std::vector<pb::Run> runs,
                   LoadReportedRuns(given.client, args.operands(), &options));
  ASSIGN_OR_RETURN(const metrics::Report content, metrics::BuildReport(runs, options));
  const absl::Status status = CheckReportHasContent(content, options.timing);
  if (status.ok()) PrintResult(RenderReport(content, format, options.timing));
  PrintReportWarnings(content);
  RETURN_IF_ERROR(status);
  return 0;
}

}  // namespace

Subcommand ReportCommand() {
  return {
      .name = "report",
      .summary = "say what the seeds show, and whether variants differ",
      .usage = {"[RUN]... [flags]"},
      .description =
          "Statistics across seeds, and between variants or runs. RUN is a run's id or directory,\n"
          "`last` (the default), any folder of train_N/, or a CSV table of scores.\n\n"
          "  seedbed report last --key eval_accuracy\n"
          "  seedbed report runs/old runs/new --reduce mean-last:10\n"
          "  seedbed report last published.csv --by env --normalize bounds.csv --format latex\n"
          "  seedbed report last --format html > report.html\n",
      .handler = Handle(ReportCommandFlags, ReportMain)};
}

}  // namespace seedbed
