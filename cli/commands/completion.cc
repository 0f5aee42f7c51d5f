// `seedbed completion`: shell completions, made from the table of subcommands.
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/flags/subcommand.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

// Whatever is not a subcommand or a flag is completed as a file, which a RUN can be too.
std::string BashCompletion(const std::vector<Subcommand>& subcommands) {
  std::string names;
  std::string cases;
  for (const Subcommand& subcommand : subcommands) {
    absl::StrAppend(&names, subcommand.name, " ");
    absl::StrAppend(&cases, "      ", subcommand.name, ") words='");
    for (const Flag& flag : subcommand.handler.flags) absl::StrAppend(&cases, "--", flag.name, " ");
    cases += "--help' ;;\n";
  }
  return absl::StrCat(R"(_seedbed() {
  local word=${COMP_WORDS[COMP_CWORD]} words=
  if ((COMP_CWORD == 1)); then
    words=')",
                      names, R"(--help --version'
  elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]]; then
    case ${COMP_WORDS[1]} in
)",
                      cases, R"(    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _seedbed seedbed
)");
}

std::string ZshFlagSpec(const Flag& flag) {
  const auto escaped = [](const std::string& text) {
    return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
  };
  const bool valued = !flag.is_switch();
  return ShellQuote(absl::StrCat(flag.repeatable() ? "*" : "", "--", flag.name, valued ? "=" : "",
                                 "[", escaped(flag.help), "]",
                                 valued ? ":" + escaped(flag.placeholder) + ":_files" : ""));
}

std::string ZshCompletion(const std::vector<Subcommand>& subcommands) {
  std::string names;
  std::string cases;
  for (const Subcommand& subcommand : subcommands) {
    absl::StrAppend(&names, "  ", ShellQuote(subcommand.name + ":" + subcommand.summary), "\n");
    absl::StrAppend(&cases, "  ", subcommand.name, ") _arguments -S \\\n");
    for (const Flag& flag : subcommand.handler.flags) {
      absl::StrAppend(&cases, "    ", ZshFlagSpec(flag), " \\\n");
    }
    cases += "    '--help[show its help]' '*:file:_files' ;;\n";
  }
  return absl::StrCat("#compdef seedbed\nlocal -a subcommands=(\n", names, R"()
if ((CURRENT == 2)); then
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
)",
                      cases, "esac\n");
}

std::string FishCompletion(const std::vector<Subcommand>& subcommands) {
  const auto quoted = [](const std::string& text) {
    return "'" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}) + "'";
  };
  std::string text;
  for (const Subcommand& subcommand : subcommands) {
    absl::StrAppend(&text, "complete -c seedbed -n __fish_use_subcommand -f -a ", subcommand.name,
                    " -d ", quoted(subcommand.summary), "\n");
    for (const Flag& flag : subcommand.handler.flags) {
      absl::StrAppend(&text, "complete -c seedbed -n '__fish_seen_subcommand_from ",
                      subcommand.name, "' -l ", flag.name, flag.is_switch() ? "" : " -r", " -d ",
                      quoted(flag.help), "\n");
    }
  }
  return text;
}

absl::StatusOr<int> CompletionMain(const Args& args) {
  const std::string shell = absl::StrJoin(args.positional(), " ");
  const auto complete = shell == "bash"   ? BashCompletion
                        : shell == "zsh"  ? ZshCompletion
                        : shell == "fish" ? FishCompletion
                                          : nullptr;
  if (complete == nullptr) return Invalid("name one shell: bash, zsh or fish");
  PrintResult(complete(AllSubcommands()));
  return 0;
}

}  // namespace

Subcommand CompletionCommand() {
  return {
      .name = "completion",
      .summary = "print the completions for a shell",
      .usage = {"bash|zsh|fish"},
      .description = R"help(The packages install these. With only the program:

  eval "$(seedbed completion bash)"
  seedbed completion zsh > "$fpath[1]/_seedbed"
  seedbed completion fish > ~/.config/fish/completions/seedbed.fish
)help",
      .handler = {.run = CompletionMain},
  };
}

}  // namespace seedbed
