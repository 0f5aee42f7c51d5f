#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "cli/flags/flags.h"
#include "coordinator/http/source.h"

namespace seedbed {

// The runs that `args` name, or with none, those that `seedbed status` lists: embedded or on a
// cluster, live or ended. A thread keeps their list fresh.
absl::StatusOr<std::unique_ptr<http::Source>> WatchRuns(const Args& args);

}  // namespace seedbed
