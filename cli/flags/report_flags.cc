#include "cli/flags/report_flags.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/client/run_lookup.h"
#include "cli/client/sources.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/types.h"
#include "cli/terminal/print.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/run/run_filter.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/runs.h"
#include "metrics/report/score_tables.h"

namespace seedbed {

// clang-format off
FlagTable ReportFlags(metrics::ReportOptions* options) {
  constexpr FlagType<metrics::Reduction> kReduction = {Form::kWord, as::ParsedBy<metrics::Reduction::Parse>};
  return FlagTable{
      {"key", as::kEach, "KEY", "a metric to report; by default the run's monitor keys, else all", &options->keys, {.aliases = {"-k"}}},
      {"reduce", kReduction, "HOW", "one number from each seed's curve: last (default), max, min, mean-last:N, at-max:KEY, at-min:KEY, at:STEP or auc", &options->reduction},
  } + DirectionFlags(Topic::kCommon, "lower is better; assumed for losses, errors and times", "higher is better, whatever a key is called",
                     [=](bool minimize) { options->minimize = minimize; }) + FlagTable{
      {"baseline", as::kText, "VARIANT", "what the others are compared with, which with --by is a method; by default the first", &options->baseline, {.topic = Topic::kComparing}},
      {"by", as::kNonEmpty, "AXIS", "its values are different problems, and variants are compared only within one; or none. By default, an axis such as env or dataset", &options->by, {.topic = Topic::kComparing}},
      {"normalize", as::kPath, "FILE", "a CSV of each problem's low and high, for the IQM across problems; none if scores share a scale",
       [=](const std::string& source) -> absl::Status { ASSIGN_OR_RETURN(options->scale, metrics::Scale::Load(source)); return absl::OkStatus(); }, {.topic = Topic::kComparing}},
      {"paired", as::kSwitch, "", "test each seed's difference from the baseline", &options->paired, {.topic = Topic::kComparing}},
      {"metrics-from", as::kEach, "PATTERN", "read only these files of each seed's directory, or stdout or stderr", &options->patterns, {.topic = Topic::kMetrics}},
      {"step-key", as::kNonEmpty, "NAME", "the field that gives a metric's step, if the wrong one is taken", &options->step_key, {.topic = Topic::kMetrics}},
      {"metric-pattern", as::kEach, "'KEY=REGEX'", "the first group, in a line of the logs, is a value of KEY", &options->metric_patterns, {.topic = Topic::kMetrics}},
      {"include-unfinished", as::kSwitch, "", "also count seeds that failed, were cancelled or still run", &options->include_unfinished, {.topic = Topic::kMetrics}},
  };
}
// clang-format on

absl::StatusOr<std::vector<pb::Run>> LoadReportedRuns(const ClientOptions& client, Words names,
                                                      metrics::ReportOptions* options) {
  RETURN_IF_ERROR(metrics::CheckPatterns(options->patterns));
  RETURN_IF_ERROR(metrics::CheckMetricPatterns(options->metric_patterns));
  if (names.empty()) names.emplace_back("last");
  const Words words = names;
  const auto tables = std::make_shared<metrics::ScoreTables>();
  options->tables = tables;
  std::vector<absl::StatusOr<std::vector<pb::Run>>> found;
  std::vector<std::string> keys = options->keys;
  for (std::string& name : names) {
    const bool is_baseline = names.size() > 1 && name == options->baseline;
    const bool is_file = name != kLastRun && Exists(name) && !IsDirectory(name);
    if (!is_file) {
      ASSIGN_OR_RETURN(name, FindRunDirectory(client, name));
    }
    if (is_baseline) options->baseline = name;
    found.push_back(is_file ? absl::NotFoundError(name + " has no scores")
                            : metrics::LoadRuns(name));
    if (keys.empty() && found.back().ok()) {
      keys.assign(found.back()->front().monitor_keys().begin(),
                  found.back()->front().monitor_keys().end());
    }
  }
  // What is no run may be tables. They come second, since their values may be of the runs' key.
  std::vector<pb::Run> runs;
  for (size_t i = 0; i < names.size(); ++i) {
    if (absl::IsNotFound(found[i].status())) {
      auto tabled = tables->Load(names[i], keys.empty() ? "value" : keys[0]);
      if (!absl::IsNotFound(tabled.status())) found[i] = std::move(tabled);
    }
    // A folder that has no scores may bear a run's name.
    if (absl::IsNotFound(found[i].status()) && IsDirectory(words[i])) {
      ASSIGN_OR_RETURN(const std::string dir, FindSubmittedRun(client, words[i]));
      if (dir != names[i]) found[i] = metrics::LoadRuns(dir);
      if (options->baseline == names[i]) options->baseline = dir;
    }
    RETURN_IF_ERROR(found[i].status());
    std::ranges::move(*found[i], std::back_inserter(runs));
  }
  for (pb::Run& run : runs) WarnOfRedoneSourceSeeds(&run);
  return runs;
}

void PrintReportWarnings(const metrics::Report& report) {
  constexpr size_t kMostPrinted = 40;
  const size_t printed = std::min(report.warnings.size(), kMostPrinted);
  for (size_t i = 0; i < printed; ++i) PrintWarning(Printable(report.warnings[i]));
  if (printed < report.warnings.size()) {
    PrintWarning(
        absl::StrCat("and ", report.warnings.size() - printed, " more, which --json lists"));
  }
}

}  // namespace seedbed
