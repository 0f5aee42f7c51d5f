#include "metrics/read/file_tail.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

#include "common/base/status.h"
#include "common/os/fd.h"
#include "common/os/files.h"

namespace seedbed::metrics {
namespace {

constexpr int64_t kChunkBytes = 128 << 10;
constexpr int64_t kFingerprintBytes = 2048;
constexpr int64_t kCheapToRereadBytes = 1 << 20;

}  // namespace

FileStamp FileStamp::Of(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? Of(status) : FileStamp();
}

FileStamp FileStamp::Of(const struct stat& status) {
  // Unsigned, since a file's time may be anything.
  const uint64_t modified_ns = (static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000) +
                               static_cast<uint64_t>(status.st_mtim.tv_nsec);
  return {.inode = status.st_ino,
          .bytes = S_ISREG(status.st_mode) ? status.st_size : 0,
          .modified_ns = static_cast<int64_t>(modified_ns)};
}

absl::StatusOr<FileTail::Progress> FileTail::Feed(Parser& parser, Writer writer,
                                                  int64_t max_bytes) {
  const Progress if_empty = offset_ > 0 ? Progress::kRewritten : Progress::kNone;
  if (writer == Writer::kRunning) {
    const FileStamp cached = FileStamp::Of(path_);
    if (cached == stamp_) return Progress::kNone;
    if (cached.bytes == 0) return if_empty;
  }
  // Opening makes NFS fetch the file's true size. O_NONBLOCK is for a FIFO of this name.
  const absl::StatusOr<Fd> fd = OpenFile(path_, O_RDONLY | O_NONBLOCK);
  if (absl::IsNotFound(fd.status())) return if_empty;
  RETURN_IF_ERROR(fd.status());
  struct stat status = {};
  if (fstat(fd->get(), &status) != 0) return ErrnoError("read", path_);
  const FileStamp now = FileStamp::Of(status);
  if (now.bytes == 0) return if_empty;

  // A large file whose time alone has changed was more likely touched, or flushed, than edited.
  const bool edited =
      now != stamp_ && now.bytes == stamp_.bytes && now.bytes <= kCheapToRereadBytes;
  if (offset_ > 0 && (now.inode != stamp_.inode || now.bytes < offset_ || edited ||
                      Fingerprint(fd->get()) != fingerprint_)) {
    return Progress::kRewritten;
  }
  const int64_t start = offset_;
  const bool skips = now.bytes - offset_ > max_bytes;
  // Reads less than it may: a log that floods is likely to go on, and its curve has a gap anyway.
  if (skips) offset_ = now.bytes - (max_bytes / 16);
  const absl::Status fed = FeedUpTo(fd->get(), now.bytes, skips, parser, writer);
  fingerprint_ = Fingerprint(fd->get());
  stamp_ = fed.ok() ? now : FileStamp{.inode = now.inode};
  RETURN_IF_ERROR(fed);
  if (skips) return Progress::kReadNewestOnly;
  return offset_ > start ? Progress::kRead : Progress::kNone;
}

absl::Status FileTail::FeedUpTo(int fd, int64_t end, bool from_mid_line, Parser& parser,
                                Writer writer) {
  std::string unused;  // The bytes from offset_ on.
  while (true) {
    const auto held = static_cast<int64_t>(unused.size());
    // Doubling keeps one long record from being searched again for every chunk.
    const int64_t wanted = std::min(std::max(kChunkBytes, held), end - offset_ - held);
    if (wanted <= 0) break;
    unused.resize(held + wanted);
    const ssize_t count = pread(fd, unused.data() + held, wanted, offset_ + held);
    if (count < 0) return ErrnoError("read", path_);
    if (count == 0) return absl::OkStatus();  // It shrank, as the next poll will see.
    unused.resize(held + count);
    size_t used = 0;
    if (from_mid_line) {
      used = std::min(unused.find_first_of("\r\n"), unused.size());
      from_mid_line = used == unused.size();
    }
    used += parser.Parse(absl::string_view(unused).substr(used));
    unused.erase(0, used);
    offset_ += static_cast<int64_t>(used);
  }
  if (writer != Writer::kRunning && !unused.empty() &&
      parser.Finish(unused, writer == Writer::kSucceeded)) {
    offset_ += static_cast<int64_t>(unused.size());
  }
  return absl::OkStatus();
}

size_t FileTail::Fingerprint(int fd) const {
  std::array<char, 2 * kFingerprintBytes> bytes = {};
  const int64_t count = std::min(offset_, kFingerprintBytes);
  if (pread(fd, bytes.data(), count, 0) != count ||
      pread(fd, bytes.data() + count, count, offset_ - count) != count) {
    return 0;
  }
  return std::hash<std::string_view>()(std::string_view(bytes.data(), 2 * count));
}

}  // namespace seedbed::metrics
