#include "common/rundir/anchor.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/private_layout.h"
#include "common/rundir/run_files.h"

namespace seedbed {

absl::Status RunAnchor::CheckPath() const { return CheckAt(path_); }

void RunAnchor::Hold() {
  if (held_ == nullptr) held_ = fs_->Open(path_).value_or(nullptr);
}

absl::StatusOr<std::string> RunAnchor::Find() {
  absl::Status at_path = CheckPath();
  if (at_path.ok()) {
    Hold();
    return path_;
  }
  std::string alias = held_ == nullptr ? "" : held_->alias();
  if (alias.empty()) return at_path;
  const absl::Status at_alias = CheckAt(alias);
  if (at_alias.ok()) return alias;
  if (absl::IsNotFound(at_alias)) return absl::AbortedError(path_ + " has been deleted");
  return absl::IsAborted(at_alias) ? at_alias : absl::UnknownError(at_path.message());
}

absl::Status RunAnchor::CheckAt(const std::string& dir) const {
  ASSIGN_OR_RETURN(const std::string id, RunFiles(dir, *fs_).ReadId());
  if (id != run_id_) {
    return absl::AbortedError(absl::StrCat(path_, " now belongs to run ", Printable(id)));
  }
  // Opening the folder makes NFS look afresh for the files that it found missing there.
  RETURN_IF_ERROR(fs_->Open(AttemptsDir(dir)).status());
  const absl::StatusOr<std::string> text = fs_->Read(GenerationPath(dir), 64);
  if (!text.ok()) return absl::IsNotFound(text.status()) ? absl::OkStatus() : text.status();
  if (int latest = 0; absl::SimpleAtoi(*text, &latest) && latest > generation_) {
    return absl::AbortedError(absl::StrCat("the run in ", path_, " has been resumed since"));
  }
  return absl::OkStatus();
}

}  // namespace seedbed
