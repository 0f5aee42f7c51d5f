#include "coordinator/core/run.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/check.h"
#include "common/run/messages.h"
#include "common/run/sizing.h"
#include "common/run/warnings.h"

namespace seedbed::core {
namespace {

// A task's row is split once it has more attempts than this. It keeps a few, so that an observer
// finds there all that a step has changed, and the attempt before.
constexpr int kMostAttemptsInRow = 16;
constexpr int kAttemptsKeptInRow = 3;

// Moves the older attempts of `task` to a row of their own.
pb::TaskRow SplitOffAttempts(pb::TaskRow* task) {
  pb::TaskRow older;
  older.set_id(task->id());
  older.set_earlier_attempts(task->earlier_attempts());
  auto& attempts = *task->mutable_attempts();
  const int count = attempts.size() - kAttemptsKeptInRow;
  older.mutable_attempts()->Add(attempts.begin(), attempts.begin() + count);
  attempts.DeleteSubrange(0, count);
  task->set_earlier_attempts(CountAttempts(older));
  return older;
}

}  // namespace

Run::Run(RunChange state)
    : plan_(std::move(state.plan)),
      environment_(std::move(state.environment)),
      row_(std::move(state.row)),
      is_new_(state.is_new),
      changed_(state.is_new) {
  for (pb::TaskRow& task : state.tasks) {
    if (is_new_) changed_tasks_.insert(task.id());
    if (task.state() == pb::STATE_RUNNING) running_.insert(task.id());
    NoteDoubts(task);
    pb::TaskRow& latest = tasks_[task.id()];
    earlier_attempts_ += task.earlier_attempts() - latest.earlier_attempts();
    latest = std::move(task);
  }
  Requeue();
}

void Run::Requeue() {
  queues_.clear();
  variants_.clear();
  unsettled_ = std::ranges::any_of(spec().variants(), IsUnsettled);
  for (const pb::Variant& variant : spec().variants()) {
    const auto queue = std::find_if(queues_.begin(), queues_.end(), [&](const SeedQueue& other) {
      return SameResources(other.need, variant.resources());
    });
    variants_.push_back({.queue = static_cast<int>(queue - queues_.begin())});
    if (queue == queues_.end()) queues_.push_back({variant.resources()});
  }
  row_.clear_counts();
  for (int id = 0; id < roster().size(); ++id) {
    if (roster()[id].is_monitor()) continue;
    Account(id, StateOf(id), 1);
    const pb::TaskRow* task = FindTask(id);
    if (task != nullptr && CountAttempts(*task) > 0) variants_[roster()[id].variant].begun = true;
  }
  MarkAllVariantsDirty();
}

void Run::Account(int id, pb::State state, int change) {
  VariantState& variant = variants_[roster()[id].variant];
  AddToCount(state, change, row_.mutable_counts());
  if (state == pb::STATE_RUNNING) variant.running += change;
  if (state != pb::STATE_PENDING) return;
  variant.queued += change;
  absl::btree_set<int>& queue = queues_[variant.queue].seeds;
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

const pb::TaskRow& Run::Task(int id) const {
  const pb::TaskRow* task = FindTask(id);
  CHECK(task != nullptr, "run ", spec().id(), " has no row for task ", id);
  return *task;
}

pb::TaskRow& Run::EditTask(int id) {
  changed_ = true;
  changed_tasks_.insert(id);
  pb::TaskRow& task = tasks_[id];
  task.set_id(id);
  if (roster()[id].is_monitor()) dirty_variants_.insert(roster()[id].variant);
  return task;
}

pb::State Run::StateOf(int id) const {
  const pb::TaskRow* task = FindTask(id);
  return EffectiveState(task == nullptr ? pb::STATE_PENDING : task->state(), roster()[id], row_);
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
  variants_[entry.variant].begun |= CountAttempts(Task(id)) > 0;
  dirty_variants_.insert(entry.variant);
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
  key.set_placement(Task(id).placements());
  key.set_node_rank(node_rank);
  return key;
}

std::vector<const SeedQueue*> Run::Queues() const {
  std::vector<const SeedQueue*> queues;
  for (const SeedQueue& queue : queues_) {
    if (!queue.seeds.empty()) queues.push_back(&queue);
  }
  std::sort(queues.begin(), queues.end(), [](const SeedQueue* a, const SeedQueue* b) {
    return *a->seeds.begin() < *b->seeds.begin();
  });
  return queues;
}

std::vector<int> Run::NextSeeds(int count) const {
  std::vector<int> ids;
  for (const SeedQueue& queue : queues_) {
    std::copy_n(queue.seeds.begin(), std::min<size_t>(count, queue.seeds.size()),
                std::back_inserter(ids));
  }
  std::sort(ids.begin(), ids.end());
  ids.resize(std::min<size_t>(count, ids.size()));
  return ids;
}

void Run::Stop(const std::string& reason, bool lacks_scores) {
  if (row_.stopped()) return;
  EditRow().set_stopped(true);
  row_.clear_paused();
  // If a seed has failed, its failure stays the run's reason.
  if (row_.counts().failed() == 0) {
    row_.set_reason(reason);
    row_.set_lacks_scores(lacks_scores);
  }
  for (SeedQueue& queue : queues_) queue.seeds.clear();
  for (VariantState& variant : variants_) variant.queued = 0;
  AddToCount(pb::STATE_CANCELLED, row_.counts().pending(), row_.mutable_counts());
  row_.mutable_counts()->set_pending(0);
  MarkAllVariantsDirty();
}

void Run::Settle(const pb::Machine& machine) {
  pb::RunSpec settled = spec();
  for (pb::Variant& variant : *settled.mutable_variants()) {
    SettleDefaults(std::array{&machine}, &variant);
  }
  AddWarning(WarningOf(machine), settled.mutable_warnings());
  Replan(std::move(settled));
}

void Run::Replan(pb::RunSpec next) {
  const int known = roster().size();
  next.set_revision(spec().revision() + 1);
  plan_ = std::make_shared<const Plan>(std::move(next));
  Requeue();
  for (int id = known; id < roster().size(); ++id) ReopenMonitor(roster()[id].variant);
  changed_ = grew_ = true;
}

void Run::AddBatch(const pb::Batch& batch) {
  pb::RunSpec larger = spec();
  *larger.add_batches() = batch;
  Replan(std::move(larger));
}

void Run::SetVariable(const std::string& entry) {
  const size_t equals = entry.find('=');
  if (equals == std::string::npos) return;
  SetEnv(&environment_, entry.substr(0, equals), entry.substr(equals + 1));
}

void Run::Reopen(int id) {
  pb::TaskRow& task = EditTask(id);
  task.clear_cancelled();
  task.clear_failures();
  task.clear_losses();
  SetState(id, pb::STATE_PENDING);
  if (row_.counts().failed() + row_.counts().cancelled() == 0) row_.clear_reason();
}

void Run::ReopenMonitor(int variant) {
  const std::optional<int> id = roster().MonitorOf(variant);
  const pb::TaskRow* monitor = id ? FindTask(*id) : nullptr;
  if (monitor == nullptr || monitor->cancelled()) return;
  if (HasEnded(monitor->state())) {
    Reopen(*id);
  } else if (monitor->has_stop()) {
    EditTask(*id).set_interrupted(true);
  }
}

void Run::Conclude() {
  EditRow().set_concluded(true);
  MarkAllVariantsDirty();
}

bool Run::MayGrow() const {
  if (AwaitedSource(spec()) != nullptr) return !row_.stopped();
  return spec().has_stopping_rule() && !row_.concluded() && !row_.stopped();
}

bool Run::HasStartedAll(int variant) const { return variants_[variant].queued == 0 && !MayGrow(); }

bool Run::IsOver(int variant) const {
  return HasStartedAll(variant) && variants_[variant].running == 0;
}

void Run::MarkAllVariantsDirty() {
  for (int variant = 0; variant < spec().variants_size(); ++variant)
    dirty_variants_.insert(variant);
}

void Run::EndIfDone(int64_t now_ms) {
  const pb::Counts& counts = row_.counts();
  if (HasEnded(row_.state()) || counts.pending() > 0 || !running_.empty() || MayGrow()) return;
  if (monitors_.awaits_worker()) return;
  EditRow().set_state(FinalRunState(spec(), counts, row_.concluded()));
  if (row_.state() == pb::STATE_SUCCEEDED) row_.clear_reason();
  row_.set_ended_at_ms(now_ms);
  row_.clear_paused();
}

void Run::NoteDoubts(const pb::TaskRow& task) {
  doubted_.erase(task.id());
  for (const pb::Part& part : task.parts()) {
    const bool hindered = !part.report().hindrance().empty() && !IsFinal(part.report());
    if (part.doubt().ByteSizeLong() > 0 || hindered) doubted_[task.id()] = part;
  }
  if (doubted_.empty()) return row_.clear_doubted_part();
  // The last, since seeds matter more than monitors.
  row_.set_doubted_task(doubted_.rbegin()->first);
  *row_.mutable_doubted_part() = doubted_.rbegin()->second;
}

std::optional<RunChange> Run::TakeChange() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  for (const int id : changed_tasks_) NoteDoubts(tasks_.at(id));
  RunChange change{.plan = plan_,
                   .is_new = std::exchange(is_new_, false),
                   .grew = std::exchange(grew_, false),
                   .row = row_};
  if (change.is_new || change.grew) change.environment = environment_;
  for (const int id : std::exchange(changed_tasks_, {})) {
    pb::TaskRow& task = tasks_.at(id);
    if (task.attempts_size() > kMostAttemptsInRow) {
      earlier_attempts_ += change.tasks.emplace_back(SplitOffAttempts(&task)).attempts_size();
    }
    change.tasks.push_back(task);
  }
  change.record_size = roster().size() + earlier_attempts_;
  return change;
}

void Run::CheckInvariants() const {
  pb::Counts counts;
  std::vector<int> queued(variants_.size());
  std::vector<int> running(variants_.size());
  for (int id = 0; id < roster().size(); ++id) {
    const pb::State state = StateOf(id);
    CHECK(running_.contains(id) == (state == pb::STATE_RUNNING), "task ", id);
    if (roster()[id].is_monitor()) continue;
    const int variant = roster()[id].variant;
    const SeedQueue& queue = queues_[variants_[variant].queue];
    CHECK(queue.seeds.contains(id) == (state == pb::STATE_PENDING), "task ", id);
    AddToCount(state, 1, &counts);
    queued[variant] += state == pb::STATE_PENDING;
    running[variant] += state == pb::STATE_RUNNING;
  }
  CHECK(counts.SerializeAsString() == row_.counts().SerializeAsString());
  CHECK(std::ranges::equal(queued, variants_, {}, {}, &VariantState::queued));
  CHECK(std::ranges::equal(running, variants_, {}, {}, &VariantState::running));
  CHECK(running_.empty() || !HasEnded(row_.state()), "an ended run has a running task");
  for (const auto& [id, task] : tasks_) {
    const bool live =
        std::ranges::any_of(task.parts(), [](auto& it) { return !IsFinal(it.report()); });
    CHECK(live == running_.contains(id), "task ", id, " runs exactly while it has a live part");
  }
}

}  // namespace seedbed::core
