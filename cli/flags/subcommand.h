// What each `seedbed WORD` provides, and what they share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cli/flags/flags.h"

namespace seedbed {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadRequest = 2;
inline constexpr int kExitUnreachable = 3;
// `exec`'s own, as timeout(1) has them, so that they are not taken for its command's.
inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitExecError = 125;

struct Subcommand {
  std::string name;
  // One line, for the list of commands.
  std::string summary;
  // Each way to call it, from after its name.
  std::vector<std::string> usage;
  // Follows the usage in --help: what it does, and examples.
  std::string description;
  FlagTable flags;
  // Returns the exit status. An error is printed, and exits with kExitUnreachable if it is
  // kUnavailable, kUnauthenticated or kPermissionDenied, else with kExitBadRequest.
  // Called before any thread exists, and with SIGPIPE ignored.
  absl::StatusOr<int> (*run)(const Args& args) = nullptr;
  // If not 0, the exit status for all its errors.
  int error_exit = 0;
  // See Args::Parse.
  bool stop_at_positional = false;
};

// In the order of `seedbed --help`.
std::vector<Subcommand> AllSubcommands();
// Quicker than listing them all.
std::optional<Subcommand> FindSubcommand(const std::string& name);

// Write unbuffered to standard output and standard error. A closed stream is no error.
void PrintResult(absl::string_view text);
void PrintNote(absl::string_view text);
// "seedbed: warning: MESSAGE" on standard error.
void PrintWarning(absl::string_view message);

}  // namespace seedbed
