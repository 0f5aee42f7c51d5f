// The file calls by which a run directory is read and written, so that a test can replace them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/os/files.h"

namespace seedbed {

// Enough of stat() to tell that a file or folder has changed.
struct FileStamp {
  friend bool operator==(const FileStamp&, const FileStamp&) = default;

  uint64_t inode = 0;
  int64_t bytes = 0;  // 0 for anything but a regular file.
  int64_t modified_ns = 0;
  bool is_folder = false;
  int64_t changed_ns = 0;  // The ctime, which `touch` and `cp -p` cannot set back.
};

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // As it was when opened. On NFS, only opening fetches a file's true size.
  virtual const FileStamp& stamp() const = 0;
  // Appends up to `count` bytes from `offset` on, and fewer only at the file's end.
  virtual absl::Status Read(int64_t offset, int64_t count, std::string* out) const = 0;
  // A path that leads to it while it is open, wherever it is moved. Empty if there is none.
  virtual std::string alias() const { return ""; }
};

// Any call may hang. A missing path is kNotFound. Thread-safe.
class FileSystem {
 public:
  struct Entry {
    std::string name;
    bool is_folder = false;  // Not for a link to one.
  };
  using Sink = absl::FunctionRef<void(absl::string_view)>;

  static FileSystem& Real();
  virtual ~FileSystem() = default;

  // Follows links.
  virtual absl::StatusOr<FileStamp> Stat(const std::string& path) = 0;
  // Opening a folder makes an NFS client forget which names it found missing there.
  virtual absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) = 0;
  // As Open, for a trainer's file, which may be a pipe. That reads as empty.
  virtual absl::StatusOr<std::unique_ptr<ReadableFile>> OpenOutput(const std::string& path) {
    return Open(path);
  }
  // At most `most` of the folder's entries, in no order.
  virtual absl::StatusOr<std::vector<Entry>> List(const std::string& path, size_t most) = 0;
  // Whether somebody holds LockFile's lock.
  virtual bool IsLocked(const std::string& path) = 0;
  virtual absl::Status CheckWritable(const std::string& path) = 0;

  // As WriteFileAtomically, with what `fill` gives to its argument.
  virtual absl::Status Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                               const WriteOptions& options) = 0;
  // Writes over the start of a file, creating it. That still works once the disk has filled up.
  virtual absl::Status Overwrite(const std::string& path, absl::string_view data) = 0;
  virtual absl::Status MakeDirectories(const std::string& path) = 0;
  virtual absl::Status Remove(const std::string& path) = 0;

  // All zero for what cannot be seen.
  FileStamp StampOf(const std::string& path) { return Stat(path).value_or(FileStamp()); }
  // A file above `max_bytes` is an error.
  absl::StatusOr<std::string> Read(const std::string& path, int64_t max_bytes = int64_t{1} << 30);
  absl::Status Write(const std::string& path, absl::string_view data,
                     const WriteOptions& options = {});
};

}  // namespace seedbed
