#include "common/os/atomic_file.h"

#include <fcntl.h>

#include <cstdio>

#include "common/base/status.h"

namespace seedbed {

AtomicFile::AtomicFile(std::string path, const WriteOptions& options)
    : path_(std::move(path)),
      sync_(options.sync),
      draft_(JoinPath(DirName(path_), absl::StrCat(".", BaseName(path_), ".", gettid(), ".tmp"))),
      fd_(open(draft_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
               options.mode)) {
  if (!fd_) status_ = ErrnoError("write", path_);
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void AtomicFile::Append(absl::string_view data) {
  if (status_.ok()) status_ = WriteAll(fd_.get(), data, path_);
}

absl::Status AtomicFile::Commit() {
  RETURN_IF_ERROR(status_);
  // NFS reports a full disk only at close.
  if ((sync_ && fdatasync(fd_.get()) != 0) || close(fd_.Release()) != 0 ||
      rename(draft_.c_str(), path_.c_str()) != 0) {
    return ErrnoError("write", path_);
  }
  draft_.clear();
  return absl::OkStatus();
}

}  // namespace seedbed
