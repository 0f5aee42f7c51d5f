#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "cli/experiments/python.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/report_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/flags/types.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "metrics/report/render/figure.h"

namespace seedbed {
namespace {

constexpr size_t kPointsInFigure = 300;
constexpr int64_t kDrawingTimeMs = 600'000;
constexpr double kLeastFigureInches = 2;
constexpr double kMostFigureInches = 40;

struct PlotOptions : QueryOptions {
  metrics::ReportOptions report;
  std::string output;
  std::string script_dir;
  std::optional<report::FigureKind> kind;
  std::optional<double> width;
  std::optional<std::string> python;
};

// clang-format off
FlagTable PlotFlags(PlotOptions* options) {
  constexpr FlagType<report::FigureKind> kKind = {Form::kWord, as::ParsedBy<report::ParseFigureKind>};
  return FlagTable{
      {"output", as::kPath, "FILE", "the figure: .pdf, .svg or .png", &options->output, {.aliases = {"-o"}}},
      {"kind", kKind, "KIND", "curves (default, if there are any), intervals or profile", &options->kind},
      {"smooth", as::kPositiveInt, "N", "draw the mean of each curve's last N values", [=](int values) { options->report.smoothing = values; }},
      {"width", as::kPositiveNumber, "INCHES", "by default 3.3, a column; 6.75 for over six panels", &options->width},
      {"python", as::kNonEmpty, "PROGRAM", "the interpreter that has matplotlib (default python, else python3)", &options->python},
      {"script", as::kPath, "DIR", "write data.json and a plot.py to edit there, and draw nothing", &options->script_dir},
  } + ReportFlags(&options->report) + FlagTable{
      {"json", as::kSwitch, "", "print the files written as JSON", &options->json},
  } + ConnectionFlags(&options->client);
}
// clang-format on

absl::Status CheckPlotOptions(const PlotOptions& options) {
  if (options.width &&
      (*options.width < kLeastFigureInches || *options.width > kMostFigureInches)) {
    return Invalid("--width is in inches, from ", kLeastFigureInches, " to ", kMostFigureInches,
                   "; not ", *options.width);
  }
  if (options.output.empty()) {
    return options.script_dir.empty()
               ? Invalid("name the figure with -o FILE, such as -o curves.pdf")
               : absl::OkStatus();
  }
  const Words endings = {".pdf", ".svg", ".png"};
  if (std::ranges::none_of(endings, [&](const std::string& end) {
        return absl::EndsWithIgnoreCase(options.output, end);
      })) {
    return Invalid("-o '", Printable(options.output), "' must end in .pdf, .svg or .png");
  }
  if (!IsDirectory(DirName(options.output)) && options.script_dir.empty()) {
    return Invalid("-o '", Printable(options.output), "': there is no folder ",
                   Printable(DirName(options.output)));
  }
  return absl::OkStatus();
}

// Returns the files written. A script that is there already may have been edited, and stays.
absl::StatusOr<Words> WritePlotScript(const std::string& dir, const Json& data) {
  RETURN_IF_ERROR(MakeDirectories(dir));
  Words files = {JoinPath(dir, "data.json"), JoinPath(dir, "plot.py")};
  RETURN_IF_ERROR(WriteFileAtomically(files[0], data.Dump() + "\n"));
  if (Exists(files[1])) {
    if (ReadFile(files[1]).value_or("") != PlotScript())
      PrintWarning(Printable(files[1]) + " is kept as it was; remove it for a fresh one");
    files.pop_back();
  } else {
    RETURN_IF_ERROR(WriteFileAtomically(files[1], PlotScript()));
  }
  return files;
}

absl::StatusOr<int> PlotMain(const PlotOptions& given, const Args& args) {
  RETURN_IF_ERROR(CheckPlotOptions(given));
  metrics::ReportOptions options = given.report;
  if (given.kind.value_or(report::FigureKind::kCurves) == report::FigureKind::kCurves)
    options.curve_points = kPointsInFigure;
  ASSIGN_OR_RETURN(const std::vector<pb::Run> runs,
                   LoadReportedRuns(given.client, args.operands(), &options));
  ASSIGN_OR_RETURN(const metrics::Report content, metrics::BuildReport(runs, options));
  PrintReportWarnings(content);
  if (content.keys.empty())
    return Invalid("no metrics were found; --key and --metrics-from say what to read");
  ASSIGN_OR_RETURN(Json data, report::FigureData(content, given.kind));
  data.Set("width", given.width ? Json(*given.width) : Json());
  data.Set("output", given.output.empty() ? "figure.pdf" : given.output);

  Words files = {given.output};
  if (given.script_dir.empty()) {
    RETURN_IF_ERROR(
        Annotate(AskPython(UsersPython(given.python), PlotScript(), data, kDrawingTimeMs).status(),
                 "cannot draw"));
  } else {
    ASSIGN_OR_RETURN(files, WritePlotScript(given.script_dir, data));
  }
  if (given.json) {
    PrintResult(JsonText(
        Json::Object{{"files", Json::Array(files.begin(), files.end())},
                     {"warnings", Json::Array(content.warnings.begin(), content.warnings.end())}}));
    return 0;
  }
  for (const std::string& note : content.notes) PrintResult(Printable(note) + "\n");
  PrintResult("Wrote " + Printable(ListSome(files)) + ".\n");
  return 0;
}

}  // namespace

Subcommand PlotCommand() {
  return {
      .name = "plot",
      .summary = "draw a figure for a paper, with your matplotlib",
      .usage = {"[RUN]... -o FILE [flags]"},
      .description =
          "Means across seeds with their 95% intervals, in a panel for each problem. It is on the\n"
          "same seeds as `seedbed report`, and takes the same runs and tables.\n\n"
          "  seedbed plot last --key return --smooth 10 -o curves.pdf\n"
          "  seedbed plot last --by env --normalize bounds.csv --kind profile -o profile.pdf\n",
      .handler = Handle(PlotFlags, PlotMain)};
}

}  // namespace seedbed
