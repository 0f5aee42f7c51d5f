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

namespace seedbed {
namespace {

constexpr size_t kHolderBytes = 200;
// Anybody may have made the file, or put a link or a pipe in its place.
constexpr int kLockOpenFlags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;

std::string GpuLockPath(const pb::Gpu& gpu) {
  std::string dir = GetEnv("SEEDBED_LOCK_DIR").value_or("");
  if (dir.empty()) dir = "/tmp/seedbed-locks";
  const std::string name = gpu.uuid().empty() ? gpu.name() : gpu.uuid();
  return JoinPath(dir, absl::StrCat("gpu-", absl::StrReplaceAll(name, {{"/", "-"}})));
}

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

absl::StatusOr<Fd> LockGpu(const pb::Gpu& gpu, const std::string& instance,
                           const std::string& holder) {
  const std::string path = GpuLockPath(gpu);
  ASSIGN_OR_RETURN(Fd file, OpenGpuLock(path));
  // Lock first and look second, so that two who race cannot both win.
  const off_t ours = ByteOf(instance);
  struct flock byte = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = ours, .l_len = 1};
  if (fcntl(file.get(), F_OFD_SETLK, &byte) != 0 && errno != EAGAIN) {
    return ErrnoError("lock", path);
  }
  if (const std::string other = OtherHolderIn(file, ours); !other.empty()) {
    return absl::AbortedError(absl::StrCat("GPU ", gpu.name(), " is held by ", other));
  }
  struct stat info;
  if (fstat(file.get(), &info) == 0 && info.st_nlink == 1) {
    std::string text = holder;
    text.resize(kHolderBytes, ' ');
    WriteAll(file.get(), text, path).IgnoreError();  // The name is a courtesy.
  }
  return file;
}

std::string OtherGpuHolder(const pb::Gpu& gpu, const std::string& instance) {
  const Fd file(open(GpuLockPath(gpu).c_str(), O_RDONLY | kLockOpenFlags));
  if (!file) return "";
  futimens(file.get(), nullptr);  // Else /tmp's cleaner might delete a lock that is held for weeks.
  return OtherHolderIn(file, ByteOf(instance));
}

}  // namespace seedbed
