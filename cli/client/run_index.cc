#include "cli/client/run_index.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <ctime>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"

namespace seedbed {
namespace {

std::string IndexDir() { return JoinPath(SeedbedHome(), "runs"); }

}  // namespace

absl::Status AddToIndex(const std::string& id, const std::string& dir) {
  RETURN_IF_ERROR(MakeDirectories(SeedbedHome(), 0700));
  RETURN_IF_ERROR(MakeDirectories(IndexDir()));
  RemoveFromIndex(id);
  const std::string link = JoinPath(IndexDir(), id);
  if (symlink(dir.c_str(), link.c_str()) != 0) return ErrnoError("create", link);
  // The file system's own clock is too coarse, and on NFS another machine's.
  timespec now[2];
  clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  utimensat(AT_FDCWD, link.c_str(), now, AT_SYMLINK_NOFOLLOW);
  return absl::OkStatus();
}

void RemoveFromIndex(const std::string& id) { unlink(JoinPath(IndexDir(), id).c_str()); }

std::vector<IndexedRun> SearchIndex(const std::string& prefix, size_t most) {
  const std::string index = IndexDir();
  std::vector<IndexedRun> all;
  for (const std::string& id : ListDirectory(index).value_or(std::vector<std::string>())) {
    struct stat info;
    if (absl::StartsWith(id, prefix) && lstat(JoinPath(index, id).c_str(), &info) == 0) {
      all.push_back({id, "", info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec});
    }
  }
  std::sort(all.begin(), all.end(), [](const IndexedRun& a, const IndexedRun& b) {
    return a.submitted_at_ns > b.submitted_at_ns;
  });
  std::vector<IndexedRun> found;
  for (IndexedRun& run : all) {
    if (found.size() == most) break;
    char target[PATH_MAX];
    const ssize_t size = readlink(JoinPath(index, run.id).c_str(), target, sizeof(target));
    run.dir.assign(target, std::max<ssize_t>(size, 0));
    if (RunFiles(run.dir).ReadId().value_or("") == run.id) found.push_back(std::move(run));
  }
  return found;
}

}  // namespace seedbed
