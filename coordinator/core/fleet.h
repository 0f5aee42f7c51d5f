// The workers: whether each may be given tasks, and who holds its slots.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "common/base/clock.h"
#include "common/run/slots.h"
#include "coordinator/core/events.h"

namespace seedbed::core {

class Worker {
 public:
  // The worker starts as not connected.
  Worker(int64_t now_ms, pb::WorkerRow row);

  const std::string& name() const { return row_.worker().name(); }
  const std::string& instance() const { return row_.instance(); }
  const pb::Machine& machine() const { return row_.worker().machine(); }
  pb::WorkerState state() const { return row_.worker().state(); }
  bool connected() const { return connected_; }
  bool said_goodbye() const { return !goodbye_.empty(); }
  bool ready() const { return state() == pb::WORKER_STATE_READY; }
  // Why it refused a task within the last minute, if it has started none since. Other workers are
  // then preferred.
  const std::string& refusal() const { return refusal_; }
  // After a refusal it gets no task for a pause, which doubles each time, up to some seconds.
  bool paused() const { return paused_; }
  bool keeps_refusing() const;

  const Slots& free() const { return free_; }
  const Slots& idle() const { return idle_; }
  bool has_seeds() const { return seeds_ > 0; }
  int monitors() const { return static_cast<int>(holders_.size()) - seeds_; }
  // By run id and task id.
  using Holders = std::map<std::pair<std::string, int>, pb::Holder>;
  const Holders& holders() const { return holders_; }

  void Join(const pb::Hello& hello);
  void SetMachine(const pb::Machine& machine);
  void Goodbye(const std::string& reason) { goodbye_ = reason.empty() ? "it is leaving" : reason; }
  void Disconnect(int64_t now_ms);
  // Undraining also ends being set aside.
  void SetDrained(bool drained);
  // The worker's row is dropped once it holds nothing.
  void Forget() { forgotten_ = true; }

  void Hold(pb::Holder holder);
  void Release(const std::string& run_id, int task);

  void NoteRefusal(int64_t now_ms, const std::string& reason);
  void ForgetRefusals() { refusals_ = 0; }
  void NoteStart(bool worked);
  // A task that failed to start here has started elsewhere. Sets this worker aside if it has
  // started no task at all, or has failed to start several in a row.
  void Blame(int64_t now_ms, const std::string& reason);
  void Pardon() { set_aside_until_ms_ = 0; }
  bool has_started_any() const { return started_any_; }

 private:
  friend class Fleet;

  void Recount();
  // Brings `state` up to date, and returns when it next changes by itself.
  int64_t Refresh(int64_t now_ms, int64_t timeout_ms);
  pb::WorkerRow Row() const;

  pb::WorkerRow row_;
  bool connected_ = false;
  bool forgotten_ = false;
  int64_t disconnected_at_ms_ = 0;
  std::string goodbye_;

  Holders holders_;
  int seeds_ = 0;
  Slots free_;
  Slots idle_;

  std::string refusal_;
  int refusals_ = 0;
  int64_t paused_until_ms_ = 0;
  bool paused_ = false;

  bool started_any_ = false;
  int failed_starts_ = 0;
  std::string blame_;
  int64_t set_aside_until_ms_ = 0;
};

class Fleet {
 public:
  explicit Fleet(int64_t timeout_ms) : timeout_ms_(timeout_ms) {}

  const std::map<std::string, Worker>& workers() const { return workers_; }
  // From the fullest to the emptiest, and among equals by name. Valid until the next Edit.
  using Index = std::map<std::pair<Slots::Room, absl::string_view>, const Worker*>;
  const Index& ByRoom() const;
  const Worker* Find(const std::string& name) const;
  // Of a worker that is known.
  const Worker& At(const std::string& name) const;
  // Adds the worker if it is new. Its `state` is stale until the next Refresh.
  Worker& Edit(int64_t now_ms, const std::string& name);
  void Restore(int64_t now_ms, pb::WorkerRow row);

  // Brings up to date the workers that were edited, or whose time has come.
  void Refresh(int64_t now_ms);
  int64_t next_wake_ms() const { return next_wake_ms_; }
  // Reports each worker that has changed since the last call.
  void TakeChanges(Changes* changes);

 private:
  void Unindex(const Worker& worker);

  const int64_t timeout_ms_;
  std::map<std::string, Worker> workers_;
  std::set<std::string> changed_;
  // Those of them that were edited since the last Refresh, which follows every event.
  std::set<std::string> stale_;
  // A worker leaves the index when it is edited, and returns when that is next read.
  mutable Index by_room_;
  mutable std::set<const Worker*> unindexed_;
  int64_t next_wake_ms_ = 0;
};

}  // namespace seedbed::core
