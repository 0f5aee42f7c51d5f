#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/os/file_system.h"
#include "common/rundir/run_view.h"

namespace seedbed {

// What a run's submitter and its coordinator write in its directory. Any call may hang. Each file
// is replaced in one step.
class RunWriter {
 public:
  explicit RunWriter(std::string dir, FileSystem& fs = FileSystem::Real())
      : dir_(std::move(dir)), fs_(fs) {}

  // Makes the private folders, and says whose directory this is.
  absl::Status Mark(absl::string_view run_id) const;
  // See RunFiles::IsClaimed. kAlreadyExists if it is.
  absl::StatusOr<Fd> Claim() const;
  // Records that a standing coordinator has the run.
  void ForgetEmbeddedServer() const;
  // For a run that has ended: removes the parts of files that never came home whole.
  void DropIncoming() const;

  absl::Status SaveSpec(const pb::RunSpec& spec) const;
  absl::Status SavePlan(const pb::RunSpec& spec, const Roster& roster) const;
  absl::Status SaveRecord(const RunView& view) const;
  // `failure` is for RunFiles::ReadOnFinishFailure.
  absl::Status SaveOnFinish(std::string output, const std::string& failure) const;

 private:
  const std::string dir_;
  FileSystem& fs_;
};

}  // namespace seedbed
