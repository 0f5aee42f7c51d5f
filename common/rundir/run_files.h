#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/file_system.h"
#include "common/run/lifetime.h"
#include "common/rundir/claim_note.h"
#include "common/rundir/layout.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

// Reads a run directory, and writes nothing. Any call may hang. The record of a run that has not
// ended may lag behind. If the directory has been moved, the record's paths follow it.
class RunFiles {
 public:
  explicit RunFiles(std::string dir, FileSystem& fs = FileSystem::Real())
      : dir_(std::move(dir)), fs_(&fs) {}

  const std::string& dir() const { return dir_; }
  FileSystem& fs() const { return *fs_; }

  // kNotFound for what is no run directory.
  absl::StatusOr<std::string> ReadId() const;
  // Whether this host sees that run's directory and may write in it. Since NFS shows new files
  // late, it is waited for, up to `patience_ms`.
  absl::Status AwaitVisible(absl::string_view run_id, int64_t patience_ms) const;
  bool WasSubmitted() const;
  // That of the coordinator that last ran it.
  Lifetime lifetime() const;
  // Whether it is being submitted, or its embedded server or a keeper of that lives.
  bool IsClaimed() const;
  std::optional<ClaimNote> ReadClaimNote() const;
  // The note of an embedded server on another machine, if it may be alive though unclaimed here.
  std::optional<ClaimNote> FindUnseenServer() const;
  // Whether its embedded server and all keepers are known to be gone.
  bool IsAbandoned() const;
  // Changes within ClaimNote::kSilenceMs while its embedded server or a keeper of that lives.
  std::string ReadSignsOfLife() const;

  // Whether this is known not to be the very folder that was last submitted. A copy is not, nor is
  // what was moved to another file system.
  bool WasRecreated() const;
  // Whether `other` is another directory of the run `id`, and has the better right to that id.
  bool IsCopyOf(const std::string& other, const std::string& id) const;

  absl::StatusOr<pb::RunSpec> LoadSpec() const;
  // A run.json or an exit record that another run has left here counts for nothing.
  absl::StatusOr<SavedRun> Load() const;
  // As Load, and salvaged if it is abandoned, or with a doubt if it may be.
  absl::StatusOr<SavedRun> LoadCurrent() const;
  // Gives the record of a run that has ended without ever holding a long one whole. Returns false,
  // having given nothing, unless run.json is final and longer than a page.
  absl::StatusOr<bool> ReadLongRecord(const pb::RunSpec& spec, OnPage on_page) const;
  // Ends the record of a run that nobody is running any more, from its exit records.
  void Salvage(SavedRun* run) const;
  // The record of LoadCurrent, even where only run.json and the seeds' files were copied.
  // kNotFound if there is no run.json, or it is another program's.
  absl::StatusOr<pb::Run> LoadRecord() const;
  // The record without its tasks, from the start of run.json alone.
  absl::StatusOr<pb::Run> LoadHeader() const;
  bool SaysEnded() const { return HasEnded(LoadHeader().value_or(pb::Run()).state()); }

  std::optional<pb::AttemptReport> ReadExitRecord(const pb::AttemptKey& key) const;
  std::vector<pb::AttemptReport> ReadExitRecords() const;
  // "--on-finish exited with status 3"; empty unless it failed.
  std::string ReadOnFinishFailure() const;

 private:
  absl::StatusOr<pb::Run> ParseRecord() const;
  // The record without its tasks, which go to `on_task` until that returns false.
  absl::StatusOr<pb::Run> ScanRecord(absl::FunctionRef<bool(pb::Task)> on_task) const;
  absl::Status DamagedRecord(absl::string_view how) const;
  std::optional<pb::AttemptReport> ParseExitRecord(const std::string& path) const;

  std::string dir_;
  FileSystem* fs_;
};

// The N of each train_N in a variant's folder, in rising order.
absl::StatusOr<std::vector<int>> ListSeeds(const std::string& variant_dir,
                                           FileSystem& fs = FileSystem::Real());

}  // namespace seedbed
