#include "coordinator/plan/shipping_review.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/code/source_files.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/run/variables.h"
#include "common/run/warnings.h"
#include "common/rundir/placeholders.h"
#include "re2/re2.h"

namespace seedbed::plan {
namespace {

constexpr size_t kMostSourceBytes = 1 << 20;

// Who first reads each variable, as Python, Hydra or a shell does.
using Readers = std::map<std::string, std::string>;

void FindReads(const std::string& text, const std::string& reader, Readers* readers) {
  static const RE2 read(
      R"((?:(?:environ(?:\.get\(|\[)|getenv\()\s*["']|oc\.env:|\$\{?)([A-Z_]\w*))", RE2::Latin1);
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, read, &name);) readers->emplace(name, reader);
}

bool IsGiven(const std::string& name, const pb::Command& command) {
  const auto sets_it = [&](const std::string& entry) { return entry.starts_with(name + "="); };
  return std::ranges::any_of(command.env(), sets_it) || Travels(name, command);
}

void WarnOfVariablesThatStay(Draft* draft) {
  const pb::Command& command = draft->spec.variants(0).train();
  Readers readers;
  FindReads(absl::StrJoin(command.args(), " "), "the command", &readers);
  for (const auto& [path, digest] : draft->code ? draft->code->files : Manifest()) {
    if (!NamesSource(path)) continue;
    const std::string whole = JoinPath(draft->code->root, path);
    FindReads(ReadFile(whole, kMostSourceBytes).value_or(""), path, &readers);
  }
  std::erase_if(readers, [&](const auto& it) {
    return !GetEnv(it.first) || IsEachMachinesOwn(it.first) || IsGiven(it.first, command);
  });
  if (readers.empty()) return;
  std::vector<std::string> names;
  std::ranges::copy(std::views::keys(readers), std::back_inserter(names));
  draft->warnings.push_back(
      Printable(absl::StrCat("seeds on other machines do not get your ", ListSome(names, 5),
                             ", though ", readers.begin()->second, " reads ", names[0],
                             "; pass each that matters, as in --env ", names[0])));
  // So that a report on the run says it too.
  AddWarning(draft->warnings.back(), draft->spec.mutable_warnings());
}

}  // namespace

void ReviewShipping(Draft* draft) {
  WarnOfVariablesThatStay(draft);
  const pb::Command& command = draft->spec.variants(0).train();
  if (draft->spec.hydra() || draft->spec.throwaway() || Mentions(command, "dir") ||
      absl::StrContains(absl::StrJoin(command.args(), " "), "SEEDBED_DIR")) {
    return;
  }
  draft->notices.emplace_back(
      "from another machine, only the logs and what is under {dir} come home, and the command "
      "does not name that; --chdir {dir} has the seeds start there");
}

}  // namespace seedbed::plan
