#include "common/rundir/log_tail.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/os/fd.h"

namespace seedbed {
namespace {

// Empty if it cannot be read.
class OpenLog {
 public:
  explicit OpenLog(const std::string& path)
      : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat info = {};
    readable_ = fd_ && fstat(fd_.get(), &info) == 0 && S_ISREG(info.st_mode);
    if (readable_) size_ = info.st_size;
  }

  bool readable() const { return readable_; }
  int64_t size() const { return size_; }

  std::string Read(int64_t offset, int64_t max_bytes) const {
    std::string bytes(std::min(max_bytes, size_ - offset), '\0');
    if (bytes.empty()) return bytes;
    bytes.resize(std::max<ssize_t>(pread(fd_.get(), bytes.data(), bytes.size(), offset), 0));
    return bytes;
  }

 private:
  Fd fd_;
  bool readable_ = false;
  int64_t size_ = 0;
};

}  // namespace

LogTail::Chunk LogTail::Read(int64_t max_bytes, int64_t max_lag) {
  const OpenLog log(path_);
  Chunk chunk;
  if (!log.readable()) return chunk;
  if (log.size() < offset_) offset_ = 0;
  const int64_t lag = log.size() - offset_;
  if (lag > std::max(max_lag, max_bytes)) chunk.skipped = lag - max_bytes;
  offset_ += chunk.skipped;
  chunk.bytes = log.Read(offset_, max_bytes);
  offset_ += static_cast<int64_t>(chunk.bytes.size());
  if (!chunk.bytes.empty()) chunk.remaining = log.size() - offset_;
  return chunk;
}

int64_t OffsetOfLastLines(const std::string& path, int lines, int64_t max_bytes) {
  constexpr int64_t kBlock = int64_t{16} << 10;
  const OpenLog log(path);
  if (lines == 0) return log.size();
  const int64_t earliest = std::max<int64_t>(log.size() - max_bytes, 0);
  // The last byte ends the last line, or is part of it.
  for (int64_t end = log.size() - 1; end > earliest; end -= kBlock) {
    const int64_t start = std::max(end - kBlock, earliest);
    const std::string block = log.Read(start, end - start);
    for (size_t at = block.size(); at > 0; --at) {
      if (block[at - 1] == '\n' && --lines == 0) return start + static_cast<int64_t>(at);
    }
  }
  return earliest;
}

}  // namespace seedbed
