#include "common/rundir/log_tail.h"

#include <algorithm>
#include <memory>

namespace seedbed {
LogTail::Chunk LogTail::Read(int64_t max_bytes, int64_t max_lag) {
  const absl::StatusOr<std::unique_ptr<ReadableFile>> log = fs_->OpenOutput(path_);
  Chunk chunk;
  if (!log.ok()) return chunk;
  const int64_t size = (*log)->stamp().bytes;
  if (size < offset_) offset_ = 0;
  const int64_t lag = size - offset_;
  if (lag > std::max(max_lag, max_bytes)) chunk.skipped = lag - max_bytes;
  offset_ += chunk.skipped;
  (*log)->Read(offset_, std::min(max_bytes, size - offset_), &chunk.bytes).IgnoreError();
  offset_ += static_cast<int64_t>(chunk.bytes.size());
  if (!chunk.bytes.empty()) chunk.remaining = size - offset_;
  return chunk;
}

int64_t OffsetOfLastLines(const std::string& path, int lines, int64_t max_bytes, FileSystem& fs) {
  constexpr int64_t kBlock = int64_t{16} << 10;
  const absl::StatusOr<std::unique_ptr<ReadableFile>> log = fs.OpenOutput(path);
  const int64_t size = log.ok() ? (*log)->stamp().bytes : 0;
  if (lines == 0) return size;
  const int64_t earliest = std::max<int64_t>(size - max_bytes, 0);
  // The last byte ends the last line, or is part of it.
  for (int64_t end = size - 1; end > earliest; end -= kBlock) {
    const int64_t start = std::max(end - kBlock, earliest);
    std::string block;
    (*log)->Read(start, end - start, &block).IgnoreError();
    for (size_t at = block.size(); at > 0; --at) {
      if (block[at - 1] == '\n' && --lines == 0) return start + static_cast<int64_t>(at);
    }
  }
  return earliest;
}

}  // namespace seedbed
