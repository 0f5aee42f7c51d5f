// How `seedbed dashboard --link` finds the `seedbed dashboard` that this user has running.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"

namespace seedbed {

struct DashboardNote {
  std::string url;
  std::string token;
};

// Leaves it in SEEDBED_HOME, for its owner alone. It counts while the descriptor is open. Fails if
// another dashboard on this host has left one.
absl::StatusOr<Fd> LeaveDashboardNote(const DashboardNote& note);
std::optional<DashboardNote> FindDashboardNote();

}  // namespace seedbed
