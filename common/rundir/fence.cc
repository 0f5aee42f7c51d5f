#include "common/rundir/fence.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/rundir/private_layout.h"
#include "common/rundir/run_files.h"

namespace seedbed {

Fence::Fence(const std::string& run_dir, const pb::AttemptKey& key, FileSystem& fs)
    : run_dir_(run_dir),
      key_(key),
      fs_(&fs),
      anchor_(run_dir, key.run_id(), key.generation(), fs) {}

absl::Status Fence::Check() const {
  RETURN_IF_ERROR(anchor_.CheckPath());
  return CheckNotRevoked();
}

absl::Status Fence::Renew() {
  RETURN_IF_ERROR(anchor_.CheckPath());
  absl::Status renewed = fs_->Overwrite(Path(kLeaseSuffix), absl::StrCat(++renewals_, "\n"));
  RETURN_IF_ERROR(CheckNotRevoked());
  return renewed;
}

absl::StatusOr<Fence::Reading> Fence::Probe(bool revoke, const TaskFiles& files) const {
  RETURN_IF_ERROR(anchor_.CheckPath());
  Reading reading = {.revoked = revoke && fs_->Overwrite(Path(kRevocationSuffix), "").ok()};
  // There is none before the first renewal.
  const absl::StatusOr<std::string> lease = fs_->Read(Path(kLeaseSuffix), 4096);
  if (!absl::IsNotFound(lease.status())) RETURN_IF_ERROR(lease.status());
  reading.life = lease.value_or("") + StampsOf(files);
  // After the lease, so that no end falls between the two.
  reading.exit_record = RunFiles(run_dir_, *fs_).ReadExitRecord(key_);
  // What was found missing is missing only if the directory is still in sight.
  RETURN_IF_ERROR(anchor_.CheckPath());
  return reading;
}

absl::Status Fence::CheckNotRevoked() const {
  const absl::Status found = fs_->Stat(Path(kRevocationSuffix)).status();
  if (found.ok()) return absl::AbortedError("the coordinator had given it up");
  // It is missing only if the directory is still in sight.
  return absl::IsNotFound(found) ? anchor_.CheckPath() : found;
}

// A trainer may outlive its keeper, or go on while that is frozen.
std::string Fence::StampsOf(const TaskFiles& files) const {
  constexpr size_t kMostFiles = 64;
  // NFS may remember a log as missing, from before the trainer started.
  fs_->Open(DirName(files.stdout_path)).IgnoreError();
  std::vector<std::string> paths = {files.stdout_path, files.stderr_path, files.dir};
  for (const auto& entry :
       fs_->List(files.dir, kMostFiles).value_or(std::vector<FileSystem::Entry>())) {
    paths.push_back(JoinPath(files.dir, entry.name));
  }
  uint64_t sum = 0;
  for (const std::string& path : paths) {
    const absl::StatusOr<std::unique_ptr<ReadableFile>> file = fs_->OpenOutput(path);
    if (file.ok())
      sum += static_cast<uint64_t>((*file)->stamp().modified_ns) + (*file)->stamp().bytes;
  }
  return absl::StrCat(sum);
}

std::string Fence::Path(const char* suffix) const { return AttemptPath(run_dir_, key_, suffix); }

}  // namespace seedbed
