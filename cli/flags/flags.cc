#include "cli/flags/flags.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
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

}  // namespace

FlagTable operator+(FlagTable first, const FlagTable& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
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

absl::StatusOr<Args> Args::Parse(const FlagTable& table, const std::vector<std::string>& words,
                                 bool stop_at_positional) {
  const auto ends_values = [&](absl::string_view word) {
    return word == "--" ||
           (LooksLikeFlag(word) && FindFlag(table, word.substr(0, word.find('='))).ok());
  };
  // As in `--name $UNSET --dry-run`. A value shown in quotes holds another program's flags.
  const auto is_value_of = [&](const Flag& flag, absl::string_view word) {
    return flag.value[0] == '\'' || flag.greedy ? word != "--" : !ends_values(word);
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
    std::vector<std::string>& values = args.values_[flag->name];
    if (!flag->repeatable && !flag->greedy) values.clear();
    if (flag->value.empty()) {
      if (equals != std::string::npos) return Invalid("--", flag->name, " takes no value");
      values.emplace_back();
    } else if (equals != std::string::npos) {
      values.push_back(word->substr(equals + 1));
    } else if (word + 1 == words.end() || !is_value_of(*flag, word[1])) {
      return Invalid("--", flag->name, " needs a value: --", flag->name, " ", flag->value);
    } else {
      values.push_back(*++word);
    }
    while (flag->greedy && word + 1 != words.end() && !ends_values(word[1])) {
      values.push_back(*++word);
    }
  }
  return args;
}

std::string Args::Get(const std::string& name, absl::string_view fallback) const {
  const auto it = values_.find(name);
  return it == values_.end() ? std::string(fallback) : it->second.back();
}

std::vector<std::string> Args::GetAll(const std::string& name) const {
  const auto it = values_.find(name);
  return it == values_.end() ? std::vector<std::string>() : it->second;
}

absl::StatusOr<int> Args::GetInt(const std::string& name, int fallback, int least) const {
  if (!Has(name)) return fallback;
  int value = 0;
  if (absl::SimpleAtoi(Get(name), &value) && value >= least) return value;
  return Invalid("--", name, " must be a whole number from ", least, " up, not '", Get(name), "'");
}

absl::StatusOr<double> Args::GetDouble(const std::string& name, double fallback) const {
  if (!Has(name)) return fallback;
  double value = 0;
  if (absl::SimpleAtod(Get(name), &value) && std::isfinite(value)) return value;
  return Invalid("--", name, " must be a number, not '", Get(name), "'");
}

void Args::SetDefault(const std::string& name, std::vector<std::string> values) {
  if (!values.empty() && !Has(name)) values_[name] = std::move(values);
}

std::string DescribeFlags(const FlagTable& table) {
  constexpr size_t kHelpColumn = 30;
  constexpr size_t kLineWidth = 100;
  std::string text;
  for (const Flag& flag : table) {
    std::string line = "  --" + flag.name;
    for (const std::string& alias : flag.aliases) absl::StrAppend(&line, ", ", alias);
    if (!flag.value.empty()) absl::StrAppend(&line, " ", flag.value, flag.greedy ? "..." : "");
    bool full = line.size() >= kHelpColumn;
    for (const absl::string_view word : absl::StrSplit(flag.help, ' ')) {
      if (std::exchange(full, false) || line.size() + word.size() >= kLineWidth) {
        absl::StrAppend(&text, std::exchange(line, ""), "\n");
      }
      line.resize(std::max(line.size(), kHelpColumn), ' ');
      absl::StrAppend(&line, " ", word);
    }
    absl::StrAppend(&text, line, "\n");
  }
  return text;
}

}  // namespace seedbed
