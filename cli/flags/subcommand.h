// What each `seedbed WORD` provides, and what all of them use: flags, errors and printing.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/flags/types.h"     // IWYU pragma: export
#include "cli/terminal/print.h"  // IWYU pragma: export
#include "common/base/status.h"  // IWYU pragma: export

namespace seedbed {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadRequest = 2;
inline constexpr int kExitUnreachable = 3;
// `exec` exits as timeout(1) does, so that its own trouble is not taken for its command's.
inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitExecError = 125;

struct Handler {
  FlagTable flags;
  // Called once the flags are set, before any thread exists, and with SIGPIPE ignored. Returns the
  // exit status. An error is printed, and exits with kExitUnreachable if it is kUnavailable,
  // kUnauthenticated or kPermissionDenied, else with kExitBadRequest.
  std::function<absl::StatusOr<int>(const Args&)> run;
};

// A handler that owns an Options, which `flags` fill and `run` gets.
template <typename Options, typename Run>
Handler Handle(FlagTable (*flags)(Options*), Run run) {
  const auto options = std::make_shared<Options>();
  return {flags(options.get()), [options, run](const Args& args) { return run(*options, args); }};
}

struct Subcommand {
  std::string name;
  // One line, for the list of commands.
  std::string summary;
  // Each way to call it, from after its name.
  Words usage;
  // Follows the usage in --help: what it does, and examples.
  std::string description;
  Handler handler;
  // If not 0, the exit status for all its errors.
  int error_exit = 0;
  // See Args::Parse.
  bool stop_at_positional = false;
  // Its exit status says what became of a run's seeds, even if its own output was lost.
  bool exits_as_run = false;
  // It keeps a log, so it does not announce its waits as common/base/waiting.h would.
  bool is_daemon = false;
};

// In the order of `seedbed --help`. Defined beside main().
std::vector<Subcommand> AllSubcommands();

}  // namespace seedbed
