#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/os/file_system.h"

namespace seedbed {

// The directory of one generation of one run, which is not its path: it may be moved or deleted,
// and another may take its place. Any call may hang.
class RunAnchor {
 public:
  RunAnchor(std::string path, std::string run_id, int generation,
            FileSystem& fs = FileSystem::Real())
      : path_(std::move(path)), run_id_(std::move(run_id)), generation_(generation), fs_(&fs) {}

  // Whether the path leads to it now. kAborted if it leads to another run or a later generation.
  // Any other error proves nothing, since the file system may only be out of sight.
  absl::Status CheckPath() const;

  // Holds open whatever is at the path, as Find would, without checking it.
  void Hold();

  // The path to write at. Once it has been found, it is held open and followed if it is moved.
  // kAborted if it is known to be gone for good.
  absl::StatusOr<std::string> Find();

 private:
  absl::Status CheckAt(const std::string& dir) const;

  std::string path_;
  std::string run_id_;
  int generation_;
  FileSystem* fs_;
  std::shared_ptr<const ReadableFile> held_;
};

}  // namespace seedbed
