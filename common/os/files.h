// Files and paths. Every error names the path; descriptors are close-on-exec.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/os/fd.h"

namespace seedbed {

// `tail` if it is absolute; an empty side is left out.
std::string JoinPath(absl::string_view head, absl::string_view tail);
template <typename... More>
std::string JoinPath(absl::string_view head, absl::string_view next, const More&... more) {
  return JoinPath(JoinPath(head, next), more...);
}
std::string BaseName(absl::string_view path);
// "." for a bare name.
std::string DirName(absl::string_view path);
// Without "." and ".." parts or a trailing slash. Links are not followed.
std::string AbsolutePath(absl::string_view path);
// Absolute, with links followed as far as the path exists.
std::string RealPath(const std::string& path);
// These two take absolute paths, and compare them as text. A folder is within itself.
bool IsWithin(absl::string_view path, absl::string_view folder);
std::string RelativePath(const std::string& path, const std::string& folder);
// The file that this process was started from.
std::string ExecutablePath();

// Both follow links.
bool Exists(const std::string& path);
bool IsDirectory(const std::string& path);

// Names in `path`, sorted, without "." and "..".
absl::StatusOr<std::vector<std::string>> ListDirectory(const std::string& path);
// Like `mkdir -p`; `mode` is for the last part alone.
absl::Status MakeDirectories(const std::string& path, mode_t mode = 0777);
// Like `rm -rf`; links are not followed.
absl::Status RemoveTree(const std::string& path);

absl::StatusOr<Fd> OpenFile(const std::string& path, int flags, mode_t mode = 0666);
// A file above `max_bytes` is an error.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes = size_t{1} << 30);
// `name` is for the error message.
absl::Status WriteAll(int fd, absl::string_view data, absl::string_view name);

struct WriteOptions {
  mode_t mode = 0666;
  // Whether the content must survive a power cut.
  bool sync = false;
};
// Readers see the old content or the new, never a part. Failure leaves the old.
absl::Status WriteFileAtomically(const std::string& path, absl::string_view data,
                                 const WriteOptions& options = {});

// Takes an exclusive lock on `path`, creating it, until the descriptor and its copies in forked
// children are closed. kAlreadyExists if somebody holds it.
absl::StatusOr<Fd> LockFile(const std::string& path, mode_t mode = 0666);
// Whether somebody holds that lock. Takes none itself.
bool IsLocked(const std::string& path);

}  // namespace seedbed
