#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "common/os/fd.h"
#include "common/run/lifetime.h"

namespace seedbed {

// One run, live or ended, so that commands never ask whether it is embedded or on a cluster.
// Thread-safe.
class RunHandle {
 public:
  // `client` is null for a run that nobody serves. See cli/client/embedded_server.h for
  // `parent_pipe`.
  RunHandle(std::string id, std::string dir, std::shared_ptr<Client> client, Lifetime coordinator,
            Fd parent_pipe = Fd());

  const std::string& id() const { return id_; }
  const std::string& dir() const { return dir_; }

  // The record as it is now. kHeader may leave its tasks out, and is quick however many there are.
  enum class Detail : bool { kHeader, kTasks };
  absl::StatusOr<pb::Run> Record(Detail detail = Detail::kTasks);

  struct Watcher {
    // Gets every task first, then those that change. A pending task's `waiting_for` is not kept
    // fresh; the run's is. The last update has the run's final state.
    std::function<void(const pb::RunUpdate&)> on_update;
    // Such as "lost the coordinator; the run goes on". May be empty.
    std::function<void(const std::string&)> on_notice;
  };
  // Blocks until the run has ended and run.json is final, or StopWatching makes it return
  // kCancelled. Outlasts a coordinator's restart, and a dead embedded host.
  absl::Status Watch(const Watcher& watcher);
  void StopWatching();

  // `request.run` is filled in. Cancelling what has ended does nothing.
  absl::Status Cancel(pb::CancelRequest request);

  // An embedded run is stopped when the process that submitted it ends, unless that has called
  // this. Safe in a signal handler.
  void Detach();

 private:
  friend class SubmitTarget;

  bool embedded() const { return coordinator_ == Lifetime::kEmbedded; }
  // The record from the directory.
  absl::StatusOr<pb::Run> ReadRecord();
  absl::Status WatchDirectory(const Watcher& watcher);
  absl::Status NoCoordinator() const;
  // Returns false at once after StopWatching.
  bool Nap(int ms);

  const std::string id_;
  const std::string dir_;
  const std::shared_ptr<Client> client_;
  const Lifetime coordinator_;
  const Fd parent_pipe_;
  // By this process, so its coordinator has answered once.
  bool submitted_ = false;
  std::atomic<bool> stop_watching_ = false;
};

}  // namespace seedbed
