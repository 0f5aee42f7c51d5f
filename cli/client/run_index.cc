#include "cli/client/run_index.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <functional>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

constexpr int64_t kNsPerSecond = 1'000'000'000;

std::string IndexDir() { return JoinPath(SeedbedHome(), "runs"); }

absl::Status Link(const IndexedRun& run) {
  RemoveFromIndex(run.id);
  const std::string link = JoinPath(IndexDir(), run.id);
  if (symlink(run.dir.c_str(), link.c_str()) != 0) return ErrnoError("create", link);
  const timespec time = {run.submitted_at_ns / kNsPerSecond, run.submitted_at_ns % kNsPerSecond};
  const timespec times[] = {time, time};
  utimensat(AT_FDCWD, link.c_str(), times, AT_SYMLINK_NOFOLLOW);
  return absl::OkStatus();
}

// Without its directory.
std::optional<IndexedRun> StatLink(const std::string& index, const std::string& id) {
  struct stat info = {};
  if (lstat(JoinPath(index, id).c_str(), &info) != 0 || !S_ISLNK(info.st_mode)) return std::nullopt;
  return IndexedRun{id, "", (info.st_mtim.tv_sec * kNsPerSecond) + info.st_mtim.tv_nsec};
}

std::string ReadLink(const std::string& index, const std::string& id) {
  std::error_code ignored;
  return std::filesystem::read_symlink(JoinPath(index, id), ignored);
}

}  // namespace

absl::Status AddToIndex(const std::string& id, const std::string& dir) {
  RETURN_IF_ERROR(MakeDirectories(SeedbedHome(), 0700));
  RETURN_IF_ERROR(MakeDirectories(IndexDir()));
  // The file system's own clock is too coarse, and on NFS another machine's.
  return Link({id, dir, absl::ToUnixNanos(absl::Now())});
}

void RemoveFromIndex(const std::string& id) { unlink(JoinPath(IndexDir(), id).c_str()); }

void MoveInIndex(const std::string& id, const std::string& dir) {
  const std::optional<IndexedRun> run = FindInIndex(id);
  if (run && run->dir != dir) Link({id, dir, run->submitted_at_ns}).IgnoreError();
}

std::optional<IndexedRun> FindInIndex(const std::string& id) {
  if (absl::StrContains(id, '/')) return std::nullopt;
  const std::string index = IndexDir();
  const Waiting waiting(kFileSystemAt, index);
  std::optional<IndexedRun> run = StatLink(index, id);
  if (run) run->dir = ReadLink(index, id);
  return run;
}

std::vector<IndexedRun> SearchIndex(const std::string& prefix, size_t most,
                                    absl::FunctionRef<bool(const IndexedRun&)> exists) {
  const std::string index = IndexDir();
  std::vector<IndexedRun> all;
  for (const std::string& id : ListDirectory(index).value_or(std::vector<std::string>())) {
    if (!absl::StartsWith(id, prefix)) continue;
    if (std::optional<IndexedRun> run = StatLink(index, id)) all.push_back(*std::move(run));
  }
  std::ranges::sort(all, std::greater(), &IndexedRun::submitted_at_ns);
  std::vector<IndexedRun> found;
  for (IndexedRun& run : all) {
    if (found.size() == most) break;
    run.dir = ReadLink(index, run.id);
    if (exists(run)) found.push_back(std::move(run));
  }
  return found;
}

}  // namespace seedbed
