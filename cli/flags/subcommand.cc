#include "cli/flags/subcommand.h"

#include <unistd.h>

#include "cli/terminal/lost_output.h"
#include "common/os/files.h"

namespace seedbed {

// Each is defined in the file of its name.
Subcommand RunCommand();
Subcommand StatusCommand();
Subcommand AttachCommand();
Subcommand WaitCommand();
Subcommand LogsCommand();
Subcommand CancelCommand();
Subcommand ResumeCommand();
Subcommand ReportCommand();
Subcommand DashboardCommand();
Subcommand BenchCommand();
Subcommand ProfileCommand();
Subcommand PublishCommand();
Subcommand ExecCommand();
Subcommand ComposeCommand();
Subcommand MonitorCommand();
Subcommand CoordinatorCommand();
Subcommand WorkerCommand();
Subcommand WorkersCommand();
Subcommand DoctorCommand();
Subcommand CompletionCommand();
Subcommand ManualCommand();

constexpr Subcommand (*kSubcommands[])() = {
    RunCommand,         StatusCommand,  AttachCommand,  WaitCommand,      LogsCommand,
    CancelCommand,      ResumeCommand,  ReportCommand,  DashboardCommand, BenchCommand,
    ProfileCommand,     PublishCommand, ExecCommand,    ComposeCommand,   MonitorCommand,
    CoordinatorCommand, WorkerCommand,  WorkersCommand, DoctorCommand,    CompletionCommand,
    ManualCommand};

std::vector<Subcommand> AllSubcommands() {
  std::vector<Subcommand> all;
  for (const auto describe : kSubcommands) all.push_back(describe());
  return all;
}

std::optional<Subcommand> FindSubcommand(const std::string& name) {
  for (const auto describe : kSubcommands) {
    if (Subcommand subcommand = describe(); subcommand.name == name) return subcommand;
  }
  return std::nullopt;
}

void PrintResult(absl::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text, "").ok()) NoteLostOutput();
}

void PrintNote(absl::string_view text) { WriteAll(STDERR_FILENO, text, "").IgnoreError(); }

void PrintWarning(absl::string_view message) {
  PrintNote(absl::StrCat("seedbed: warning: ", message, "\n"));
}

}  // namespace seedbed
