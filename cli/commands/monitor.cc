#include "metrics/monitor/monitor.h"

#include <algorithm>
#include <optional>

#include "cli/flags/subcommand.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/run_files.h"
#include "metrics/report/summary_file.h"

namespace seedbed {
namespace {

struct MonitorCommandOptions {
  monitor::MonitorOptions monitor;
  std::optional<std::string> input;
  bool use_wandb = false;
  monitor::WandbOptions wandb;
};

// clang-format off
FlagTable MonitorFlags(MonitorCommandOptions* options) {
  monitor::MonitorOptions* monitor = &options->monitor;
  monitor::WandbOptions* wandb = &options->wandb;
  return {
      {"input", as::kText, "DIR", "a folder of train_0, train_1, ...", &options->input, {.aliases = {"-i"}}},
      {"key", as::kEach, "KEY", "a metric to aggregate; by default all that are found", &monitor->keys, {.aliases = {"-k"}}},
      {"metrics-from", as::kEach, "PATTERN", "read only these files of each seed's directory, or stdout or stderr", &monitor->patterns, {.topic = Topic::kMetrics}},
      {"step-key", as::kNonEmpty, "NAME", "the field that gives a metric's step, if the wrong one is taken", &monitor->step_key, {.topic = Topic::kMetrics}},
      {"metric-pattern", as::kEach, "'KEY=REGEX'", "the first group, in a line of the logs, is a value of KEY", &monitor->metric_patterns, {.topic = Topic::kMetrics}},
      {"once", as::kSwitch, "", "make one pass and exit; fails if a key is missing", &monitor->once},
      {"interval", as::kDurationMs, "DURATION", "between passes; by default 2s, or longer for very many seeds",
       [=](int64_t ms) { monitor->interval_ms = std::clamp<int64_t>(ms, 10, int64_t{24} * 3600 * 1000); }},
      {"index-key", as::kText, "KEY", "the field that gives the step (" + monitor->format.index_key + ")",
       &monitor->format.index_key, {.aliases = {"-ik"}}},
      {"replace-slash", as::kBool, "BOOL", "write / in a key as _ ({default})", &monitor->format.replace_slash, {.fallback = "true"}},
      {"use-wandb", as::kSwitch, "", "also log the rows to Weights & Biases", &options->use_wandb, {.topic = Topic::kWandb, .aliases = {"-w"}}},
      {"project", as::kText, "NAME", "the wandb project", &wandb->project, {.topic = Topic::kWandb}},
      {"group", as::kText, "NAME", "the wandb group", &wandb->group, {.topic = Topic::kWandb}},
      {"name", as::kText, "NAME", "the wandb run's name", &wandb->name, {.topic = Topic::kWandb}},
      {"id", as::kText, "ID", "the wandb run's id", &wandb->id, {.topic = Topic::kWandb}},
      {"python", as::kText, "PROGRAM", "the Python that has wandb (python)", &wandb->python, {.topic = Topic::kWandb}},
      {"wandb-timeout", as::kDurationMs, "DURATION", "how long wandb may take to finish (" + FormatDurationMs(wandb->finish_timeout_ms) + ")",
       &wandb->finish_timeout_ms, {.topic = Topic::kWandb, .is_moot = [=] { return !options->use_wandb; }}},
  };
}
// clang-format on

// The record of the seeds in `dir`; empty unless they are those of one variant of one run.
pb::Run RecordedVariant(const std::string& dir) {
  const auto runs = metrics::LoadRuns(dir);
  const bool one =
      runs.ok() && runs->size() == 1 && metrics::SeedsByVariant(runs->front()).size() == 1;
  return one ? runs->front() : pb::Run();
}

metrics::VariantSeeds OnlyVariant(const pb::Run& run) {
  return run.tasks().empty() ? metrics::VariantSeeds() : metrics::SeedsByVariant(run)[0];
}

// `dir` is a run's directory, or the folder of its `variant`.
metrics::WandbRuns WandbRunsIn(const std::string& dir, const std::string& variant) {
  const RunFiles run(variant.empty() ? dir : DirName(AbsolutePath(dir)));
  return metrics::WandbRunsOf(run.LoadHeader().value_or(pb::Run()), variant);
}

absl::StatusOr<int> MonitorMain(const MonitorCommandOptions& given, const Args& args) {
  if (!given.input || !args.operands().empty()) {
    return Invalid("monitor takes its directory as --input DIR, and no other words");
  }
  monitor::MonitorOptions options = given.monitor;
  options.input = *given.input;
  options.attended = options.once || !GetEnv("SEEDBED_RUN_ID");
  options.variant = options.attended ? OnlyVariant(RecordedVariant(options.input)).name
                                     : GetEnv("SEEDBED_VARIANT").value_or("");
  options.seeds_wandb = WandbRunsIn(options.input, options.variant);
  if (given.use_wandb) options.wandb = given.wandb;
  ASSIGN_OR_RETURN(const bool found_all, monitor::RunMonitor(options));
  // For a run's own monitor, the coordinator does this when the run ends.
  if (options.attended) {
    RETURN_IF_ERROR(metrics::DropUnfinishedFromSummary(
        options.input, OnlyVariant(RecordedVariant(options.input))));
  }
  return found_all ? 0 : kExitFailed;
}

}  // namespace

Subcommand MonitorCommand() {
  return {.name = "monitor",
          .summary = "aggregate metrics across seeds as they train",
          .usage = {"--input DIR [--key KEY]... [--once]"},
          .description =
              "Follows the metrics under DIR/train_N/ and keeps DIR/metrics/ up to date, until "
              "Ctrl-C.\n"
              "A run starts one by itself. It takes the flags of Diffusion Policy's "
              "multirun_metrics.py.\n\n"
              "  seedbed monitor --input runs/pusht --key test/mean_score --once\n"
              "  seedbed monitor --input runs/pusht --use_wandb --project pusht\n",
          .handler = Handle(MonitorFlags, MonitorMain)};
}

}  // namespace seedbed
