#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "coordinator/http/source.h"

namespace seedbed {

// The runs that `names` mean, or with none, those that `seedbed status` lists: embedded or on a
// cluster, live or ended. A thread keeps their list fresh.
absl::StatusOr<std::unique_ptr<http::Source>> WatchRuns(const ClientOptions& options,
                                                        const std::vector<std::string>& names);

}  // namespace seedbed
