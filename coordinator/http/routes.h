// The routes of /api/v1. openapi.yaml describes them.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/json.h"
#include "coordinator/http/message.h"
#include "coordinator/http/source.h"

namespace seedbed::http {

// records.cc: what a source knows. None of these reads a run's files.
absl::StatusOr<Json> ListRuns(const Source& source, const Target& target);
absl::StatusOr<Json> ListWorkers(const Source& source, const Target& target);
// The run record, with one page of its tasks.
absl::StatusOr<Json> RunRecord(const RunSnapshot& run, const Target& target);
// `id` is a `Task.id`, as text.
absl::StatusOr<pb::Task> FindTask(const RunSnapshot& run, const std::string& id);

// excerpts.cc: part of a file, whose path always comes from the run record. Each takes `offset`,
// negative to count from the end, and `limit`.
absl::StatusOr<Json> LogExcerpt(const pb::Task& task, const Target& target);
absl::StatusOr<Json> ConfigExcerpt(const RunSnapshot& run, const Target& target);
absl::StatusOr<Json> PlanExcerpt(const RunSnapshot& run, const Target& target);

// The routes that read seeds' metrics, and what they remember of the runs last asked about.
// Thread-safe, but each route must be called for one run by one thread at a time.
class Results {
 public:
  // Curves so far, of every seed that has started.
  absl::StatusOr<Json> Series(const RunSnapshot& run, const Target& target);
  // What `seedbed report --format json` prints.
  absl::StatusOr<Json> Report(const RunSnapshot& run, const Target& target);

 private:
  struct Memory;
  std::shared_ptr<Memory> Recall(const pb::Run& header);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Memory>> runs_;
};

// The pool's status, rendered once for all who ask. While it keeps changing, rendering gets a
// twentieth of the thread, and an answer is up to a quarter of a second old. Not thread-safe.
class StatusFeed {
 public:
  explicit StatusFeed(const Source& source) : source_(source) {}

  const Response& Latest();
  // Server-sent events: `status` at once and on each change, or `trouble` with an error.
  Response Events();

 private:
  const Source& source_;
  std::optional<uint64_t> version_;
  std::chrono::steady_clock::time_point keep_until_;
  Response latest_;
};

}  // namespace seedbed::http
