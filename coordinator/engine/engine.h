#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/core/scheduler.h"
#include "coordinator/engine/pool_view.h"
#include "coordinator/store/store.h"

namespace seedbed {

// The sending side of one worker's stream. Neither call may block.
class WorkerStream {
 public:
  virtual ~WorkerStream() = default;
  virtual void Send(std::vector<pb::CoordinatorMessage> messages) = 0;
  // Hangs up. The worker dials again.
  virtual void Close() = 0;
};

// The one thread that owns the scheduler. It applies the events that have gathered, commits their
// changes, and only then acts and shows them on the pool view. Any thread may call it.
//
// If a commit fails it does as a crash would: it hangs up on the workers, whose tasks run on, and
// starts again from what is stored.
class Engine {
 public:
  // Called on the engine's thread with what each batch committed, and first with the whole state.
  // Must not block.
  using Observer = std::function<void(const core::Effects&)>;
  // Called on any thread. Must not block.
  using Reply = std::function<void(const absl::Status&)>;

  // `store` is null for an embedded coordinator.
  Engine(const core::SchedulerOptions& options, std::unique_ptr<Store> store, PoolView& pool);
  ~Engine() { Stop(); }

  absl::Status Start(std::vector<Observer> observers);
  // No observer is called after this, and every event is refused.
  void Stop();

  // The event is dropped if the database fails; the observers are then told the whole state again.
  void Post(core::Event event, std::shared_ptr<WorkerStream> from = nullptr);
  // Calls `reply` once the event is refused, or its changes are durable and on the pool view.
  //
  // A worker's events come `from` its stream: WorkerJoined makes that the worker's present one,
  // and the events of an earlier one are ignored.
  void Ask(core::Event event, std::shared_ptr<WorkerStream> from, Reply reply);
  // Asks, and waits for the reply.
  absl::Status Call(core::Event event, std::shared_ptr<WorkerStream> from = nullptr);

 private:
  struct Request {
    core::Event event;
    std::shared_ptr<WorkerStream> from;
    Reply reply;
    absl::Status status;
  };

  void Loop();
  absl::Status Reload();
  absl::Status Step(std::vector<Request>& batch);
  void Send(std::vector<core::Message> messages);
  absl::Status Apply(Request& request);
  int64_t Now();

  const core::SchedulerOptions options_;
  PoolView& pool_;

  // Only the engine's thread uses these.
  const std::unique_ptr<Store> store_;
  std::vector<Observer> observers_;
  std::optional<core::Scheduler> scheduler_;
  std::map<std::string, std::shared_ptr<WorkerStream>> streams_;
  int64_t clock_offset_ms_ = INT64_MIN;
  absl::Status failure_;
  int64_t retry_at_ms_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Request> inbox_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace seedbed
