#include <csignal>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/follower.h"
#include "cli/follow/log_feed.h"
#include "cli/follow/target.h"
#include "cli/terminal/console.h"
#include "cli/terminal/signals.h"
#include "common/base/clock.h"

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
    const bool more_is_due = feed.Poll(SteadyMs()) != kNever;
    console.Flush();
    const int signal = signals.Wait(more_is_due || feed.empty() ? 0 : -1);
    if (follow::AsksToEnd(signal)) return 128 + signal;
  }
  const int signal = console.Drain(signals, -1);
  return signal == 0 ? 0 : 128 + signal;
}

absl::StatusOr<int> ShowLogs(const LogsOptions& given, const Args& args) {
  ASSIGN_OR_RETURN(const follow::Target target,
                   follow::OpenTarget(given.client, args, follow::Operands::kRunAndOptionalTask));
  follow::Signals signals;
  follow::Bookmarks marks = ChooseLogs(target, given.tail);
  if (!given.follow) return PrintLogsSoFar(target, marks, signals);

  follow::Options options = {.display = follow::Display::kLines, .bookmarks = std::move(marks)};
  if (target.task >= 0) {
    options.display = follow::Display::kPassThrough;
    options.only_task = target.record.tasks(target.task).id();
  }
  const int status = follow::Follow(*target.handle, signals, std::move(options)).exit_status;
  return status == kExitFailed ? 0 : status;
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
