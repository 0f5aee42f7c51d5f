#include "common/rundir/cache_folder.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

constexpr size_t kMostCachedTopics = 8;
constexpr size_t kDigestLength = 16;
constexpr int64_t kMaxCacheFileBytes = int64_t{256} << 20;
constexpr char kCacheFileEnding[] = ".seedbed-cache";
// Also keeps the folder out of a user's `git add`.
constexpr char kClockFile[] = ".gitignore";

std::string DigestOf(absl::string_view bytes) {
  const size_t hash = std::hash<std::string_view>()({bytes.data(), bytes.size()});
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

// A cache file is a digest of all that follows, the topic's length, the topic, and the content.
std::string CacheHeading(absl::string_view topic) {
  return absl::StrCat(" ", topic.size(), " ", topic);
}

}  // namespace

CacheFolder::CacheFolder(const std::string& dir, FileSystem& fs)
    : fs_(fs), path_(JoinPath(dir, kPrivateFolder)) {
  // To make .seedbed/ in a plain folder would mark that as a run.
  absl::StrAppend(&path_, fs_.StampOf(path_).is_folder ? "/cache" : "-cache");
}

std::optional<std::string> CacheFolder::Load(absl::string_view topic) const {
  const std::string file = fs_.Read(PathOf(topic), kMaxCacheFileBytes).value_or("");
  absl::string_view rest = file;
  const bool intact = rest.size() > kDigestLength &&
                      absl::ConsumePrefix(&rest, DigestOf(rest.substr(kDigestLength))) &&
                      absl::ConsumePrefix(&rest, CacheHeading(topic));
  return intact ? std::optional<std::string>(rest) : std::nullopt;
}

absl::StatusOr<int64_t> CacheFolder::PrepareToStore() const {
  // A run that has been deleted meanwhile must not come back.
  RETURN_IF_ERROR(fs_.Stat(DirName(path_)).status());
  RETURN_IF_ERROR(fs_.MakeDirectories(path_));
  const std::string clock = JoinPath(path_, kClockFile);
  RETURN_IF_ERROR(fs_.Write(clock, "*\n"));
  ASSIGN_OR_RETURN(const FileStamp stamp, fs_.Stat(clock));
  return stamp.changed_ns;
}

absl::Status CacheFolder::Store(absl::string_view topic, absl::string_view content) const {
  if (std::ssize(content) > kMaxCacheFileBytes) return Invalid("too much to cache in ", path_);
  const std::string body = absl::StrCat(CacheHeading(topic), content);
  RETURN_IF_ERROR(fs_.Write(PathOf(topic), DigestOf(body) + body));
  RemoveOldFiles();
  return absl::OkStatus();
}

std::string CacheFolder::PathOf(absl::string_view topic) const {
  return JoinPath(path_, DigestOf(topic) + kCacheFileEnding);
}

// Among them are the drafts of processes that were killed.
void CacheFolder::RemoveOldFiles() const {
  const absl::StatusOr<std::vector<FileSystem::Entry>> entries = fs_.List(path_, 1'000);
  if (!entries.ok() || entries->size() <= kMostCachedTopics + 1) return;
  std::vector<std::pair<int64_t, std::string>> files;
  for (const FileSystem::Entry& entry : *entries) {
    // The folder may be a link to somewhere that holds other things.
    if (entry.is_folder || !absl::StrContains(entry.name, kCacheFileEnding)) continue;
    const std::string path = JoinPath(path_, entry.name);
    files.emplace_back(fs_.StampOf(path).modified_ns, path);
  }
  std::ranges::sort(files, std::greater());
  for (size_t i = kMostCachedTopics; i < files.size(); ++i)
    fs_.Remove(files[i].second).IgnoreError();
}

}  // namespace seedbed
