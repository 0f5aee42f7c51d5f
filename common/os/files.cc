#include "common/os/files.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/os/file_system.h"
#include "common/os/program.h"

namespace seedbed {
namespace {

namespace fs = std::filesystem;

absl::string_view WithoutTrailingSlashes(absl::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

absl::Status ToStatus(std::error_code error, absl::string_view action, absl::string_view path) {
  if (!error) return absl::OkStatus();
  errno = error.value();
  return ErrnoError(action, path);
}

}  // namespace

std::string JoinPath(absl::string_view head, absl::string_view tail) {
  if (head.empty() || absl::StartsWith(tail, "/")) return std::string(tail);
  if (tail.empty()) return std::string(head);
  return absl::StrCat(head, head.back() == '/' ? "" : "/", tail);
}

std::string BaseName(absl::string_view path) {
  path = WithoutTrailingSlashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string DirName(absl::string_view path) {
  path = WithoutTrailingSlashes(path);
  const size_t slash = path.rfind('/');
  if (slash == absl::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string AbsolutePath(absl::string_view path) {
  fs::path whole{std::string(path)};
  std::error_code ignored;
  if (whole.is_relative()) whole = fs::current_path(ignored) / whole;
  return std::string(WithoutTrailingSlashes(whole.lexically_normal().native()));
}

std::string RealPath(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  std::error_code error;
  const std::string real = fs::weakly_canonical(AbsolutePath(path), error);
  return AbsolutePath(error ? path : real);
}

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, absl::StripSuffix(folder, "/")) &&
         (path.empty() || path[0] == '/');
}

std::string RelativePath(const std::string& path, const std::string& folder) {
  return fs::path(path).lexically_relative(folder);
}

std::string ExecutablePath() {
  std::error_code error;
  std::string path = fs::read_symlink("/proc/self/exe", error);
  if (!error) return OriginalProgram(std::move(path));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives an address.
  static const std::string kAsStarted = AbsolutePath(reinterpret_cast<char*>(getauxval(AT_EXECFN)));
  return kAsStarted;
}

bool Exists(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  return access(path.c_str(), F_OK) == 0;
}

bool IsDirectory(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  struct stat info;
  return stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

absl::StatusOr<std::vector<std::string>> ListDirectory(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator it(path, error), end; !error && it != end; it.increment(error)) {
    names.push_back(it->path().filename());
  }
  RETURN_IF_ERROR(ToStatus(error, "list", path));
  std::sort(names.begin(), names.end());
  return names;
}

absl::Status MakeDirectories(const std::string& path, mode_t mode) {
  const Waiting waiting(kFileSystemAt, path);
  if (mkdir(path.c_str(), mode) == 0) return absl::OkStatus();
  if (errno == ENOENT && DirName(path) != path) {
    RETURN_IF_ERROR(MakeDirectories(DirName(path)));
    if (mkdir(path.c_str(), mode) == 0) return absl::OkStatus();
  }
  const absl::Status error = ErrnoError("create the directory", path);
  return IsDirectory(path) ? absl::OkStatus() : error;
}

absl::Status RemoveTree(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  std::error_code error;
  fs::remove_all(path, error);
  return ToStatus(error, "remove", path);
}

absl::StatusOr<Fd> OpenFile(const std::string& path, int flags, mode_t mode) {
  const Waiting waiting(kFileSystemAt, path);
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return ErrnoError((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return fd;
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const Waiting waiting(kFileSystemAt, path);
  ASSIGN_OR_RETURN(const Fd fd, OpenFile(path, O_RDONLY));
  std::string data;
  char buffer[16 << 10];
  while (data.size() <= max_bytes) {
    const ssize_t count = read(fd.get(), buffer, sizeof(buffer));
    if (count == 0) return data;
    if (count < 0 && errno != EINTR) return ErrnoError("read", path);
    if (count > 0) data.append(buffer, count);
  }
  return Invalid(path, " is larger than the limit of ", max_bytes, " bytes");
}

absl::Status WriteAll(int fd, absl::string_view data, absl::string_view name) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count < 0 && errno != EINTR) return ErrnoError("write", name);
    if (count > 0) data.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::string& path, absl::string_view data,
                                 const WriteOptions& options) {
  return FileSystem::Real().Write(path, data, options);
}

absl::StatusOr<Fd> LockFile(const std::string& path, mode_t mode) {
  const Waiting waiting(kFileSystemAt, path);
  ASSIGN_OR_RETURN(Fd fd, OpenFile(path, O_RDWR | O_CREAT, mode));
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(fd.get(), F_OFD_SETLK, &lock) == 0) return fd;
  if (errno == EAGAIN || errno == EACCES) {
    return absl::AlreadyExistsError(absl::StrCat(path, " is locked by another process"));
  }
  return ErrnoError("lock", path);
}

bool IsLocked(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  const absl::StatusOr<Fd> fd = OpenFile(path, O_RDONLY);
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return fd.ok() && fcntl(fd->get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace seedbed
