// The files in .seedbed/ that only this folder's classes touch. Their names are part of the format.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {

inline std::string PrivatePath(absl::string_view run_dir, absl::string_view name) {
  return JoinPath(run_dir, kPrivateFolder, name);
}

// Holds the run's id.
inline std::string MarkerPath(absl::string_view run_dir) { return PrivatePath(run_dir, "id"); }
inline std::string SpecPath(absl::string_view run_dir) { return PrivatePath(run_dir, "spec.pb"); }
// Locked while the run is being submitted, and while its embedded server or a keeper of that lives.
// Holds a ClaimNote.
inline std::string LockPath(absl::string_view run_dir) { return PrivatePath(run_dir, "lock"); }
// How --on-finish failed, if it did.
inline std::string OnFinishFailurePath(absl::string_view run_dir) {
  return PrivatePath(run_dir, "on_finish.failed");
}

// Holds each IncomingDir.
inline constexpr char kIncomingFolder[] = "incoming";

inline std::string AttemptsDir(absl::string_view run_dir) {
  return PrivatePath(run_dir, "attempts");
}

// Holds the latest generation that was submitted, where that is above 0.
inline std::string GenerationPath(absl::string_view run_dir) {
  return JoinPath(AttemptsDir(run_dir), "generation");
}

// Each attempt's files end in one of these. An exit record is a serialized AttemptReport.
inline constexpr char kLeaseSuffix[] = ".lease";
inline constexpr char kRevocationSuffix[] = ".revoked";
inline constexpr char kExitRecordSuffix[] = ".exit";

inline std::string AttemptPath(absl::string_view run_dir, const pb::AttemptKey& key,
                               const char* suffix) {
  return JoinPath(AttemptsDir(run_dir), KeyName(key) + suffix);
}

}  // namespace seedbed
