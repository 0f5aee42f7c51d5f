#include "common/transfer/pieces.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/code/digest.h"

namespace seedbed {

std::string StagedName(const pb::Entry& file) {
  return DigestOf(absl::StrCat(file.bytes(), " ", file.modified_ns(), " ", file.path()));
}

uint32_t ExtendChecksum(uint32_t checksum, absl::string_view data) {
  if (data.empty()) return checksum;  // zlib starts over at a null pointer.
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(data.data()), data.size());
}

absl::StatusOr<uint32_t> ChecksumOfStart(const Fd& file, int64_t bytes, const std::string& name) {
  constexpr int64_t kBlockBytes = 256 << 10;
  uint32_t checksum = 0;
  std::string block;
  for (int64_t offset = 0; offset < bytes; offset += kBlockBytes) {
    block.resize(std::min(kBlockBytes, bytes - offset));
    RETURN_IF_ERROR(ReadPiece(file, offset, name, &block));
    checksum = ExtendChecksum(checksum, block);
  }
  return checksum;
}

absl::Status ReadPiece(const Fd& file, int64_t offset, const std::string& name, std::string* data) {
  for (int64_t done = 0; done < std::ssize(*data);) {
    const ssize_t count =
        pread(file.get(), data->data() + done, data->size() - done, offset + done);
    if (count == 0) return ChangedOnItsWay(name);
    if (count < 0 && errno != EINTR) return ErrnoError("read", name);
    done += std::max<ssize_t>(count, 0);
  }
  return absl::OkStatus();
}

absl::Status ChangedOnItsWay(const std::string& name) {
  return absl::OutOfRangeError(Printable(name) + " changed while it was being sent");
}

}  // namespace seedbed
