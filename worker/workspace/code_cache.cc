#include "worker/workspace/code_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "common/base/text.h"
#include "common/code/digest.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// Never a hard link, since a seed may write to its snapshot.
bool CopyContent(const std::string& from, const std::string& to) {
  std::error_code error;
  std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing, error);
  return !error;
}

}  // namespace

CodeCache::CodeCache(const std::string& workspace) : dir_(JoinPath(workspace, "code")) {}

bool CodeCache::CopyOut(const pb::Entry& file, const std::string& path) const {
  const std::string kept = JoinPath(dir_, BaseName(file.digest()));
  // Its time says when it was last used.
  if (utimensat(AT_FDCWD, kept.c_str(), nullptr, 0) != 0 || !CopyContent(kept, path)) return false;
  // Nothing here is synced, so a power cut may have left anything.
  if (DigestOfFile(path).value_or("") != file.digest()) return false;
  const timespec modified = absl::ToTimespec(absl::FromUnixNanos(file.modified_ns()));
  const timespec times[] = {modified, modified};
  return chmod(path.c_str(), file.mode()) == 0 && utimensat(AT_FDCWD, path.c_str(), times, 0) == 0;
}

void CodeCache::Keep(const pb::Entry& file, const std::string& path) const {
  if (file.bytes() > kMostBytes || DigestOfFile(path).value_or("") != file.digest()) return;
  MakeDirectories(dir_, 0700).IgnoreError();
  const std::string draft = JoinPath(dir_, RandomId());
  if (!CopyContent(path, draft) ||
      rename(draft.c_str(), JoinPath(dir_, file.digest()).c_str()) != 0) {
    unlink(draft.c_str());
  }
}

void CodeCache::Trim(int64_t most_bytes) const {
  // The path and the size of each, by when it was used.
  std::multimap<absl::Time, std::pair<std::string, int64_t>, std::greater<>> files;
  for (const std::string& name : ListDirectory(dir_).value_or(std::vector<std::string>())) {
    const std::string path = JoinPath(dir_, name);
    struct stat info;
    if (lstat(path.c_str(), &info) != 0) continue;
    files.emplace(absl::TimeFromTimespec(info.st_mtim), std::pair(path, info.st_blocks * 512));
  }
  for (const auto& [used_at, file] : files) {
    most_bytes -= file.second;
    if (most_bytes < 0) unlink(file.first.c_str());
  }
}

}  // namespace seedbed
