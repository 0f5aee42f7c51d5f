#include "cli/flags/flags.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

bool LooksLikeFlag(absl::string_view word) {
  return word.size() > 1 && word[0] == '-' && !absl::ascii_isdigit(word[1]);
}

std::string WithHyphens(absl::string_view spelling) {
  return absl::StrReplaceAll(spelling, {{"_", "-"}});
}

// clang-format off
absl::string_view HeadingOf(Topic topic) {
  switch (topic) {
    case Topic::kCommon: break;
    case Topic::kComparing: return "Comparing variants";
    case Topic::kConfigs: return "Config files";
    case Topic::kHydra: return "Hydra projects";
    case Topic::kFailures: return "Retries, time limits and checkpoints";
    case Topic::kPlacement: return "Memory and placement";
    case Topic::kEnvironment: return "Environment and code";
    case Topic::kMetrics: return "Reading metrics";
    case Topic::kWandb: return "Weights & Biases";
    case Topic::kQueueing: return "Queueing and follow-ups";
    case Topic::kStopping: return "Adding seeds until the answer is clear";
    case Topic::kPublishing: return "Publishing";
    case Topic::kPool: return "This machine or a cluster";
    case Topic::kSsh: return "Machines over ssh";
    case Topic::kShipping: return "Files, where machines share no file system";
    case Topic::kSlurm: return "Slurm";
  }
  return "Flags";
}
// clang-format on

std::string HelpEntry(const Flag& flag) {
  constexpr size_t kHelpColumn = 30;
  constexpr size_t kLineWidth = 100;
  std::string text;
  std::string line = "  --" + flag.name;
  for (const std::string& alias : flag.aliases) absl::StrAppend(&line, ", ", alias);
  if (!flag.is_switch()) absl::StrAppend(&line, " ", flag.placeholder);
  if (flag.form == Form::kGreedy) line += "...";
  bool full = line.size() >= kHelpColumn;
  for (const absl::string_view word : absl::StrSplit(flag.help, ' ')) {
    if (std::exchange(full, false) || line.size() + word.size() >= kLineWidth) {
      absl::StrAppend(&text, std::exchange(line, ""), "\n");
    }
    line.resize(std::max(line.size(), kHelpColumn), ' ');
    absl::StrAppend(&line, " ", word);
  }
  return absl::StrCat(text, line, "\n");
}

}  // namespace

Flag::Flag(const char* name, Form form, const char* placeholder, absl::string_view help,
           FlagTraits traits)
    : FlagTraits(std::move(traits)),
      name(name),
      form(form),
      placeholder(placeholder),
      help(absl::StrReplaceAll(help, {{"{default}", fallback}})) {}

absl::Status Flag::SetText(Words texts) const {
  if (is_moot && is_moot()) return absl::OkStatus();
  if (form == Form::kWords) {
    absl::StatusOr<Words> split = ShellSplit(texts.back());
    RETURN_IF_ERROR(Annotate(split.status(), "--" + name));
    texts = *std::move(split);
  }
  return set({"--" + name, std::move(texts)});
}

