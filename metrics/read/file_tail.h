#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "metrics/read/formats/record.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::metrics {

// Enough of stat() to tell that a file or folder has changed. All zero if there is none.
struct FileStamp {
  static FileStamp Of(const std::string& path);
  static FileStamp Of(const struct stat& status);

  friend bool operator==(const FileStamp&, const FileStamp&) = default;

  uint64_t inode = 0;
  int64_t bytes = 0;  // 0 for anything but a regular file.
  int64_t modified_ns = 0;
};

// Feeds a growing file to a parser, each byte once.
class FileTail {
 public:
  enum class Progress : uint8_t {
    kNone,
    kRead,
    kReadNewestOnly,  // More than `max_bytes` were new, and the older lines were skipped.
    kRewritten,       // What was fed is no longer there. Start again with a new FileTail.
  };

  explicit FileTail(std::string path) : path_(std::move(path)) {}

  // A file that does not exist counts as empty.
  absl::StatusOr<Progress> Feed(Parser& parser, Writer writer,
                                int64_t max_bytes = std::numeric_limits<int64_t>::max());

  const std::string& path() const { return path_; }
  int64_t offset() const { return offset_; }

 private:
  absl::Status FeedUpTo(int fd, int64_t end, bool from_mid_line, Parser& parser, Writer writer);
  // A hash of the first and last bytes before offset_.
  size_t Fingerprint(int fd) const;

  std::string path_;
  FileStamp stamp_;
  int64_t offset_ = 0;
  size_t fingerprint_ = 0;
};

}  // namespace seedbed::metrics
