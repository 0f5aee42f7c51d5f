#include <functional>

#include "cli/flags/subcommand.h"
#include "cli/follow/target.h"

namespace seedbed {

Subcommand WaitCommand() {
  return {.name = "wait",
          .summary = "wait for a run to end",
          .usage = {"RUN"},
          .description =
              "Exits 0 if every seed succeeded, else says what failed and exits 1. Ctrl-C only\n"
              "stops waiting.\n\n"
              "  id=$(seedbed run --detach -- python train.py --seed {seed})\n"
              "  seedbed wait $id && seedbed report $id\n",
          .handler =
              Handle(follow::AttachFlags, std::bind_front(follow::Attach, follow::Display::kQuiet)),
          .exits_as_run = true};
}

}  // namespace seedbed
