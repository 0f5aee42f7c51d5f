#include "common/os/program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/os/volume.h"

namespace seedbed {
namespace {

constexpr char kRunningProgram[] = "/proc/self/exe";

bool RunsFromMemory() {
  std::error_code ignored;
  const std::string target = std::filesystem::read_symlink(kRunningProgram, ignored);
  return OriginalProgram(target) != target;
}

}  // namespace

absl::Status RunFromMemoryIfShared(char** argv) {
  if (RunsFromMemory()) {
    // For `top`, which would show the number of the copy's descriptor.
    prctl(PR_SET_NAME, BaseName(ExecutablePath()).c_str());
    return absl::OkStatus();
  }
  if (!LocalFileSystemName(kRunningProgram).empty() || !Exists(kRunningProgram)) {
    return absl::OkStatus();
  }
  const std::string path = ExecutablePath();
  ASSIGN_OR_RETURN(const Fd original, OpenFile(kRunningProgram, O_RDONLY));
  const Fd copy(memfd_create(path.c_str(), MFD_CLOEXEC));
  ssize_t copied = copy ? 1 : -1;
  while (copied > 0) copied = sendfile(copy.get(), original.get(), nullptr, size_t{1} << 30);
  // The cache of metrics tells builds apart by their size and time.
  struct stat status = {};
  if (copied == 0 && fstat(original.get(), &status) == 0) {
    const timespec times[] = {status.st_atim, status.st_mtim};
    futimens(copy.get(), times);
    fexecve(copy.get(), argv, environ);
  }
  return ErrnoError("run a copy in memory of", path);
}

// The copy is named after its original, and the kernel shows that as "/memfd:NAME (deleted)".
std::string OriginalProgram(std::string target) {
  absl::string_view name = target;
  if (!absl::ConsumePrefix(&name, "/memfd:")) return target;
  return std::string(absl::StripSuffix(name, " (deleted)"));
}

// By its name, which reads better in `top`, if that is still the file that runs.
std::string OwnProgram() {
  if (RunsFromMemory()) return kRunningProgram;
  std::string path = ExecutablePath();
  struct stat named;
  struct stat running;
  if (stat(kRunningProgram, &running) != 0) return path;
  const bool same = stat(path.c_str(), &named) == 0 && named.st_dev == running.st_dev &&
                    named.st_ino == running.st_ino;
  return same ? path : kRunningProgram;
}

}  // namespace seedbed
