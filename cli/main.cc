#include <fcntl.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "cli/flags/subcommand.h"
#include "cli/terminal/style.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/base/waiting.h"
#include "common/os/descriptors.h"
#include "common/os/files.h"
#include "common/os/host.h"
#include "common/os/limits.h"
#include "common/os/network.h"
#include "common/os/program.h"

namespace seedbed {

// Each is defined in cli/commands, in the file of its name.
Subcommand RunCommand(), StatusCommand(), AttachCommand(), WaitCommand(), LogsCommand(),
    CancelCommand(), PauseCommand(), SetCommand(), ResumeCommand(), CleanCommand(), ReportCommand(),
    ExportCommand(), PlotCommand(), ShowCommand(), DiffCommand(), ReproduceCommand(),
    DashboardCommand(), BenchCommand(), ProfileCommand(), PublishCommand(), ExecCommand(),
    ComposeCommand(), MonitorCommand(), CoordinatorCommand(), WorkerCommand(), WorkersCommand(),
    TunnelCommand(), DoctorCommand(), CompletionCommand(), ManualCommand();

namespace {

struct CommandGroup {
  const char* heading;
  std::vector<Subcommand (*)()> commands;
};

// What most people need comes first.
std::vector<CommandGroup> CommandGroups() {
  return {
      {"Everyday commands",
       {RunCommand, StatusCommand, LogsCommand, ResumeCommand, ReportCommand, PlotCommand}},
      {"Following and steering a run",
       {AttachCommand, WaitCommand, DashboardCommand, CancelCommand, PauseCommand, SetCommand}},
      {"After a run",
       {ExportCommand, ShowCommand, DiffCommand, ReproduceCommand, PublishCommand, CleanCommand}},
      {"Other jobs", {ExecCommand, BenchCommand, ProfileCommand, ComposeCommand, MonitorCommand}},
      {"Clusters", {CoordinatorCommand, WorkerCommand, WorkersCommand, TunnelCommand}},
      {"Setting up", {DoctorCommand, CompletionCommand, ManualCommand}},
  };
}

// Makes only the commands up to that one, since each fills a table of flags.
std::optional<Subcommand> FindSubcommand(const std::string& name) {
  for (const CommandGroup& group : CommandGroups()) {
    for (const auto describe : group.commands) {
      if (Subcommand subcommand = describe(); subcommand.name == name) return subcommand;
    }
  }
  return std::nullopt;
}

std::string Overview() {
  std::string text =
      "seedbed runs one training under many seeds, and says what they show.\n\n"
      "  seedbed run --seeds 0-9 -- python train.py --seed {seed} --out {dir}\n";
  for (const CommandGroup& group : CommandGroups()) {
    absl::StrAppend(&text, "\n", group.heading, ":\n");
    for (const auto describe : group.commands) {
      const Subcommand subcommand = describe();
      absl::StrAppendFormat(&text, "  %-13s %s\n", subcommand.name, subcommand.summary);
    }
  }
  return text + "\n'seedbed COMMAND --help' has its flags and examples.\n";
}

std::string Help(const Subcommand& subcommand) {
  std::string text;
  for (const std::string& usage : subcommand.usage) {
    absl::StrAppend(&text, text.empty() ? "Usage:" : "      ", " seedbed ", subcommand.name, " ",
                    usage, "\n");
  }
  return absl::StrCat(text, "\n", subcommand.description, DescribeFlags(subcommand.handler.flags));
}

int Fail(const absl::Status& error, int exit_status = 0) {
  PrintMessage(error.message());
  if (exit_status != 0) return exit_status;
  const bool unreachable = absl::IsUnavailable(error) || absl::IsUnauthenticated(error) ||
                           absl::IsPermissionDenied(error);
  return unreachable ? kExitUnreachable : kExitBadRequest;
}

void AnnounceWait(absl::string_view line) {
  // On a terminal, a live table may lie below the cursor.
  const bool terminal = follow::Style::Of(STDERR_FILENO).terminal;
  PrintNote(absl::StrCat(terminal ? "\r\x1b[J" : "", "seedbed: ", Printable(line), "\n"));
}

absl::StatusOr<int> Invoke(Subcommand& subcommand, const Words& words) {
  FlagTable& flags = subcommand.handler.flags;
  flags.push_back({"help", Form::kSwitch, "", "show this text", {.aliases = {"-h"}}});
  ASSIGN_OR_RETURN(const Args args, Args::Parse(flags, words, subcommand.stop_at_positional));
  if (args.Find(flags.back()) != nullptr) {
    PrintResult(Help(subcommand));
    return 0;
  }
  RETURN_IF_ERROR(ApplyDefaults(flags));
  RETURN_IF_ERROR(args.Apply(flags));
  ExitWhenLimitsAreHit(subcommand.error_exit != 0 ? subcommand.error_exit : kExitBadRequest);
  if (!subcommand.is_daemon) SetWaitAnnouncer(AnnounceWait);
  return subcommand.handler.run(args);
}

// The exit status, once it is known whether all that was printed could be written.
int AllowForLostOutput(const Subcommand& subcommand, int exit_status) {
  errno = LostOutputError();
  if (errno == 0) return exit_status;
  const int failure = Fail(ErrnoError("write", "standard output"), subcommand.error_exit);
  return subcommand.exits_as_run || exit_status != 0 ? exit_status : failure;
}

int Main(std::vector<std::string> words) {
  if (words.empty()) {
    PrintNote(Overview());
    return kExitBadRequest;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  const std::string name = words[0];
  if (name == "help" || name == "--help" || name == "-h") {
    PrintResult(Overview());
    return 0;
  }
  if (name == "--version") {
    PrintResult(absl::StrCat("seedbed ", Version(), "\n"));
    return 0;
  }
  if (const absl::Status kernel = CheckKernel(); !kernel.ok()) return Fail(kernel);
  if (std::optional<Subcommand> subcommand = FindSubcommand(name)) {
    const absl::StatusOr<int> result = Invoke(*subcommand, {words.begin() + 1, words.end()});
    if (!result.ok()) return Fail(result.status(), subcommand->error_exit);
    return AllowForLostOutput(*subcommand, *result);
  }
  Words names;
  for (const Subcommand& subcommand : AllSubcommands()) names.push_back(subcommand.name);
  const std::string hint = DidYouMean(name, names);
  return Fail(Invalid("unknown command '", name, "'", hint.empty() ? "; --help lists them" : hint));
}

// These, or what they fork, may still be running when the program is upgraded.
bool MayLast(absl::string_view subcommand) {
  constexpr const char* kLasting[] = {"run",       "resume",  "exec",        "bench",
                                      "profile",   "attach",  "wait",        "logs",
                                      "dashboard", "monitor", "coordinator", "worker"};
  return std::ranges::count(kLasting, subcommand) > 0;
}

// Keeps a file that we open from becoming a standard stream that the caller had closed.
void OpenStandardStreams() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) OpenNull();
  }
}

}  // namespace

std::vector<Subcommand> AllSubcommands() {
  std::vector<Subcommand> all;
  for (const CommandGroup& group : CommandGroups()) {
    for (const auto describe : group.commands) all.push_back(describe());
  }
  return all;
}

}  // namespace seedbed

int main(int argc, char** argv) {
  seedbed::EconomizeAddressSpace();
  // Debian's Abseil has its slow, aborting lock-order check on even in release builds.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Else OpenSSL would tear itself down at exit, under gRPC threads that may still be using it.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  // Both become errors of the write that caused them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // An ignored SIGCHLD is inherited, and would make every waitpid fail.
  std::signal(SIGCHLD, SIG_DFL);
  seedbed::OpenStandardStreams();
  seedbed::UseBuiltInNameSources();
  // Without /proc, this can be learned only before the working directory changes.
  seedbed::ExecutablePath();
  if (argc > 1 && seedbed::MayLast(argv[1])) {
    if (const absl::Status copied = seedbed::RunFromMemoryIfShared(argv); !copied.ok()) {
      seedbed::PrintWarning(copied.message(), "; leave that file as it is while this runs");
    }
  }
  return seedbed::Main({argv + 1, argv + argc});
}
