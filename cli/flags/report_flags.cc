#include "cli/flags/report_flags.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "cli/client/run_lookup.h"
#include "cli/flags/run_flags.h"
#include "cli/flags/types.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/runs.h"

namespace seedbed {

// clang-format off
FlagTable ReportFlags(metrics::ReportOptions* options) {
  constexpr FlagType<metrics::Reduction> kReduction = {Form::kWord, as::ParsedBy<metrics::Reduction::Parse>};
  return FlagTable{
      {"key", as::kEach, "KEY", "a metric to report; by default the run's monitor keys, else all", &options->keys, {.aliases = {"-k"}}},
      {"reduce", kReduction, "HOW", "one number from each seed's curve: last (default), max, min or mean-last:N", &options->reduction},
  } + DirectionFlags("lower is better; assumed for losses, errors and times", "higher is better, whatever a key is called",
                     [=](bool minimize) { options->minimize = minimize; }) + FlagTable{
      {"baseline", as::kText, "VARIANT", "what the others are compared with; by default the first", &options->baseline},
      {"metrics-from", as::kEach, "PATTERN", "read only these files of each seed's directory, or stdout or stderr", &options->patterns},
      {"step-key", as::kNonEmpty, "NAME", "the field that gives a metric's step, if the wrong one is taken", &options->step_key},
      {"metric-pattern", as::kEach, "'KEY=REGEX'", "the first group, in a line of the logs, is a value of KEY", &options->metric_patterns},
      {"include-unfinished", as::kSwitch, "", "also count seeds that failed, were cancelled or still run", &options->include_unfinished},
  };
}
// clang-format on

absl::StatusOr<std::vector<pb::Run>> LoadReportedRuns(const ClientOptions& client, Words names,
                                                      metrics::ReportOptions* options) {
  RETURN_IF_ERROR(metrics::CheckPatterns(options->patterns));
  RETURN_IF_ERROR(metrics::CheckMetricPatterns(options->metric_patterns));
  if (names.empty()) names.emplace_back("last");
  std::vector<pb::Run> runs;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const std::string dir, FindRunDirectory(client, name));
    if (names.size() > 1 && name == options->baseline) options->baseline = dir;
    ASSIGN_OR_RETURN(auto found, metrics::LoadRuns(dir));
    std::ranges::move(found, std::back_inserter(runs));
  }
  return runs;
}

}  // namespace seedbed
