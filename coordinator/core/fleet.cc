#include "coordinator/core/fleet.h"

#include <algorithm>

#include "common/base/check.h"
#include "common/base/units.h"
#include "common/run/packing.h"

namespace seedbed::core {
namespace {

constexpr int64_t kSetAsideMs = int64_t{10} * 60'000;
constexpr int kFailedStartsToSetAside = 3;
constexpr int64_t kFirstPauseMs = 20;
constexpr int kPauseDoublings = 8;
constexpr int64_t kRememberRefusalMs = 60'000;
// How long a worker that has gone stays in the list, unless it is drained.
constexpr int64_t kRememberWorkerMs = int64_t{24} * 3'600'000;

}  // namespace

Worker::Worker(int64_t now_ms, pb::WorkerRow row) : row_(std::move(row)) {
  const bool gone = state() == pb::WORKER_STATE_STOPPED || state() == pb::WORKER_STATE_LOST;
  disconnected_at_ms_ = gone ? row_.worker().changed_at_ms() : now_ms;
  if (state() == pb::WORKER_STATE_STOPPED) goodbye_ = row_.worker().reason();
  row_.mutable_worker()->clear_holders();
  row_.mutable_worker()->clear_used();
  SetMachine(pb::Machine(machine()));
}

void Worker::Join(const pb::Hello& hello) {
  connected_ = true;
  forgotten_ = started_any_ = false;
  goodbye_.clear();
  refusal_.clear();
  refusals_ = failed_starts_ = 0;
  paused_until_ms_ = set_aside_until_ms_ = 0;
  row_.set_instance(hello.instance());
  SetMachine(hello.machine());
}

void Worker::SetMachine(const pb::Machine& machine) {
  *row_.mutable_worker()->mutable_machine() = machine;
  idle_ = Slots::Idle(machine);
  Recount();
}

void Worker::Disconnect(int64_t now_ms) {
  connected_ = false;
  disconnected_at_ms_ = now_ms;
}

void Worker::SetDrained(bool drained) {
  row_.set_drained(drained);
  if (!drained) Pardon();
}

void Worker::Hold(pb::Holder holder) {
  std::pair key(holder.run_id(), holder.task());
  holders_[std::move(key)] = std::move(holder);
  Recount();
}

void Worker::Release(const std::string& run_id, int task) {
  holders_.erase({run_id, task});
  Recount();
}

void Worker::Recount() {
  seeds_ = static_cast<int>(std::ranges::count_if(
      holders_, [](const auto& it) { return it.second.kind() == pb::KIND_TRAIN; }));
  free_ = Slots(machine());
  for (const auto& [key, holder] : holders_) free_.Take(holder.resources(), holder.gpus());
}

void Worker::NoteRefusal(int64_t now_ms, const std::string& reason) {
  // Refusals within one pause have the same cause, and do not lengthen it.
  if (now_ms < paused_until_ms_) return;
  refusal_ = reason.empty() ? "its slots were not free" : reason;
  paused_until_ms_ = now_ms + (kFirstPauseMs << std::min(refusals_++, kPauseDoublings));
}

bool Worker::keeps_refusing() const { return refusals_ > kPauseDoublings; }

void Worker::NoteStart(bool worked) {
  started_any_ |= worked;
  failed_starts_ = worked ? 0 : failed_starts_ + 1;
}

void Worker::Blame(int64_t now_ms, const std::string& reason) {
  if (failed_starts_ < (started_any_ ? kFailedStartsToSetAside : 1)) return;
  failed_starts_ = 0;
  blame_ = reason;
  set_aside_until_ms_ = now_ms + kSetAsideMs;
}

int64_t Worker::Refresh(int64_t now_ms, int64_t timeout_ms) {
  int64_t next_ms = kNever;
  const auto before = [&](int64_t at_ms) {
    if (now_ms < at_ms) next_ms = std::min(next_ms, at_ms);
    return now_ms < at_ms;
  };
  const auto become = [&](pb::WorkerState next, const std::string& reason) {
    pb::Worker& shown = *row_.mutable_worker();
    if (next != state() || shown.changed_at_ms() == 0) shown.set_changed_at_ms(now_ms);
    shown.set_state(next);
    shown.set_reason(reason);
  };
  paused_ = before(paused_until_ms_);
  if (!paused_ && (refusals_ == 0 || !before(paused_until_ms_ + kRememberRefusalMs)))
    refusal_.clear();
  if (!connected_) {
    if (!row_.drained() && !before(disconnected_at_ms_ + timeout_ms + kRememberWorkerMs)) Forget();
    if (said_goodbye()) {
      become(pb::WORKER_STATE_STOPPED, goodbye_);
    } else if (state() != pb::WORKER_STATE_LOST && before(disconnected_at_ms_ + timeout_ms)) {
      become(pb::WORKER_STATE_DISCONNECTED, "its tasks are taken to be running");
    } else {
      become(pb::WORKER_STATE_LOST, "silent for over " + FormatDurationMs(timeout_ms));
    }
  } else if (said_goodbye() || row_.drained()) {
    become(pb::WORKER_STATE_DRAINING, goodbye_);
  } else if (before(set_aside_until_ms_)) {
    become(pb::WORKER_STATE_SET_ASIDE, "tasks fail to start here, and not elsewhere: " + blame_);
  } else {
    become(pb::WORKER_STATE_READY, refusal_.empty() ? "" : "it refused a task: " + refusal_);
  }
  return next_ms;
}

pb::WorkerRow Worker::Row() const {
  pb::WorkerRow row = row_;
  pb::Resources& used = *row.mutable_worker()->mutable_used();
  for (const auto& [key, holder] : holders_) *row.mutable_worker()->add_holders() = holder;
  ShareOutCards(row.mutable_worker()->mutable_holders());
  for (const pb::Holder& holder : row.worker().holders()) AddResources(holder.resources(), &used);
  return row;
}

const Worker* Fleet::Find(const std::string& name) const {
  const auto it = workers_.find(name);
  return it == workers_.end() ? nullptr : &it->second;
}

const Worker& Fleet::At(const std::string& name) const {
  const Worker* worker = Find(name);
  CHECK(worker != nullptr, "there is no worker ", name);
  return *worker;
}

Worker& Fleet::Edit(int64_t now_ms, const std::string& name) {
  if (!workers_.contains(name)) {
    pb::WorkerRow row;
    row.mutable_worker()->set_name(name);
    Restore(now_ms, std::move(row));
  }
  changed_.insert(name);
  stale_.insert(name);
  Worker& worker = workers_.at(name);
  Unindex(worker);
  return worker;
}

void Fleet::Unindex(const Worker& worker) {
  if (unindexed_.insert(&worker).second) by_room_.erase({worker.free().room(), worker.name()});
}

const Fleet::Index& Fleet::ByRoom() const {
  for (const Worker* worker : unindexed_)
    by_room_[{worker->free().room(), worker->name()}] = worker;
  unindexed_.clear();
  return by_room_;
}

void Fleet::Restore(int64_t now_ms, pb::WorkerRow row) {
  const std::string name = row.worker().name();
  Unindex(workers_.emplace(name, Worker(now_ms, std::move(row))).first->second);
  changed_.insert(name);
  stale_.insert(name);
}

void Fleet::Refresh(int64_t now_ms) {
  if (now_ms >= next_wake_ms_) {
    next_wake_ms_ = kNever;
    for (auto& [name, worker] : workers_) {
      const pb::WorkerState before = worker.state();
      const bool had_refused = !worker.refusal().empty();
      next_wake_ms_ = std::min(next_wake_ms_, worker.Refresh(now_ms, timeout_ms_));
      const bool changed = worker.state() != before || had_refused == worker.refusal().empty();
      if (changed || worker.forgotten_) changed_.insert(name);
    }
  }
  for (const std::string& name : std::exchange(stale_, {})) {
    next_wake_ms_ = std::min(next_wake_ms_, workers_.at(name).Refresh(now_ms, timeout_ms_));
  }
}

void Fleet::TakeChanges(Changes* changes) {
  stale_.clear();
  for (const std::string& name : std::exchange(changed_, {})) {
    const Worker& worker = workers_.at(name);
    if (worker.forgotten_ && worker.holders_.empty()) {
      changes->dropped_workers.push_back(name);
      Unindex(worker);
      unindexed_.erase(&worker);
      workers_.erase(name);
    } else {
      changes->workers.push_back(worker.Row());
    }
  }
}

}  // namespace seedbed::core
