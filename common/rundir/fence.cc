#include "common/rundir/fence.h"

#include "absl/strings/str_cat.h"
#include "common/rundir/private_layout.h"

namespace seedbed {

Fence::Fence(const std::string& run_dir, const pb::AttemptKey& key, FileSystem& fs)
    : fs_(&fs),
      lease_path_(AttemptPath(run_dir, key, kLeaseSuffix)),
      revocation_path_(AttemptPath(run_dir, key, kRevocationSuffix)) {}

absl::Status Fence::Renew() { return fs_->Overwrite(lease_path_, absl::StrCat(++renewals_, "\n")); }

bool Fence::IsRevoked() const {
  // The folder is opened so that NFS looks afresh.
  return fs_->Open(DirName(revocation_path_)).ok() && fs_->Stat(revocation_path_).ok();
}

absl::StatusOr<std::string> Fence::ReadLease() const {
  absl::StatusOr<std::string> lease = fs_->Read(lease_path_, 4096);
  return absl::IsNotFound(lease.status()) ? std::string() : lease;
}

absl::Status Fence::Revoke() const {
  const absl::Status made = fs_->Overwrite(revocation_path_, "");
  // Where the directory has been deleted there is nothing left to protect.
  return absl::IsNotFound(made) ? absl::OkStatus() : made;
}

}  // namespace seedbed
