// A workspace has a mirror of each run: a run directory with only the snapshot, and the files of
// the seeds that are there now. A keeper cannot tell it from the real one.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/transfer/territory.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Makes the launch's paths, and those in its command, lead into its run's mirror under `runs_dir`.
void PointAtMirror(const std::string& runs_dir, pb::Launch* launch);
// Makes the paths in a report of such a launch lead home again.
void PointAtHome(const pb::Launch& launch, pb::AttemptReport* report);

// One attempt's part of a mirror. Any call may hang.
class Mirror {
 public:
  // `launch` has been pointed at the mirror, and must outlive this.
  explicit Mirror(const pb::Launch& launch);

  const pb::Launch& launch() const { return launch_; }
  const Territory& files() const { return files_; }

  // Makes the mirror if need be, and empties the part of what an earlier attempt left.
  absl::Status Reset() const;

  // The baseline is what the part's files were when they had been fetched. It has none until then.
  absl::Status SaveBaseline() const;
  absl::StatusOr<Inventory> LoadBaseline() const;
  // kAborted if the mirror has been deleted since, so that what it lacks is no word of the
  // trainer's.
  absl::Status CheckIntact() const;

  // The paths that have been sent home, for this worker's successor.
  void NoteSent(const std::string& path) const;
  std::set<std::string> LoadSent() const;

  // From the task's folder.
  std::optional<std::string> NewestCheckpoint() const;

  // Copies those that are files to where the trainer cannot change them, and returns that root.
  // Absent if the disk has no room to spare, or one has gone.
  std::optional<std::string> CopyAside(const std::vector<pb::Entry>& entries) const;
  void RemoveCopies() const;

  // Moves the task's folder into `dir`, out of Remove's reach, and returns its new path.
  absl::StatusOr<std::string> Rescue(const std::string& dir) const;
  void Remove() const;

 private:
  std::string PrivatePath(const char* suffix) const;
  absl::Status RemoveFiles() const;

  const pb::Launch& launch_;
  const Territory files_;
};

}  // namespace seedbed
