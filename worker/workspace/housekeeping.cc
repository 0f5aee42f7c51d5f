#include "worker/workspace/housekeeping.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/units.h"
#include "common/code/digest.h"
#include "common/os/environment.h"
#include "common/os/file_system.h"

namespace seedbed {
namespace {

constexpr int kKeptPrograms = 3;
constexpr int64_t kUnclaimedMs = int64_t{30} * 24 * 3'600'000;

// The paths in a folder by when they last changed, the latest first.
std::multimap<int64_t, std::string, std::greater<>> ByAge(const std::string& dir) {
  std::multimap<int64_t, std::string, std::greater<>> paths;
  for (const std::string& name : ListDirectory(dir).value_or(std::vector<std::string>())) {
    const std::string path = JoinPath(dir, name);
    paths.emplace(FileSystem::Real().StampOf(path).modified_ns / 1'000'000, path);
  }
  return paths;
}

void OpenUpFolders(const std::string& path) {
  if (struct stat info; lstat(path.c_str(), &info) != 0 || !S_ISDIR(info.st_mode)) return;
  chmod(path.c_str(), 0700);
  for (const std::string& name : ListDirectory(path).value_or(std::vector<std::string>())) {
    OpenUpFolders(JoinPath(path, name));
  }
}

}  // namespace

std::string VisitName(const std::string& run_id, const std::string& worker) {
  return absl::StrCat(run_id, ".", DigestOf(worker + "\n" + HostName()).substr(0, 8));
}

std::string VisitDir(const std::string& workspace, const std::string& visit) {
  return JoinPath(workspace, "visits", visit);
}

void EndVisit(const std::string& visit_dir, bool settled) {
  if (settled) RemoveSeedsFiles(visit_dir).IgnoreError();
  utimensat(AT_FDCWD, visit_dir.c_str(), nullptr, 0);
}

std::string RefusedDir(const std::string& workspace) { return JoinPath(workspace, "refused"); }

absl::Status RemoveSeedsFiles(const std::string& path) {
  if (RemoveTree(path).ok()) return absl::OkStatus();
  OpenUpFolders(path);
  return RemoveTree(path);
}

void TidyWorkspace(const std::string& workspace) {
  int programs = 0;
  for (const auto& [changed_at_ms, path] : ByAge(JoinPath(workspace, "programs"))) {
    if (++programs > kKeptPrograms) RemoveTree(path).IgnoreError();
  }
  for (const std::string& dir : {VisitDir(workspace, ""), RefusedDir(workspace)}) {
    for (const auto& [changed_at_ms, path] : ByAge(dir)) {
      // A worker holds this lock as that of its state.
      if (NowMs() - changed_at_ms > kUnclaimedMs && !IsLocked(JoinPath(path, "lock"))) {
        RemoveSeedsFiles(path).IgnoreError();
      }
    }
  }
}

}  // namespace seedbed
