#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/core/events.h"

namespace seedbed {

// The scheduler's committed state, for everyone else to read. Thread-safe. Its lock is held only
// to copy pointers, so readers and the scheduler never wait on each other's work.
class PoolView {
 public:
  void Apply(const core::Changes& changes);

  // Rises with every change.
  uint64_t version() const;

  // The id for an id, a unique prefix of one, or `last`.
  absl::StatusOr<std::string> Resolve(const std::string& name) const;

  // The answers of the Runs service.
  pb::PoolStatus Status() const;
  absl::StatusOr<pb::ListRunsResponse> ListRuns(const pb::ListRunsRequest& request) const;
  absl::StatusOr<pb::GetRunResponse> GetRun(const pb::GetRunRequest& request) const;

  std::vector<pb::Worker> Workers() const;
  // Runs that are not yet finalized, oldest first. These views hold no task rows.
  std::vector<RunView> LiveRuns() const;
  // With all its task rows.
  std::optional<RunView> View(const std::string& id) const;
  std::optional<RunView> ViewWithoutTasks(const std::string& id) const;
  // With the rows of that task alone; absent if the run has no such task.
  std::optional<RunView> ViewOfTask(const std::string& id, int task) const;
  // The submitter's, until the run is finalized. For programs run on its behalf; never to be shown.
  Environment EnvironmentOf(const std::string& id) const;

  // How far one follower of one run has got.
  struct Cursor {
    std::string id;
    uint64_t submission = 0;
    uint64_t version = 0;
    size_t logged = 0;
    int tasks = 0;
    bool stopped = false;
    std::string record_trouble;
  };
  struct News {
    RunView view;
    // The tasks that `view` can render, which are those that are new or changed.
    std::vector<int> ids;
  };
  // Waits for a change, and moves the cursor past it. A final state is withheld until the run is
  // finalized: until then only trouble with its record is news, and shows it as still running.
  // kDeadlineExceeded if nothing happened; kUnavailable after Close.
  absl::StatusOr<News> AwaitNews(Cursor* cursor, int64_t timeout_ms) const;
  // Lets changes gather, but returns as soon as that run is finalized.
  void Pause(const Cursor& cursor, int64_t ms) const;
  void Close();

 private:
  struct Entry {
    RunView view;
    Environment environment;
    // Orders runs by submission.
    uint64_t submission = 0;
    uint64_t version = 0;
    // The id of each task that has changed, in order.
    std::vector<int> log;
  };

  void Drop(const std::string& id);
  // As many of `live_` as a status has room for, newest first.
  std::map<uint64_t, const Entry*, std::greater<>> LiveRunsToShow() const;
  std::vector<std::shared_ptr<const pb::Worker>> SharedWorkers() const;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  mutable std::condition_variable finalized_;
  std::map<std::string, Entry> runs_;
  std::map<uint64_t, const Entry*> by_submission_;
  std::map<uint64_t, const Entry*> live_;
  std::map<std::string, std::shared_ptr<const pb::Worker>> workers_;
  uint64_t clock_ = 0;
  bool closed_ = false;
};

}  // namespace seedbed
