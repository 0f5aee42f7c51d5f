#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>

#include "common/base/status.h"

namespace seedbed {

// In a snapshot, this tells what was copied from what was written later.
inline int64_t ModifiedAtMs(const struct stat& info) {
  return (info.st_mtim.tv_sec * 1000) + (info.st_mtim.tv_nsec / 1'000'000);
}

// Makes a new file with the same time and mode, but that its owner may write to.
inline absl::Status CopyWritable(const std::string& from, const std::string& to) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::copy_file(from, to, error);
  if (!error) fs::last_write_time(to, fs::last_write_time(from, error), error);
  if (!error) fs::permissions(to, fs::perms::owner_write, fs::perm_options::add, error);
  errno = error.value();
  return error ? ErrnoError("copy", from) : absl::OkStatus();
}

}  // namespace seedbed
