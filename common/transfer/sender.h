#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/transfer/pieces.h"

namespace seedbed {

// Packs files into parcels for a Receiver: many small ones to a parcel, and a large one into many.
// It holds one parcel at a time. Any call may hang. Not thread-safe.
class Sender {
 public:
  // Sends a parcel, and may take its content. An error ends the call that it came in.
  using Ship = std::function<absl::Status(pb::Parcel&)>;

  explicit Sender(Ship ship) : ship_(std::move(ship)) {}

  // For the next commit. `source` is the file that `entry` describes, if it does one, and only
  // what `staged` lacks of it is sent. kOutOfRange if it is no longer as described.
  absl::Status Stage(const pb::Entry& entry, const std::string& source, const StagedSizes& staged);

  // Sends `file` from `offset` up to `entry.bytes`, though it may have grown since. `checksum` is
  // of what lies before `offset`, and that of the whole is returned.
  absl::StatusOr<uint32_t> SendFrom(const Fd& file, const pb::Entry& entry, pb::Piece::Way way,
                                    int64_t offset, uint32_t checksum);

  // Ships what is left.
  absl::Status Flush();

  // The size of the files so far, with what did not have to be sent.
  int64_t done_bytes() const { return done_bytes_; }

 private:
  absl::Status Add(pb::Piece piece);

  const Ship ship_;
  pb::Parcel parcel_;
  int64_t parcel_bytes_ = 0;
  int64_t done_bytes_ = 0;
};

}  // namespace seedbed
