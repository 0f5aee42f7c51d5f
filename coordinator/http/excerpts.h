// The routes that give part of a file. Its path always comes from the run record.
#pragma once

#include "absl/status/statusor.h"
#include "common/base/json.h"
#include "coordinator/http/message.h"
#include "coordinator/http/source.h"

namespace seedbed::http {

// Each takes `offset`, negative to count from the end, and `limit`.
absl::StatusOr<Json> LogExcerpt(const pb::Task& task, const Target& target);
absl::StatusOr<Json> ConfigExcerpt(const RunSnapshot& run, const Target& target);
absl::StatusOr<Json> PlanExcerpt(const RunSnapshot& run, const Target& target);

}  // namespace seedbed::http
