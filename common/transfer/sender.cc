#include "common/transfer/sender.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/os/files.h"
#include "common/transfer/territory.h"

namespace seedbed {
namespace {

// Small enough that a line of a log does not wait long behind one.
constexpr int64_t kParcelBytes = 256 << 10;

absl::Status CheckUnchanged(const Fd& file, const pb::Entry& entry) {
  struct stat info;
  if (fstat(file.get(), &info) != 0) return ErrnoError("read", entry.path());
  return IsSameEntry(entry, EntryOf("", info)) ? absl::OkStatus() : ChangedOnItsWay(entry.path());
}

}  // namespace

absl::Status Sender::Stage(const pb::Entry& entry, const std::string& source,
                           const StagedSizes& staged) {
  if (entry.kind() != pb::Entry::KIND_FILE) {
    pb::Piece piece;
    *piece.mutable_entry() = entry;
    return Add(std::move(piece));
  }
  const absl::StatusOr<Fd> file = OpenFile(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return ChangedOnItsWay(entry.path());
  RETURN_IF_ERROR(file.status());
  RETURN_IF_ERROR(CheckUnchanged(*file, entry));
  const auto held = staged.empty() ? staged.end() : staged.find(StagedName(entry));
  const int64_t offset =
      held == staged.end() ? 0 : std::clamp<int64_t>(held->second, 0, entry.bytes());
  ASSIGN_OR_RETURN(const uint32_t checksum, ChecksumOfStart(*file, offset, entry.path()));
  RETURN_IF_ERROR(SendFrom(*file, entry, pb::Piece::WAY_STAGED, offset, checksum).status());
  return CheckUnchanged(*file, entry);
}

absl::StatusOr<uint32_t> Sender::SendFrom(const Fd& file, const pb::Entry& entry,
                                          pb::Piece::Way way, int64_t offset, uint32_t checksum) {
  done_bytes_ += offset;
  do {
    pb::Piece piece;
    *piece.mutable_entry() = entry;
    piece.set_way(way);
    piece.set_offset(offset);
    const int64_t bytes = std::min(kParcelBytes, entry.bytes() - offset);
    piece.mutable_data()->resize(bytes);
    RETURN_IF_ERROR(ReadPiece(file, offset, entry.path(), piece.mutable_data()));
    checksum = ExtendChecksum(checksum, piece.data());
    offset += bytes;
    done_bytes_ += bytes;
    if (offset == entry.bytes()) piece.mutable_entry()->set_checksum(checksum);
    RETURN_IF_ERROR(Add(std::move(piece)));
  } while (offset < entry.bytes());
  return checksum;
}

absl::Status Sender::Add(pb::Piece piece) {
  parcel_bytes_ += static_cast<int64_t>(piece.ByteSizeLong());
  *parcel_.add_pieces() = std::move(piece);
  return parcel_bytes_ >= kParcelBytes ? Flush() : absl::OkStatus();
}

absl::Status Sender::Flush() {
  if (parcel_.pieces().empty()) return absl::OkStatus();
  parcel_bytes_ = 0;
  pb::Parcel full = std::exchange(parcel_, {});
  return ship_(full);
}

}  // namespace seedbed
