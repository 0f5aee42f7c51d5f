#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/os/file_system.h"

namespace seedbed {

// Disposable files in a run directory, or in any folder of seeds: one for each of the few topics
// that were stored last. Processes on any hosts may use it at once, with no lock. Any call may
// hang.
class CacheFolder {
 public:
  CacheFolder(const std::string& dir, FileSystem& fs);

  // What some Store() was given for `topic`, whole; or nothing.
  std::optional<std::string> Load(absl::string_view topic) const;

  // Makes the folder. Returns the time now by the clock that stamps its files, which on NFS is the
  // server's.
  absl::StatusOr<int64_t> PrepareToStore() const;
  absl::Status Store(absl::string_view topic, absl::string_view content) const;

 private:
  std::string PathOf(absl::string_view topic) const;
  void RemoveOldFiles() const;

  FileSystem& fs_;
  std::string path_;
};

}  // namespace seedbed
