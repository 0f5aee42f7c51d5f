// `seedbed manual`: the manual page, made from the table of subcommands.
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/flags/subcommand.h"
#include "common/base/version.h"

namespace seedbed {
namespace {

constexpr char kManualOpening[] = R"(.nh
.ad l
.SH NAME
seedbed \- run one training under many seeds, and say what they show
.SH SYNOPSIS
.B seedbed
.I COMMAND
[flags]
.SH DESCRIPTION
Results go to standard output, and everything else to standard error.
A long flag may be spelled with \- or _.
A RUN is a run's id, a unique prefix of one, a run directory, or
.BR last .
Durations look like 30, 0.5, 30s, 5m, 1h30m or 1d, and sizes like 512M or 16G.
.SH COMMANDS
)";

constexpr char kManualClosing[] = R"(.SH EXIT STATUS
.TP
0
Every seed succeeded.
.TP
1
A seed failed, or was cancelled from elsewhere.
.TP
2
Bad flags, config or request; nothing was started.
.TP
3
The coordinator could not be reached, or refused the credentials.
.TP
130, 143
Stopped by SIGINT, SIGTERM.
.SH ENVIRONMENT
.TP
.B SEEDBED_HOME
Holds the coordinator's state and access files.
By default it is seedbed in XDG_STATE_HOME, else in ~/.local/state.
.TP
.B SEEDBED_ACCESS
The access file of the cluster to use.
.TP
.B SEEDBED_SSH
The command with which \-\-ssh reaches its hosts; by default ssh.
.TP
.B SEEDBED_WORKSPACE
On such a host, where seedbed keeps its files; by default ~/.cache/seedbed.
.TP
.B SEEDBED_CGROUP
A delegated cgroup, under which each seed gets one for its memory limit.
.TP
.B SEEDBED_LOCK_DIR
Holds the locks that keep two pools off one GPU; by default /tmp/seedbed\-locks.
)";

// Text that roff shows as it is, and that can be pasted into a shell.
std::string Roff(absl::string_view text) {
  return "\\&" +
         absl::StrReplaceAll(
             text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"~", "\\(ti"}});
}

// Indented lines are examples, and keep their breaks.
std::string RoffParagraphs(absl::string_view description) {
  std::string text = ".PP\n";
  for (const absl::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(description), '\n')) {
    if (line.empty()) {
      text += ".PP\n";
    } else if (absl::StartsWith(line, " ")) {
      absl::StrAppend(&text, ".EX\n", Roff(line), "\n.EE\n");
    } else {
      absl::StrAppend(&text, Roff(line), "\n");
    }
  }
  return text;
}

std::string RoffEntry(const Flag& flag) {
  std::string text = ".TP\n\\fB" + Roff("--" + flag.name);
  for (const std::string& alias : flag.aliases) absl::StrAppend(&text, ", ", Roff(alias));
  return absl::StrCat(text, " \\fI", Roff(flag.placeholder), "\\fR\n", Roff(flag.help), "\n");
}

std::string RoffSection(const Subcommand& subcommand) {
  std::string text = absl::StrCat(".SS ", subcommand.name, ": ", Roff(subcommand.summary), "\n");
  for (const std::string& usage : subcommand.usage) {
    absl::StrAppend(&text, "\\fBseedbed ", subcommand.name, "\\fR ", Roff(usage), "\n.br\n");
  }
  text += RoffParagraphs(subcommand.description);
  for (const FlagGroup& group : GroupByTopic(subcommand.handler.flags)) {
    absl::StrAppend(&text, ".PP\n\\fI", Roff(group.heading), ":\\fR\n");
    for (const Flag* flag : group.flags) text += RoffEntry(*flag);
  }
  return text;
}

absl::StatusOr<int> ManualMain(const Args& args) {
  if (!args.positional().empty()) return Invalid("there is one page, for all commands");
  std::string page =
      absl::StrCat(".TH SEEDBED 1 \"\" \"seedbed ", Version(), "\"\n", kManualOpening);
  for (const Subcommand& subcommand : AllSubcommands()) page += RoffSection(subcommand);
  PrintResult(page + kManualClosing);
  return 0;
}

}  // namespace

Subcommand ManualCommand() {
  return {
      .name = "manual",
      .summary = "print the manual page's source",
      .usage = {""},
      .description =
          "The packages install it. With only the program:\n\n  seedbed manual | man -l -\n",
      .handler = {.run = ManualMain},
  };
}

}  // namespace seedbed
