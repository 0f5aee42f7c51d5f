#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/client/overview.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/follower.h"
#include "cli/follow/run_mirror.h"
#include "cli/follow/summary.h"
#include "cli/follow/tables.h"
#include "cli/follow/target.h"
#include "cli/terminal/console.h"
#include "cli/terminal/signals.h"
#include "common/base/proto_json.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

struct StatusOptions : QueryOptions {
  bool watch = false;
  size_t rows = 0;
};

// clang-format off
FlagTable StatusFlags(StatusOptions* options) {
  return FlagTable{
      {"json", as::kSwitch, "", "print JSON: the run record, or the pool", &options->json},
      {"watch", as::kSwitch, "", "keep it up to date", &options->watch, {.aliases = {"-w"}}},
      {"limit", as::kPositiveInt, "N", "rows a table ({default})", &options->rows, {.fallback = "20"}},
  } + ConnectionFlags(&options->client);
}
// clang-format on

std::vector<std::string> OverviewLines(const pb::PoolStatus& pool, size_t rows,
                                       const follow::Style& style) {
  std::vector<std::string> lines = {"No runs yet; 'seedbed run --help' shows how to start one."};
  if (!pool.runs().empty()) lines = follow::RunTable(pool, rows, style);
  if (pool.workers().empty()) return lines;
  lines.emplace_back();
  for (std::string& line : follow::WorkerTable(pool, rows, style)) lines.push_back(std::move(line));
  return lines;
}

absl::StatusOr<int> PrintOverview(const StatusOptions& options) {
  ASSIGN_OR_RETURN(const pb::PoolStatus pool, GetOverview(options.client));
  const follow::Style style = follow::Style::Of(STDOUT_FILENO);
  PrintResult(options.json ? JsonText(ToJson(pool))
                           : absl::StrJoin(OverviewLines(pool, options.rows, style), "\n") + "\n");
  return 0;
}

// Redraws on a terminal; elsewhere prints the overview again each time that the pool changes.
absl::StatusOr<int> WatchOverview(const StatusOptions& options) {
  constexpr int64_t kRefreshMs = 1000;
  follow::Signals signals;
  follow::Console console;
  absl::StatusOr<pb::PoolStatus> pool = GetOverview(options.client);
  RETURN_IF_ERROR(pool.status());
  const bool live = console.can_show_table() && console.style(follow::Stream::kOut).terminal;
  std::string printed;
  int signal = 0;
  for (; !console.OutputClosed(); pool = GetOverview(options.client)) {
    const size_t shown = live ? std::min(options.rows, console.size().rows / 3) : options.rows;
    std::vector<std::string> lines =
        pool.ok() ? OverviewLines(*pool, shown, console.style(follow::Stream::kOut))
                  : std::vector{Printable(pool.status().message())};
    if (live) {
      console.SetTable(std::move(lines));
    } else if (std::string state = pool.ok() ? ToJson(*pool).Dump() : lines[0];
               state != printed && !console.Backlogged(follow::Stream::kOut)) {
      console.Print(follow::Stream::kOut, absl::StrJoin(lines, "\n") + "\n\n");
      printed = std::move(state);
    }
    console.Flush();
    signal = signals.Wait(kRefreshMs);
    if (follow::AsksToEnd(signal)) break;
  }
  console.SetTable({});
  console.Drain(signals, kRefreshMs);
  return follow::AsksToEnd(signal) ? 128 + signal : 0;
}

absl::StatusOr<int> PrintRunStatus(const StatusOptions& options, const Args& args) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> handle,
                   follow::OpenOperand(options.client, args));
  if (options.json) {
    RETURN_IF_ERROR(follow::PrintRecord(*handle));
    return 0;
  }
  constexpr size_t kFewestKept = 10;  // For the failures that are described.
  follow::RunMirror run;
  RETURN_IF_ERROR(handle->Read([&](pb::Run page) {
    run.Apply(std::move(page));
    run.Trim(std::max(options.rows, kFewestKept));
    return true;
  }));
  const absl::Status readable = handle->CheckDirectory();
  if (!readable.ok()) PrintWarning("no metrics are shown, since ", Printable(readable.message()));
  const follow::Style style = follow::Style::Of(STDOUT_FILENO);
  const std::vector<std::string> table = follow::SeedTable(style).Render(
      run, {.rows = options.rows}, readable.ok() ? follow::kHungAfterMs : -1);
  const std::string text = absl::StrCat(
      follow::DescribeState(run.header(), style), "\n", absl::StrJoin(table, "\n"), "\n\n",
      follow::DescribeFailures(run, style), follow::SuggestCommands(run, style));
  PrintResult(absl::StrCat(absl::StripTrailingAsciiWhitespace(text), "\n"));
  return 0;
}

absl::StatusOr<int> ShowStatus(const StatusOptions& options, const Args& args) {
  const bool one_run = !args.operands().empty();
  if (!options.watch) return one_run ? PrintRunStatus(options, args) : PrintOverview(options);
  if (options.json) {
    return Invalid("--json prints once, so it cannot go with --watch; 'seedbed wait RUN --json' ",
                   "prints a run's record when it ends");
  }
  return one_run ? follow::Attach(follow::Display::kProgress, options, args)
                 : WatchOverview(options);
}

}  // namespace

Subcommand StatusCommand() {
  return {.name = "status",
          .summary = "show runs and workers, or one run's seeds",
          .usage = {"[RUN] [--json] [--watch]"},
          .description =
              "With no RUN, lists the runs under way, the latest that ended, and the workers.\n"
              "RUN is an id, the start of one, a run directory, or 'last'.\n\n"
              "  seedbed status --watch\n"
              "  seedbed status last --json\n",
          .handler = Handle(StatusFlags, ShowStatus)};
}

}  // namespace seedbed
