// A workspace has a mirror of each run: a run directory with only the snapshot, and the files of
// the seeds that are there now. A keeper cannot tell it from the real one.
#pragma once

#include <string>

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

  void Remove() const;

 private:
  std::string BaselinePath() const;
  absl::Status RemoveFiles() const;

  const pb::Launch& launch_;
  const Territory files_;
};

}  // namespace seedbed