FlagTable operator+(FlagTable first, FlagTable second) {
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

FlagTable InScope(Scope scope, FlagTable table) {
  std::erase_if(table, [&](const Flag& flag) { return (flag.scope & scope) == 0; });
  return table;
}

absl::Status ApplyDefaults(const FlagTable& table) {
  for (const Flag& flag : table) {
    if (!flag.fallback.empty()) RETURN_IF_ERROR(flag.SetText({flag.fallback}));
  }
  return absl::OkStatus();
}

absl::StatusOr<const Flag*> FindFlag(const FlagTable& table, absl::string_view spelling) {
  const std::string wanted = WithHyphens(spelling);
  std::vector<std::string> known;
  for (const Flag& flag : table) {
    known.push_back("--" + flag.name);
    if (WithHyphens(known.back()) == wanted) return &flag;
    for (const std::string& alias : flag.aliases) {
      if (WithHyphens(alias) == wanted) return &flag;
    }
  }
  if (absl::EndsWith(spelling, "\r")) {
    return Invalid("the flag '", Printable(spelling.substr(0, spelling.size() - 1)),
                   "' ends in a carriage return; save the script with Unix line ends");
  }
  std::string hint = DidYouMean(wanted, known);
  if (hint.empty()) hint = DidYouMean(wanted.substr(wanted.rfind('-') + 1), known);
  return Invalid("unknown flag '", spelling, "'", hint.empty() ? "; --help lists them" : hint);
}

absl::StatusOr<Args> Args::Parse(const FlagTable& table, const Words& words,
                                 bool stop_at_positional) {
  const auto ends_values = [&](absl::string_view word) {
    return word == "--" ||
           (LooksLikeFlag(word) && FindFlag(table, word.substr(0, word.find('='))).ok());
  };
  // In `--name $UNSET --dry-run` the value is missing, and --dry-run must not be taken for it.
  const auto is_value_of = [&](const Flag& flag, absl::string_view word) {
    const bool may_hold_flags =
        flag.form == Form::kLine || flag.form == Form::kWords || flag.form == Form::kGreedy;
    return may_hold_flags ? word != "--" : !ends_values(word);
  };
  Args args;
  args.words_ = words;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--" || (stop_at_positional && !LooksLikeFlag(*word))) {
      args.rest_.assign(*word == "--" ? word + 1 : word, words.end());
      break;
    }
    if (!LooksLikeFlag(*word)) {
      args.positional_.push_back(*word);
      continue;
    }
    const size_t equals = word->find('=');
    ASSIGN_OR_RETURN(const Flag* flag, FindFlag(table, word->substr(0, equals)));
    Words& values = args.values_[flag->name];
    if (!flag->repeatable()) values.clear();
    if (flag->is_switch()) {
      if (equals != std::string::npos) return Invalid("--", flag->name, " takes no value");
      values.emplace_back("true");
    } else if (equals != std::string::npos) {
      values.push_back(word->substr(equals + 1));
    } else if (word + 1 == words.end() || !is_value_of(*flag, word[1])) {
      return Invalid("--", flag->name, " needs a value: --", flag->name, " ", flag->placeholder);
    } else {
      values.push_back(*++word);
    }
    while (flag->form == Form::kGreedy && word + 1 != words.end() && !ends_values(word[1])) {
      values.push_back(*++word);
    }
  }
  return args;
}

absl::Status Args::Apply(const FlagTable& table) const {
  std::set<absl::string_view> conflicts;
  for (const Flag& flag : table) {
    const Words* texts = Find(flag);
    if (texts == nullptr) continue;
    if (!flag.conflict.empty() && !conflicts.insert(flag.conflict).second) {
      return Invalid(flag.conflict);
    }
    RETURN_IF_ERROR(flag.SetText(*texts));
  }
  return absl::OkStatus();
}

const Words* Args::Find(const Flag& flag) const {
  const auto found = values_.find(flag.name);
  return found == values_.end() ? nullptr : &found->second;
}

Words Args::operands() const {
  Words all = positional_;
  all.insert(all.end(), rest_.begin(), rest_.end());
  return all;
}

std::vector<FlagGroup> GroupByTopic(const FlagTable& table) {
  std::map<Topic, std::vector<const Flag*>> rows;
  for (const Flag& flag : table) rows[flag.topic].push_back(&flag);
  std::vector<FlagGroup> groups;
  groups.reserve(rows.size());
  for (auto& [topic, flags] : rows) groups.push_back({HeadingOf(topic), std::move(flags)});
  return groups;
}

std::string DescribeFlags(const FlagTable& table) {
  std::string text;
  for (const FlagGroup& group : GroupByTopic(table)) {
    absl::StrAppend(&text, "\n", group.heading, ":\n");
    for (const Flag* flag : group.flags) text += HelpEntry(*flag);
  }
  return text;
}

}  // namespace seedbed
