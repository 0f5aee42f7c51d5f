#include "metrics/monitor/monitor.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "cli/flags/subcommand.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/rundir/salvage.h"
#include "metrics/report/summary_file.h"

namespace seedbed {
namespace {

absl::StatusOr<bool> ParseTrueOrFalse(absl::string_view text) {
  bool value = false;
  if (absl::SimpleAtob(text, &value)) return value;
  return Invalid("'", text, "' is neither true nor false");
}

absl::StatusOr<monitor::WandbOptions> ReadWandbFlags(const Args& args) {
  monitor::WandbOptions wandb = {.python = args.Get("python"),
                                 .project = args.Get("project"),
                                 .group = args.Get("group"),
                                 .name = args.Get("name"),
                                 .id = args.Get("id")};
  ASSIGN_OR_RETURN(wandb.finish_timeout_ms,
                   args.Get("wandb-timeout", ParseDurationMs, wandb.finish_timeout_ms));
  return wandb;
}

// What the run's record says of the seeds in `dir`; nothing if there is none.
metrics::VariantLayout RecordedVariant(const std::string& dir) {
  const auto runs = metrics::LoadRunLayouts(dir, CurrentRecordText);
  const bool one = runs.ok() && runs->size() == 1 && runs->front().variants.size() == 1;
  return one ? runs->front().variants[0] : metrics::VariantLayout();
}

absl::StatusOr<int> MonitorMain(const Args& args) {
  if (!args.Has("input") || !args.positional().empty() || !args.rest().empty()) {
    return Invalid("monitor takes its directory as --input DIR, and no other words");
  }
  monitor::MonitorOptions options = {.input = args.Get("input"),
                                     .keys = args.GetAll("key"),
                                     .patterns = args.GetAll("metrics-from"),
                                     .once = args.Has("once"),
                                     .attended = args.Has("once") || !GetEnv("SEEDBED_RUN_ID")};
  options.variant = options.attended ? RecordedVariant(options.input).name
                                     : GetEnv("SEEDBED_VARIANT").value_or("");
  options.format.index_key = args.Get("index-key", options.format.index_key);
  ASSIGN_OR_RETURN(options.format.replace_slash, args.Get("replace-slash", ParseTrueOrFalse, true));
  if (args.Has("interval")) {
    ASSIGN_OR_RETURN(const int64_t interval_ms, args.Get("interval", ParseDurationMs, 0));
    options.interval_ms = std::clamp<int64_t>(interval_ms, 10, int64_t{24} * 3600 * 1000);
  }
  if (args.Has("use-wandb")) {
    ASSIGN_OR_RETURN(options.wandb, ReadWandbFlags(args));
  }
  ASSIGN_OR_RETURN(const bool found_all, monitor::RunMonitor(options));
  // For a run's own monitor, the coordinator does this when the run ends.
  if (options.attended) {
    RETURN_IF_ERROR(
        metrics::DropUnfinishedFromSummary(options.input, RecordedVariant(options.input)));
  }
  return found_all ? 0 : kExitFailed;
}

}  // namespace

Subcommand MonitorCommand() {
  return {
      .name = "monitor",
      .summary = "aggregate metrics across seeds as they train",
      .usage = {"--input DIR [--key KEY]... [--once]"},
      .description =
          "Follows the metrics under DIR/train_N/ and keeps DIR/metrics/ up to date, until "
          "Ctrl-C.\n"
          "A run starts one by itself. It takes the flags of Diffusion Policy's "
          "multirun_metrics.py.\n\n"
          "  seedbed monitor --input runs/pusht --key test/mean_score --once\n"
          "  seedbed monitor --input runs/pusht --use_wandb --project pusht\n",
      .flags =
          {{"input", "DIR", "a folder of train_0, train_1, ...", {"-i"}},
           {"key", "KEY", "a metric to aggregate; by default all that are found", {"-k"}, true},
           {"metrics-from",
            "PATTERN",
            "read only these files of each seed's directory, or stdout or stderr",
            {},
            true},
           {"once", "", "make one pass and exit; fails if a key is missing"},
           {"interval", "DURATION", "between passes; by default 2s, or longer for very many seeds"},
           {"index-key", "KEY", "the field that gives the step (global_step)", {"-ik"}},
           {"replace-slash", "BOOL", "write / in a key as _ (true)"},
           {"use-wandb", "", "also log the rows to Weights & Biases", {"-w"}},
           {"project", "NAME", "the wandb project"},
           {"group", "NAME", "the wandb group"},
           {"name", "NAME", "the wandb run's name"},
           {"id", "ID", "the wandb run's id"},
           {"python", "PROGRAM", "the Python that has wandb (python)"},
           {"wandb-timeout", "DURATION", "how long wandb may take to finish (20s)"}},
      .run = MonitorMain};
}

}  // namespace seedbed
