// `attach` and `wait`, which differ only in how much they show.

#include <utility>

#include "cli/client/connection.h"
#include "cli/flags/subcommand.h"
#include "cli/follow/follower.h"
#include "cli/follow/target.h"
#include "cli/terminal/signals.h"
#include "common/base/status.h"

namespace seedbed {
namespace {

absl::StatusOr<int> FollowNamedRun(const Args& args, follow::Display display) {
  constexpr int kContextLines = 10;
  ASSIGN_OR_RETURN(follow::Target target, follow::OpenTarget(args, follow::Operands::kRun));
  follow::Signals signals;
  follow::Options options = {.display = display, .json = args.Has("json")};
  options.bookmarks = follow::MarkAsSeen(target.record, kContextLines);
  return follow::Follow(*target.handle, signals, std::move(options)).exit_status;
}

FlagTable AttachFlags() {
  return FlagTable{{.name = "json", .help = "print the final run record on standard output"}} +
         ConnectionFlags();
}

}  // namespace

Subcommand AttachCommand() {
  return {.name = "attach",
          .summary = "follow a run's output and progress",
          .usage = {"RUN"},
          .description =
              "Shows what 'seedbed run' would, from each running seed's last lines on, and exits\n"
              "as it would. Ctrl-C only stops following. RUN is an id, the start of one, a run\n"
              "directory, or 'last'.\n\n"
              "  seedbed attach last\n",
          .flags = AttachFlags(),
          .run = [](const Args& args) { return FollowNamedRun(args, follow::Display::kFull); }};
}

Subcommand WaitCommand() {
  return {.name = "wait",
          .summary = "wait for a run to end",
          .usage = {"RUN"},
          .description =
              "Exits 0 if every seed succeeded, else says what failed and exits 1. Ctrl-C only\n"
              "stops waiting.\n\n"
              "  id=$(seedbed run --detach -- python train.py --seed {seed})\n"
              "  seedbed wait $id && seedbed report $id\n",
          .flags = AttachFlags(),
          .run = [](const Args& args) { return FollowNamedRun(args, follow::Display::kQuiet); }};
}

}  // namespace seedbed
