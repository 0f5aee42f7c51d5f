#include "worker/hardware/gpu_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {
namespace {

constexpr size_t kHolderBytes = 200;
// Anybody may have made the file, or put a link or a pipe in its place.
constexpr int kLockOpenFlags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;

// Paths of the files in which a holder leaves its mark, and of those in which none but it may have.
struct GpuLockFiles {
  explicit GpuLockFiles(const pb::Gpu& gpu) {
    const std::optional<SlurmJob> job = SlurmJob::Current();
    if (job) Add(gpu, "job-" + job->id() + "-", "job-" + job->StepName() + "-");
    if (!job || !job->ChoseItsCards()) Add(gpu, "", "");
  }

  // The prefixes say among whom a UUID, and an index, is to be held.
  void Add(const pb::Gpu& gpu, const std::string& uuid_prefix, const std::string& index_prefix) {
    std::string dir = GetEnv("SEEDBED_LOCK_DIR").value_or("");
    if (dir.empty()) dir = "/tmp/seedbed-locks";
    const auto path = [&](const std::string& prefix, const std::string& name) {
      return JoinPath(dir, absl::StrReplaceAll(absl::StrCat(prefix, "gpu-", name), {{"/", "-"}}));
    };
    const std::string by_index = path(index_prefix, gpu.index().empty() ? gpu.name() : gpu.index());
    const std::string known_at_index = by_index + ".known";
    if (gpu.uuid().empty()) {
      marked.push_back(by_index);
      contested.insert(contested.end(), {by_index, known_at_index});
    } else {
      const std::string by_uuid = path(uuid_prefix, gpu.uuid());
      marked.insert(marked.end(), {by_uuid, known_at_index});
      contested.insert(contested.end(), {by_uuid, by_index});
    }
  }

  std::vector<std::string> marked;
  std::vector<std::string> contested;
};

// Never 0, since a length of 0 would stand for the whole file.
off_t ByteOf(const std::string& instance) {
  return static_cast<off_t>(std::hash<std::string>()(instance) >> 2) + 1;
}

bool IsRangeLocked(const Fd& file, off_t start, off_t length) {
  struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

std::string OtherHolderIn(const Fd& file, off_t ours) {
  if (!IsRangeLocked(file, 0, ours) && !IsRangeLocked(file, ours + 1, 0)) return "";
  std::string text(kHolderBytes, '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  text = Printable(absl::StripAsciiWhitespace(text));
  return text.empty() ? "another seedbed" : text;
}

absl::StatusOr<Fd> OpenGpuLock(const std::string& path) {
  const std::string dir = DirName(path);
  if (!IsDirectory(dir) && MakeDirectories(dir).ok()) chmod(dir.c_str(), 01777);
  // O_CREAT alone is refused for another user's file in a sticky folder.
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | kLockOpenFlags, 0666));
  if (file) {
    fchmod(file.get(), 0666);
  } else if (errno == EEXIST) {
    file = Fd(open(path.c_str(), O_RDWR | kLockOpenFlags));
    if (!file) file = Fd(open(path.c_str(), O_RDONLY | kLockOpenFlags));
  }
  if (file) return file;
  const absl::Status error = ErrnoError("open the GPU lock", path);
  return Invalid(error.message(), "; set SEEDBED_LOCK_DIR to a folder that all users can write");
}

}  // namespace

absl::StatusOr<GpuLock> LockGpu(const pb::Gpu& gpu, const std::string& instance,
                                const std::string& holder) {
  // Lock first and look second, so that two who race cannot both win.
  const GpuLockFiles files(gpu);
  GpuLock lock;
  for (const std::string& path : files.marked) {
    ASSIGN_OR_RETURN(lock.emplace_back(), OpenGpuLock(path));
    struct flock byte = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = ByteOf(instance), .l_len = 1};
    if (fcntl(lock.back().get(), F_OFD_SETLK, &byte) != 0 && errno != EAGAIN) {
      return ErrnoError("lock", path);
    }
  }
  if (const std::string other = OtherGpuHolder(gpu, instance); !other.empty()) {
    return absl::AbortedError(absl::StrCat("GPU ", gpu.name(), " is held by ", other));
  }
  std::string text = holder;
  text.resize(kHolderBytes, ' ');
  for (const Fd& file : lock) {
    if (struct stat info; fstat(file.get(), &info) != 0 || info.st_nlink != 1) continue;
    WriteAll(file.get(), text, "").IgnoreError();  // The name is a courtesy.
  }
  return lock;
}

std::string OtherGpuHolder(const pb::Gpu& gpu, const std::string& instance) {
  const GpuLockFiles files(gpu);
  // Else /tmp's cleaner might delete a lock that is held for weeks.
  for (const std::string& path : files.marked) {
    utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  }
  for (const std::string& path : files.contested) {
    const Fd file(open(path.c_str(), O_RDONLY | kLockOpenFlags));
    if (!file) continue;
    if (std::string other = OtherHolderIn(file, ByteOf(instance)); !other.empty()) return other;
  }
  return "";
}

}  // namespace seedbed
