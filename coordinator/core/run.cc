#include "coordinator/core/run.h"

#include <algorithm>
#include <utility>

#include "common/run/resources.h"

namespace seedbed::core {

Run::Run(RunChange state)
    : plan_(std::move(state.plan)),
      environment_(std::move(state.environment)),
      row_(std::move(state.row)),
      is_new_(state.is_new),
      changed_(state.is_new) {
  for (pb::TaskRow& task : state.tasks) {
    if (is_new_) changed_tasks_.insert(task.id());
    if (task.state() == pb::STATE_RUNNING) running_.insert(task.id());
    tasks_[task.id()] = std::move(task);
  }
  for (const pb::Variant& variant : spec().variants()) {
    const auto lane = std::find_if(lanes_.begin(), lanes_.end(), [&](const Lane& other) {
      return SameResources(other.need, variant.resources());
    });
    variants_.push_back({.lane = static_cast<int>(lane - lanes_.begin())});
    if (lane == lanes_.end()) lanes_.push_back({variant.resources()});
  }
  row_.clear_counts();
  Enrol(roster().first_seed());
  AttendToAll();
}

void Run::Enrol(int first) {
  for (int id = first; id < roster().size(); ++id) {
    Account(id, StateOf(id), 1);
    const pb::TaskRow* task = FindTask(id);
    if (task != nullptr && !task->attempts().empty()) variants_[roster()[id].variant].begun = true;
  }
}

void Run::Account(int id, pb::State state, int change) {
  VariantState& variant = variants_[roster()[id].variant];
  AddToCount(state, change, row_.mutable_counts());
  if (!HasEnded(state)) variant.unended += change;
  if (state != pb::STATE_PENDING) return;
  absl::btree_set<int>& queue = lanes_[variant.lane].queue;
  if (change > 0) {
    queue.insert(queue.end(), id);
  } else {
    queue.erase(id);
  }
}

pb::RunRow& Run::EditRow() {
  changed_ = true;
  return row_;
}

const pb::TaskRow* Run::FindTask(int id) const {
  const auto it = tasks_.find(id);
  return it == tasks_.end() ? nullptr : &it->second;
}

pb::TaskRow& Run::EditTask(int id) {
  changed_ = true;
  changed_tasks_.insert(id);
  pb::TaskRow& task = tasks_[id];
  task.set_id(id);
  if (roster()[id].is_monitor()) unattended_.insert(roster()[id].variant);
  return task;
}

pb::State Run::StateOf(int id) const {
  const pb::TaskRow* task = FindTask(id);
  if (task != nullptr && task->state() != pb::STATE_PENDING) return task->state();
  return row_.stopped() && !roster()[id].is_monitor() ? pb::STATE_CANCELLED : pb::STATE_PENDING;
}

void Run::SetState(int id, pb::State state) {
  const RosterEntry& entry = roster()[id];
  const pb::State before = StateOf(id);
  EditTask(id).set_state(state);
  if (state == pb::STATE_RUNNING) {
    running_.insert(id);
  } else {
    running_.erase(id);
  }
  if (entry.is_monitor()) return;
  Account(id, before, -1);
  Account(id, StateOf(id), 1);
  if (state == pb::STATE_RUNNING) row_.set_state(pb::STATE_RUNNING);
  variants_[entry.variant].begun |= !FindTask(id)->attempts().empty();
  unattended_.insert(entry.variant);
}

const pb::Resources& Run::NeedOf(int id) const {
  const pb::Variant& variant = spec().variants(roster()[id].variant);
  return roster()[id].is_monitor() ? variant.monitor_resources() : variant.resources();
}

pb::AttemptKey Run::KeyOf(int id, int node_rank) const {
  pb::AttemptKey key;
  key.set_run_id(spec().id());
  key.set_generation(spec().generation());
  key.set_task(id);
  key.set_placement(FindTask(id)->placements());
  key.set_node_rank(node_rank);
  return key;
}

std::vector<const Lane*> Run::Lanes() const {
  std::vector<const Lane*> lanes;
  for (const Lane& lane : lanes_) {
    if (!lane.queue.empty()) lanes.push_back(&lane);
  }
  std::sort(lanes.begin(), lanes.end(),
            [](const Lane* a, const Lane* b) { return *a->queue.begin() < *b->queue.begin(); });
  return lanes;
}

std::vector<int> Run::NextSeeds(int count) const {
  std::vector<int> ids;
  for (const Lane& lane : lanes_) {
    std::copy_n(lane.queue.begin(), std::min<size_t>(count, lane.queue.size()),
                std::back_inserter(ids));
  }
  std::sort(ids.begin(), ids.end());
  ids.resize(std::min<size_t>(count, ids.size()));
  return ids;
}

void Run::Stop(const std::string& reason) {
  if (row_.stopped()) return;
  EditRow().set_stopped(true);
  // A seed that failed says more than any stop.
  if (row_.counts().failed() == 0) row_.set_reason(reason);
  for (Lane& lane : lanes_) {
    for (const int id : lane.queue) --variants_[roster()[id].variant].unended;
    lane.queue.clear();
  }
  AddToCount(pb::STATE_CANCELLED, row_.counts().pending(), row_.mutable_counts());
  row_.mutable_counts()->set_pending(0);
  AttendToAll();
}

void Run::AddBatch(const pb::Batch& batch) {
  pb::RunSpec larger = spec();
  *larger.add_batches() = batch;
  const int first = roster().size();
  plan_ = std::make_shared<const Plan>(std::move(larger));
  Enrol(first);
  changed_ = grew_ = true;
}

void Run::Conclude() {
  EditRow().set_concluded(true);
  AttendToAll();
}

bool Run::MayGrow() const {
  return spec().has_stopping_rule() && !row_.concluded() && !row_.stopped();
}

bool Run::IsOver(int variant) const { return variants_[variant].unended == 0 && !MayGrow(); }

void Run::AttendToAll() {
  for (int variant = 0; variant < spec().variants_size(); ++variant) unattended_.insert(variant);
}

void Run::EndIfDone(int64_t now_ms) {
  const pb::Counts& counts = row_.counts();
  if (HasEnded(row_.state()) || counts.pending() > 0 || !running_.empty() || MayGrow()) return;
  const bool whole = counts.cancelled() == 0 && (!spec().has_stopping_rule() || row_.concluded());
  EditRow().set_state(counts.failed() > 0 ? pb::STATE_FAILED
                      : whole             ? pb::STATE_SUCCEEDED
                                          : pb::STATE_CANCELLED);
  if (row_.state() == pb::STATE_SUCCEEDED) row_.clear_reason();
  row_.set_ended_at_ms(now_ms);
}

std::optional<RunChange> Run::TakeChange() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  RunChange change{.plan = plan_,
                   .is_new = std::exchange(is_new_, false),
                   .grew = std::exchange(grew_, false),
                   .row = row_};
  if (change.is_new) change.environment = environment_;
  for (const int id : std::exchange(changed_tasks_, {})) change.tasks.push_back(tasks_.at(id));
  return change;
}

}  // namespace seedbed::core
