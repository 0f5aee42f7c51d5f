#include <csignal>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/errand.h"
#include "cli/follow/follower.h"
#include "cli/follow/log_feed.h"
#include "cli/follow/target.h"
#include "cli/terminal/console.h"
#include "cli/terminal/signals.h"
#include "common/base/clock.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

struct LogsOptions {
  ClientOptions client;
  bool follow = false;
  std::optional<int> tail;
};

// clang-format off
FlagTable LogsFlags(LogsOptions* options) {
  return FlagTable{
      {"follow", as::kSwitch, "", "go on printing until the task or run ends", &options->follow, {.aliases = {"-f"}}},
      {"tail", as::kCount, "N", "start at each log's last N lines", &options->tail, {.aliases = {"-n"}}},
  } + ConnectionFlags(&options->client);
}
// clang-format on

// Where to start in the logs of the task that was named, else of each seed that has run.
follow::Bookmarks ChooseLogs(const follow::Target& target, std::optional<int> lines) {
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  follow::Bookmarks marks;
  for (int at = 0; at < target.record.tasks_size(); ++at) {
    const pb::Task& task = target.record.tasks(at);
    if (target.task < 0 ? task.has_seed() && !task.attempts().empty() : target.task == at) {
      marks[task.id()].logs =
          lines ? follow::LastLinesOf(task, *lines, kNoLimit) : follow::LogOffsets();
    }
  }
  return marks;
}

// The same, with a word if the files keep it waiting.
follow::Bookmarks AwaitChosenLogs(const follow::Target& target, std::optional<int> lines) {
  follow::Errand<follow::Bookmarks> errand;
  errand.Start([&] { return ChooseLogs(target, lines); });
  if (auto marks = errand.Take(SteadyMs() + follow::kHungAfterMs)) return *std::move(marks);
  PrintMessage("waiting for the file system to show ", Printable(target.record.dir()));
  while (true) {
    if (auto marks = errand.Take(kNever)) return *std::move(marks);
  }
}

int PrintLogsSoFar(const follow::Target& target, const follow::Bookmarks& marks,
                   follow::Signals& signals) {
  follow::Console console;
  follow::LogFeed feed(console, {.raw = target.task >= 0, .lossless = true});
  for (const pb::Task& task : target.record.tasks()) {
    const auto mark = marks.find(task.id());
    if (mark != marks.end()) feed.Open(task, mark->second.logs);
  }
  feed.CloseAll();
  while (!feed.empty() && !console.OutputClosed()) {
    const int64_t due_ms = feed.Poll(SteadyMs());
    console.Flush();
    const int signal = signals.Wait(feed.empty() ? 0 : MsUntil(due_ms));
    if (follow::AsksToEnd(signal)) return 128 + signal;
  }
  const int signal = console.Drain(signals, -1);
  if (signal != 0) return 128 + signal;
  return feed.missed_some() ? kExitFailed : 0;
}

absl::StatusOr<int> ShowLogs(const LogsOptions& given, const Args& args) {
  ASSIGN_OR_RETURN(const follow::Target target,
                   follow::OpenTarget(given.client, args, follow::Operands::kRunAndOptionalTask));
  follow::Bookmarks marks = AwaitChosenLogs(target, given.tail);
  follow::Signals signals;
  if (!given.follow) return PrintLogsSoFar(target, marks, signals);

  follow::Options options = {.display = follow::Display::kLines, .bookmarks = std::move(marks)};
  if (target.task >= 0) {
    options.display = follow::Display::kPassThrough;
    options.only_task = target.record.tasks(target.task).id();
  }
  const follow::Result result = follow::Follow(*target.handle, signals, std::move(options));
  if (result.exit_status > kExitFailed) return result.exit_status;
  return result.logs_read ? 0 : kExitFailed;
}

}  // namespace

Subcommand LogsCommand() {
  return {.name = "logs",
          .summary = "print what a run's seeds wrote",
          .usage = {"RUN [TASK] [-f]"},
          .description =
              "Prints standard output and standard error, each on its own stream: one task's\n"
              "bytes as they are, or every seed's lines with a prefix. TASK is train_3,\n"
              "VARIANT/train_3, metrics, or a seed's number.\n\n"
              "  seedbed logs last train_0 -f\n"
              "  seedbed logs last --tail 5\n",
          .handler = Handle(LogsFlags, ShowLogs)};
}

}  // namespace seedbed
