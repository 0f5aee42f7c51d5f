#include "cli/experiments/replay.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/secrets.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

bool IsShellName(absl::string_view name) {
  return std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

// A Hub token is known by its shape, whichever flag carries it: the Trainer has --hub_token.
std::string WithoutHubTokens(std::string text) {
  constexpr std::string_view kPrefix = "hf_";
  constexpr size_t kLeastLength = 30;
  for (size_t at = 0; (at = text.find(kPrefix, at)) != std::string::npos;) {
    at += kPrefix.size();
    size_t length = 0;
    while (at + length < text.size() && absl::ascii_isalnum(text[at + length])) ++length;
    if (length >= kLeastLength) text.replace(at, length, "YOUR_TOKEN");
  }
  return text;
}

}  // namespace

std::string ReplayCommand(const pb::RunSpec& spec) {
  std::string line;
  absl::string_view previous;
  for (const std::string& word : spec.invocation()) {
    absl::string_view entry = word;
    const bool joined = absl::ConsumePrefix(&entry, "--env=");
    const absl::string_view name = entry.substr(0, entry.find('='));
    if (!line.empty()) line += ' ';
    if ((joined || previous == "--env") && name != entry && IsShellName(name) &&
        NamesSecret(name)) {
      absl::StrAppend(&line, joined ? "--env=" : "", name, "=\"$", name, "\"");
    } else {
      line += ShellQuote(word);
    }
    previous = word;
  }
  return line;
}

std::string CodeBlock(absl::string_view code) {
  std::string lines;
  for (const absl::string_view line : absl::StrSplit(code, '\n')) {
    absl::StrAppend(&lines, WithoutHubTokens(Printable(line)), "\n");
  }
  std::string fence = "```";
  while (absl::StrContains(lines, fence)) fence += '`';
  return absl::StrCat(fence, "sh\n", lines, fence, "\n");
}

}  // namespace seedbed
