#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed {

// How far back an overview goes.
enum class History : uint8_t { kRecent, kAll };

// The cluster's runs and workers, if there is one, and this user's embedded runs; newest first.
// A machine that several embedded runs use is one worker.
// Directories and hosts that do not answer cost one short wait in all, and their runs get a doubt.
absl::StatusOr<pb::PoolStatus> GetOverview(const ClientOptions& options,
                                           History history = History::kRecent);

}  // namespace seedbed
