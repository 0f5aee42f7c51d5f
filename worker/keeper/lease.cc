#include "worker/keeper/lease.h"

#include <fcntl.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"

namespace seedbed {

Lease::Lease(std::string path, std::string revocation_path, int64_t interval_ms)
    : path_(std::move(path)),
      revocation_path_(std::move(revocation_path)),
      interval_ms_(interval_ms),
      due_at_ms_(SteadyMs() + interval_ms) {}

void Lease::Renew() {
  // In place, which still works when the disk has filled up. Closing sends it to an NFS server.
  if (const absl::StatusOr<Fd> file = OpenFile(path_, O_WRONLY | O_CREAT); file.ok()) {
    WriteAll(file->get(), absl::StrCat(++renewals_, "\n"), path_).IgnoreError();
  }
  due_at_ms_ = SteadyMs() + interval_ms_;
}

bool Lease::IsRevoked() const {
  if (interval_ms_ == 0) return false;
  // Opening the folder makes an NFS client forget that the file was missing.
  return OpenFile(DirName(revocation_path_), O_RDONLY).ok() && Exists(revocation_path_);
}

}  // namespace seedbed
