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

// results.cc: what `seedbed report --format json` prints.
absl::StatusOr<Json> WholeReport(const RunSnapshot& run, const Target& target);

// The routes that a page keeps asking, and what they remember of the runs last asked about. Each
// reads for about a second, and says how far it has got. Thread-safe.
class Results {
 public:
  // Curves so far, of the seeds that have started.
  absl::StatusOr<Json> Series(const RunSnapshot& run, const Target& target);
  // The report, once all seeds have been read.
  absl::StatusOr<Json> Scores(const RunSnapshot& run, const Target& target);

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
