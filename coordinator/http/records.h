// The routes that list what a source knows. None reads a run's files.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/json.h"
#include "coordinator/http/message.h"
#include "coordinator/http/source.h"

namespace seedbed::http {

absl::StatusOr<Json> ListRuns(const Source& source, const Target& target);
absl::StatusOr<Json> ListWorkers(const Source& source, const Target& target);

// The run record, with one page of its tasks.
absl::StatusOr<Json> RunRecord(const RunSnapshot& run, const Target& target);

// `id` is a `Task.id`, as text.
absl::StatusOr<pb::Task> FindTask(const RunSnapshot& run, const std::string& id);

}  // namespace seedbed::http
