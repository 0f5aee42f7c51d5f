#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/os/file_system.h"

namespace seedbed::metrics {

// Paths, and how each was found. The stamp of a missing one is all zero.
using FileStamps = std::map<std::string, FileStamp>;

// Whether every path is still as `stamps` has it. It trusts none of an NFS client's cached
// attributes.
bool AreCurrent(const FileStamps& stamps, FileSystem& fs);

// Whether any change from `time_ns` on, by the clock that made them, would change the stamps.
bool HadSettled(const FileStamps& stamps, int64_t time_ns);

// A read-only view of a file system that notes each path that is looked at, so that a cache learns
// what a result depends on without knowing how it was made. Unlike other file systems, it is not
// thread-safe. It must outlive the files that it opens.
class FileWitness final : public FileSystem {
 public:
  // Once the files opened hold more than `max_bytes`, reading fails.
  FileWitness(FileSystem& fs, int64_t max_bytes) : fs_(fs), max_bytes_(max_bytes) {}

  const FileStamps& stamps() const { return stamps_; }
  // False if a call failed, or a file changed between two looks.
  bool is_sure() const { return is_sure_; }
  // The size of all files that were opened.
  int64_t bytes() const { return bytes_; }
  bool over_limit() const { return bytes_ > max_bytes_; }

  absl::StatusOr<FileStamp> Stat(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenOutput(const std::string& path) override;
  absl::StatusOr<std::vector<Entry>> List(const std::string& path, size_t most) override;

  bool IsLocked(const std::string& path) override { return !Refuse(path).ok(); }
  absl::Status CheckWritable(const std::string& path) override { return Refuse(path); }
  absl::Status Replace(const std::string& path, absl::FunctionRef<void(Sink)> /*fill*/,
                       const WriteOptions& /*options*/) override {
    return Refuse(path);
  }
  absl::Status Overwrite(const std::string& path, absl::string_view /*data*/) override {
    return Refuse(path);
  }
  absl::Status MakeDirectories(const std::string& path) override { return Refuse(path); }
  absl::Status Remove(const std::string& path) override { return Refuse(path); }

 private:
  class File;

  void Note(const std::string& path, const absl::StatusOr<FileStamp>& found);
  absl::StatusOr<std::unique_ptr<ReadableFile>> Watch(
      const std::string& path, absl::StatusOr<std::unique_ptr<ReadableFile>> opened);
  absl::Status Refuse(const std::string& path);

  FileSystem& fs_;
  const int64_t max_bytes_;
  FileStamps stamps_;
  std::set<std::string> opened_;
  int64_t bytes_ = 0;
  bool is_sure_ = true;
};

}  // namespace seedbed::metrics
