#include <functional>

#include "cli/flags/subcommand.h"
#include "cli/follow/target.h"

namespace seedbed {

Subcommand AttachCommand() {
  return {.name = "attach",
          .summary = "follow a run's output and progress",
          .usage = {"RUN"},
          .description =
              "Shows what 'seedbed run' would, from each running seed's last lines on, and exits\n"
              "as it would. Ctrl-C only stops following. RUN is an id, the start of one, a run\n"
              "directory, or 'last'.\n\n"
              "  seedbed attach last\n",
          .handler =
              Handle(follow::AttachFlags, std::bind_front(follow::Attach, follow::Display::kFull)),
          .exits_as_run = true};
}

}  // namespace seedbed
