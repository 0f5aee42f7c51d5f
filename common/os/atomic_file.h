#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/os/files.h"

namespace seedbed {

// WriteFileAtomically for content that comes in pieces. Nothing changes at `path` until Commit.
class AtomicFile {
 public:
  AtomicFile(std::string path, const WriteOptions& options);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Unbuffered. An error is kept for Commit.
  void Append(absl::string_view data);
  absl::Status Commit();

 private:
  const std::string path_;
  const bool sync_;
  // Empty once it has taken the place of `path_`.
  std::string draft_;
  Fd fd_;
  absl::Status status_;
};

}  // namespace seedbed
