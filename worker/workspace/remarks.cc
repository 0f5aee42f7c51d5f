#include "worker/workspace/remarks.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/os/file_system.h"
#include "common/run/warnings.h"
#include "worker/workspace/fetching.h"

namespace seedbed {

void NameWhatLacks(const pb::Launch& launch, pb::Attempt* attempt) {
  if (attempt->outcome() != pb::OUTCOME_FAILED) return;
  // Most of what a project ignores is missed by no seed, so only what its last words name is
  // blamed.
  const std::string words = attempt->reason() + absl::StrJoin(attempt->stderr_tail(), "\n");
  std::vector<std::string> lacking = LackingInSnapshot(launch);
  std::erase_if(lacking, [&](const std::string& path) { return !absl::StrContains(words, path); });
  if (lacking.empty()) return;
  absl::StrAppend(attempt->mutable_reason(), "; ", attempt->worker(), " does not have ",
                  Printable(ListSome(lacking, 3)), ": copy it with --send");
  if (std::ranges::count(lacking, "data") > 0) {
    *attempt->mutable_reason() += ", or say where it lies there with --remote-data";
  }
}

void WarnOfStrayOutput(const pb::Launch& launch, pb::Attempt* attempt) {
  if (attempt->started_at_ms() == 0) return;
  const Inventory found = Territory{launch.working_dir()}.Survey().value_or(Inventory());
  for (const auto& [path, entry] : found) {
    const auto is_new = [&](int64_t time_ns) {
      return time_ns / 1'000'000 > attempt->started_at_ms();
    };
    // The code has its times from home, whose clock may be ahead.
    if (!is_new(entry.modified_ns()) || absl::StrContains(path, "__pycache__") ||
        !is_new(FileSystem::Real().StampOf(JoinPath(launch.working_dir(), path)).changed_ns)) {
      continue;
    }
    return AddWarning(
        absl::StrCat("what was written outside {dir}, such as ", path,
                     ", did not come home; have the trainer write there, or add --chdir {dir}"),
        attempt->mutable_warnings());
  }
}

}  // namespace seedbed
