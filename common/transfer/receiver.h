#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/transfer/pieces.h"
#include "common/transfer/territory.h"

namespace seedbed {

// Writes what a Sender sends, and trusts none of it: nothing outside its territory is touched, and
// no link is followed. A file waits in the staging folder until it is whole, and a later Receiver
// goes on from what is there. Any call may hang. After an error, make a new one. Not thread-safe.
class Receiver {
 public:
  // Makes `staging_dir`, which must be on the territory's file system, and nobody else's.
  static absl::StatusOr<Receiver> Open(Territory territory, std::string staging_dir);

  StagedSizes Staged() const;

  // kInvalidArgument for what may not be sent; kResourceExhausted if the disk has no room for it;
  // kOutOfRange if it does not fit what came before.
  absl::Status Take(const pb::Parcel& parcel);

  // Gives all that was staged through this receiver its place, and drops the rest.
  absl::Status Commit();
  void Discard();
  // Each makes files survive a power cut: those that the next commit will place, or all that have
  // been written. The latter also waits for whatever else is being written to that disk.
  absl::Status SyncStaged() const;
  absl::Status SyncAll() const;

 private:
  // A file in the staging folder, of which more is to come.
  struct Unfinished {
    std::string name;
    Fd file;
    int64_t bytes = 0;
    uint32_t checksum = 0;
  };

  Receiver() = default;

  absl::Status TakePiece(const pb::Piece& piece);
  absl::Status Append(const pb::Piece& piece);
  absl::Status Stage(const pb::Piece& piece, Unfinished* unfinished);
  absl::Status Write(const pb::Piece& piece, const Fd& file) const;
  absl::Status CheckRoom(const pb::Piece& piece) const;
  absl::Status Place(const pb::Entry& entry);
  // The folder that holds `path`, made if need be. Valid until the next call.
  absl::StatusOr<int> ParentOf(const std::string& path);

  Territory territory_;
  std::string staging_dir_;
  Fd root_;
  Fd staging_;
  std::string parent_path_;
  Fd parent_;
  // A file that goes at once may overtake a staged one.
  Unfinished staged_;
  Unfinished overtaking_;
  std::vector<pb::Entry> uncommitted_;
};

}  // namespace seedbed
