#include "cli/client/run_handle.h"

#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

RunHandle::RunHandle(std::string id, std::string dir, std::shared_ptr<Client> client,
                     Lifetime coordinator, Fd parent_pipe)
    : id_(std::move(id)),
      dir_(std::move(dir)),
      client_(std::move(client)),
      coordinator_(coordinator),
      parent_pipe_(std::move(parent_pipe)) {}

absl::StatusOr<pb::Run> RunHandle::ReadRecord() {
  ASSIGN_OR_RETURN(SavedRun saved, RunFiles(dir_).LoadCurrent());
  return std::move(saved.record);
}

absl::StatusOr<pb::Run> RunHandle::Record(Detail detail) {
  if (client_ == nullptr) return ReadRecord();
  absl::StatusOr<pb::Run> live =
      detail == Detail::kTasks ? client_->GetRun(id_) : client_->GetHeader(id_);
  if (live.ok() && live->dir() == dir_) return live;
  absl::StatusOr<pb::Run> saved = ReadRecord();
  return embedded() || (saved.ok() && HasEnded(saved->state())) ? saved : live;
}

bool RunHandle::Nap(int ms) {
  for (int slept = 0; slept < ms && !stop_watching_; slept += 50) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(ms, 50)));
  }
  return !stop_watching_;
}

absl::Status RunHandle::Watch(const Watcher& watcher) {
  bool heard = submitted_;
  bool lost = false;
  const auto notify = [&](const char* notice) {
    if (watcher.on_notice) watcher.on_notice(notice);
  };
  const auto on_update = [&](const pb::RunUpdate& update) {
    heard = true;
    if (std::exchange(lost, false)) notify("the coordinator is back");
    watcher.on_update(update);
  };
  while (client_ != nullptr) {
    absl::Status status = client_->WatchRun(id_, on_update);
    if (stop_watching_) return absl::CancelledError();
    if (status.ok()) {
      if (embedded() && !RunFiles(dir_).SaysEnded()) {
        notify(
            "the final run.json could not be written; is the disk full? seedbed keeps trying in "
            "the background, so make room before you resume");
      }
      // The host leaves now. Waiting for that lets a script resume the run, or count processes.
      Detach();
      const int64_t deadline_ms = SteadyMs() + 2000;
      while (embedded() && RunFiles(dir_).IsClaimed() && SteadyMs() < deadline_ms && Nap(1))
        continue;
      return status;
    }
    if (embedded() || RunFiles(dir_).SaysEnded()) break;
    if (absl::IsNotFound(status) || absl::IsUnauthenticated(status) || !heard) return status;
    if (!std::exchange(lost, true))
      notify("lost the coordinator; the run goes on, and is followed again when it is back");
    Nap(250);
  }
  return WatchDirectory(watcher);
}

absl::Status RunHandle::WatchDirectory(const Watcher& watcher) {
  std::string shown;
  do {
    pb::RunUpdate update;
    ASSIGN_OR_RETURN(*update.mutable_run(), ReadRecord());
    const bool ended = HasEnded(update.run().state());
    if (!ended && !embedded()) return NoCoordinator();
    if (std::string now = update.SerializeAsString(); now != shown) {
      watcher.on_update(update);
      shown = std::move(now);
    }
    if (ended) return absl::OkStatus();
  } while (Nap(200));
  return absl::CancelledError();
}

absl::Status RunHandle::NoCoordinator() const {
  return absl::UnavailableError(absl::StrCat(
      "run ", id_,
      embedded() ? " has a host that cannot be reached; try again as its owner, on the "
                   "machine where it was started"
                 : " is on a cluster; leave out --local, or name that cluster's "
                   "access.json with --access"));
}

void RunHandle::StopWatching() {
  stop_watching_ = true;
  if (client_ != nullptr) client_->StopWatching();
}

absl::Status RunHandle::Cancel(pb::CancelRequest request) {
  request.set_run(id_);
  absl::Status status = client_ != nullptr ? client_->Cancel(request) : NoCoordinator();
  if (status.ok() || HasEnded(ReadRecord().value_or(pb::Run()).state())) return absl::OkStatus();
  return embedded() && absl::IsUnavailable(status) ? NoCoordinator() : status;
}

void RunHandle::Detach() {
  if (parent_pipe_) send(parent_pipe_.get(), "", 1, MSG_NOSIGNAL);
}

}  // namespace seedbed
