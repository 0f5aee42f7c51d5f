#include "worker/workspace/remarks.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "common/os/file_system.h"
#include "common/run/warnings.h"
#include "re2/re2.h"
#include "worker/workspace/fetching.h"
#include "worker/workspace/travel.h"

namespace seedbed {
namespace {

// Most of what a project ignores is missed by no seed, so only what its last words name is blamed.
void NameWhatLacks(const pb::Launch& launch, pb::Attempt* attempt) {
  const std::string words = absl::StrReplaceAll(
      absl::StrCat(absl::StrJoin(attempt->stderr_tail(), "\n"), "\n", attempt->reason()),
      {{launch.working_dir() + "/", ""}});
  std::vector<std::string> lacking = LackingInSnapshot(launch);
  std::erase_if(lacking, [&](const std::string& path) {
    return !RE2::PartialMatch(
        words, R"((^|[^\w./-])(\./)?)" + RE2::QuoteMeta(ValidUtf8(path)) + R"(($|[^\w-]))");
  });
  if (lacking.empty()) return;
  absl::StrAppend(attempt->mutable_reason(), "; ", attempt->worker(), " does not have ",
                  Printable(ListSome(lacking, 3)), ": copy it with --send");
  if (std::ranges::count(lacking, "data") > 0) {
    *attempt->mutable_reason() += ", or say where it lies there with --remote-data";
  }
}

// A file that was written since then. Empty for none.
std::string FindOutputInSnapshot(const std::string& snapshot, int64_t since_ms) {
  const auto is_new = [&](int64_t time_ns) { return time_ns / 1'000'000 > since_ms; };
  for (const auto& [path, entry] : Territory{snapshot}.Survey().value_or(Inventory())) {
    // The code has its times from home, whose clock may be ahead.
    if (is_new(entry.modified_ns()) && !absl::StrContains(path, "__pycache__") &&
        is_new(FileSystem::Real().StampOf(JoinPath(snapshot, path)).changed_ns)) {
      return path;
    }
  }
  return "";
}

// A file under `dir` that is neither seedbed's nor in a seed's folder. Empty for none.
std::string FindOutputInRunDir(const std::string& dir, const Mirror& mirror, int depth = 0) {
  constexpr int kDeepest = 8;
  const TaskPlace task(mirror.launch());
  const std::string own_folders[] = {kPrivateFolder, BaseName(LogsDir(dir)),
                                     BaseName(DirName(task.ConfigPath()))};
  for (const std::string& name : ListDirectory(dir).value_or(std::vector<std::string>())) {
    if (IndexOfSeed(name) || std::ranges::count(own_folders, name) > 0) continue;
    if (!IsDirectory(JoinPath(dir, name)) || depth == kDeepest) return name;
    const std::string found = FindOutputInRunDir(JoinPath(dir, name), mirror, depth + 1);
    if (!found.empty()) return JoinPath(name, found);
  }
  return "";
}

void WarnOfStrayOutput(const Mirror& mirror, pb::Attempt* attempt) {
  const auto warn = [&](const std::string& path, const char* remedy) {
    AddWarning(absl::StrCat("what was written outside {dir}, such as ", path,
                            ", did not come home; have the trainer write there", remedy),
               attempt->mutable_warnings());
  };
  const pb::Launch& launch = mirror.launch();
  const std::string in_code = FindOutputInSnapshot(launch.working_dir(), attempt->started_at_ms());
  if (!in_code.empty()) warn(in_code, ", or add --chdir {dir}");
  const std::string in_run = FindOutputInRunDir(launch.run_dir(), mirror);
  if (!in_run.empty()) warn("{run_dir}/" + in_run, "");
}

void WarnOfLeftCheckpoint(const Mirror& mirror, pb::Attempt* attempt) {
  const std::optional<std::string> checkpoint = mirror.NewestCheckpoint();
  if (!checkpoint || !StaysBehind(mirror.launch(), *checkpoint)) return;
  AddWarning(absl::StrCat("--leave kept ", *checkpoint, " from coming home, so the next attempt ",
                          "cannot go on from it"),
             attempt->mutable_warnings());
}

}  // namespace

void AddRemarks(const Mirror& mirror, pb::Attempt* attempt) {
  if (attempt->outcome() == pb::OUTCOME_FAILED) NameWhatLacks(mirror.launch(), attempt);
  if (attempt->started_at_ms() == 0) return;
  WarnOfStrayOutput(mirror, attempt);
  if (attempt->outcome() != pb::OUTCOME_SUCCEEDED) WarnOfLeftCheckpoint(mirror, attempt);
}

}  // namespace seedbed
