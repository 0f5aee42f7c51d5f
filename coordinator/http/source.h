// Where the routes get runs and workers from: a coordinator's pool view, or run directories.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed {
class PoolView;
}

namespace seedbed::http {

// One run at one moment. Tasks are rendered on demand, as there may be a million.
struct RunSnapshot {
  pb::Run header;
  int task_count = 0;
  // By position in the run record.
  std::function<pb::Task(int position)> task_at;
};

// Thread-safe. Only Open may block.
class Source {
 public:
  virtual ~Source() = default;

  // Changes whenever Status does.
  virtual uint64_t Version() const = 0;
  virtual absl::StatusOr<pb::PoolStatus> Status() const = 0;
  virtual absl::StatusOr<pb::ListRunsResponse> ListRuns(
      const pb::ListRunsRequest& request) const = 0;
  // The id for an id, a unique prefix of one, or `last`.
  virtual absl::StatusOr<std::string> Resolve(const std::string& name) const = 0;

  virtual absl::StatusOr<RunSnapshot> Open(const std::string& id) const = 0;
};

// `pool` must outlive it.
std::unique_ptr<Source> PoolViewSource(const PoolView& pool);

}  // namespace seedbed::http
