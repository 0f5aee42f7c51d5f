#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/os/fd.h"

namespace seedbed {

// What a run's submitter writes in the lock file, and its embedded server renews there. It says
// what the lock cannot: some file systems keep a lock to one machine, and a copy has none.
struct ClaimNote {
  // How often a server renews it. Keepers renew their leases at most five seconds apart.
  static constexpr int64_t kRenewalMs = 2000;
  // A run that shows no sign of life for this long has no server or keeper that can write.
  static constexpr int64_t kSilenceMs = 12'000;

  // For a run that is being submitted from this machine.
  static ClaimNote Make(const std::string& run_dir, int generation, bool serving);
  // Absent for the empty file of an earlier release.
  static std::optional<ClaimNote> Parse(absl::string_view text);

  std::string Text() const;
  // Writes it, with the present time, through the lock's descriptor. So it follows a directory that
  // is moved, and never enters one that has taken its place.
  absl::Status Renew(const Fd& claim);
  // Whether it was written on this machine, before or since a reboot.
  bool IsFromThisMachine() const;

  std::string host;
  std::string boot_id;
  int64_t renewed_at_ms = 0;
  // Of the private folder. A rename keeps it, and a copy does not.
  uint64_t inode = 0;
  int generation = 0;
  // An embedded server has the run, and has not finalized it.
  bool serving = false;
};

}  // namespace seedbed
