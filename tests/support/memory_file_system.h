#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "common/os/file_system.h"

namespace seedbed {

// A file system with no disk behind it. Paths are absolute and plain, and there are no links.
class MemoryFileSystem : public FileSystem {
 public:
  absl::StatusOr<FileStamp> Stat(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override;
  absl::StatusOr<std::vector<Entry>> List(const std::string& path, size_t most) override;
  bool IsLocked(const std::string& path) override;
  absl::Status CheckWritable(const std::string& path) override;
  absl::Status Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                       const WriteOptions& options) override;
  absl::Status Overwrite(const std::string& path, absl::string_view data) override;
  absl::Status MakeDirectories(const std::string& path) override;
  absl::Status Remove(const std::string& path) override;

  // Writes a file, and the folders above it.
  void Put(const std::string& path, absl::string_view data);
  void Move(const std::string& from, const std::string& to);
  void SetLocked(const std::string& path, bool locked);
  // While full, only files that exist can be written, and only in place.
  void SetFull(bool full);

 private:
  struct Node {
    FileStamp stamp;
    std::string data;
  };

  absl::StatusOr<Node*> Find(const std::string& path);
  absl::Status Create(const std::string& path, std::string data, bool is_folder);

  std::recursive_mutex mutex_;
  std::map<std::string, Node> nodes_ = {{"/", {.stamp = {.is_folder = true}}}};
  std::set<std::string> locked_;
  int64_t changes_ = 0;
  bool full_ = false;
};

}  // namespace seedbed
