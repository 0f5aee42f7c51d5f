#include "coordinator/engine/pool_view.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/version.h"
#include "common/run/run_filter.h"

namespace seedbed {
namespace {

constexpr size_t kRunsInStatus = 100;
// However many runs have seeds running, so much of the queue is among them.
constexpr size_t kQueueInStatus = 30;

int PageSize(int asked, int usual) { return asked <= 0 ? usual : std::min(asked, 10 * usual); }

bool IsWithheld(const pb::RunRow& row) { return HasEnded(row.state()) && !row.finalized(); }

}  // namespace

void PoolView::Apply(const core::Changes& changes) {
  if (changes.empty()) return;
  bool any_finalized = false;
  {
    const std::lock_guard lock(mutex_);
    ++clock_;
    for (const std::string& id : changes.dropped_runs) Drop(id);
    for (const std::string& name : changes.dropped_workers) workers_.erase(name);
    for (const pb::WorkerRow& row : changes.workers) {
      workers_[row.worker().name()] = std::make_shared<const pb::Worker>(row.worker());
    }
    for (const core::RunChange& change : changes.runs) {
      const std::string& id = change.plan->spec.id();
      if (change.is_new) {
        Drop(id);
        const auto it =
            runs_.emplace(id, Entry{RunView(change.plan), change.environment, ++clock_});
        live_[clock_] = by_submission_[clock_] = &it.first->second;
      }
      Entry& entry = runs_.at(id);
      entry.version = ++clock_;
      entry.view.Set(change.plan);
      entry.view.Set(change.row);
      if (change.grew) entry.environment = change.environment;
      for (const pb::TaskRow& task : change.tasks) {
        entry.view.Set(task);
        entry.log.push_back(task.id());
      }
      if (!change.row.finalized()) continue;
      any_finalized = true;
      entry.environment = Environment();
      live_.erase(entry.submission);
    }
  }
  changed_.notify_all();
  if (any_finalized) finalized_.notify_all();
}

void PoolView::Drop(const std::string& id) {
  const auto it = runs_.find(id);
  if (it == runs_.end()) return;
  by_submission_.erase(it->second.submission);
  live_.erase(it->second.submission);
  runs_.erase(it);
}

uint64_t PoolView::version() const {
  const std::lock_guard lock(mutex_);
  return clock_;
}

absl::StatusOr<std::string> PoolView::Resolve(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return FindRun(name, [&](const std::string& prefix, size_t most) {
    std::vector<std::string> ids;
    if (prefix.empty() && !runs_.empty()) {
      ids.push_back(by_submission_.rbegin()->second->view.spec().id());
      return ids;
    }
    for (auto it = runs_.lower_bound(prefix);
         it != runs_.end() && ids.size() < most && absl::StartsWith(it->first, prefix); ++it) {
      ids.push_back(it->first);
    }
    return ids;
  });
}

std::map<uint64_t, const PoolView::Entry*, std::greater<>> PoolView::LiveRunsToShow() const {
  std::map<uint64_t, const Entry*, std::greater<>> shown;
  const auto add_oldest = [&](bool running, size_t until) {
    for (auto it = live_.begin(); it != live_.end() && shown.size() < until; ++it) {
      if ((it->second->view.row().counts().running() > 0) == running) shown.insert(*it);
    }
  };
  add_oldest(/*running=*/false, kQueueInStatus);
  add_oldest(/*running=*/true, kRunsInStatus);
  add_oldest(/*running=*/false, kRunsInStatus);
  return shown;
}

pb::PoolStatus PoolView::Status() const {
  pb::PoolStatus status;
  std::vector<RunView> views;
  {
    const std::lock_guard lock(mutex_);
    status.set_total_runs(static_cast<int>(runs_.size()));
    for (const auto& [submission, entry] : live_) {
      const pb::RunRow& row = entry->view.row();
      if (!HasEnded(row.state())) CountRunUnderWay(row.counts(), &status);
    }
    for (const auto& [submission, entry] : LiveRunsToShow()) {
      views.push_back(entry->view.Select({}));
    }
    for (auto it = by_submission_.rbegin();
         it != by_submission_.rend() && views.size() < kRunsInStatus; ++it) {
      if (!live_.contains(it->first)) views.push_back(it->second->view.Select({}));
    }
  }
  for (const RunView& view : views) *status.add_runs() = view.Header();
  for (const auto& worker : SharedWorkers()) *status.add_workers() = *worker;
  status.set_version(Version());
  return status;
}

absl::StatusOr<pb::ListRunsResponse> PoolView::ListRuns(const pb::ListRunsRequest& request) const {
  ASSIGN_OR_RETURN(const uint64_t newest, ParsePageToken(request.page_token(), UINT64_MAX));
  pb::ListRunsResponse response;
  std::vector<RunView> views;
  {
    const std::lock_guard lock(mutex_);
    for (auto it = std::make_reverse_iterator(by_submission_.upper_bound(newest));
         it != by_submission_.rend() && response.next_page_token().empty(); ++it) {
      if (!Matches(it->second->view.spec(), it->second->view.row().state(), request)) continue;
      if (std::ssize(views) < PageSize(request.page_size(), 100)) {
        views.push_back(it->second->view.Select({}));
      } else {
        response.set_next_page_token(absl::StrCat(it->first));
      }
    }
  }
  for (const RunView& view : views) *response.add_runs() = view.Header();
  return response;
}

absl::StatusOr<pb::GetRunResponse> PoolView::GetRun(const pb::GetRunRequest& request) const {
  ASSIGN_OR_RETURN(const std::string id, Resolve(request.run()));
  ASSIGN_OR_RETURN(uint64_t at, ParsePageToken(request.page_token(), 0));
  std::unique_lock lock(mutex_);
  const auto it = runs_.find(id);
  if (it == runs_.end()) return NoSuchRun(id);
  const RunView& whole = it->second.view;
  const uint64_t end = whole.plan().roster.size();
  std::vector<int> ids;
  for (; at < end && std::ssize(ids) < PageSize(request.page_size(), 1000); ++at) {
    ids.push_back(whole.plan().roster.IdAt(static_cast<int>(at)));
  }
  const RunView view = whole.Select(ids);
  lock.unlock();

  pb::GetRunResponse response;
  *response.mutable_run() = view.Header();
  for (const int task : ids) *response.mutable_run()->add_tasks() = view.Task(task);
  if (at < end) response.set_next_page_token(absl::StrCat(at));
  return response;
}

std::vector<std::shared_ptr<const pb::Worker>> PoolView::SharedWorkers() const {
  std::vector<std::shared_ptr<const pb::Worker>> workers;
  const std::lock_guard lock(mutex_);
  workers.reserve(workers_.size());
  for (const auto& [name, worker] : workers_) workers.push_back(worker);
  return workers;
}

std::vector<pb::Worker> PoolView::Workers() const {
  std::vector<pb::Worker> workers;
  for (const auto& worker : SharedWorkers()) workers.push_back(*worker);
  return workers;
}

std::vector<RunView> PoolView::LiveRuns() const {
  std::vector<RunView> views;
  const std::lock_guard lock(mutex_);
  views.reserve(live_.size());
  for (const auto& [submission, entry] : live_) views.push_back(entry->view.Select({}));
  return views;
}

std::optional<RunView> PoolView::View(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto it = runs_.find(id);
  return it == runs_.end() ? std::nullopt : std::optional(it->second.view);
}

std::optional<RunView> PoolView::ViewWithoutTasks(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto it = runs_.find(id);
  return it == runs_.end() ? std::nullopt : std::optional(it->second.view.Select({}));
}

std::optional<RunView> PoolView::ViewOfTask(const std::string& id, int task) const {
  const std::lock_guard lock(mutex_);
  const auto it = runs_.find(id);
  if (it == runs_.end() || !it->second.view.plan().roster.contains(task)) return std::nullopt;
  return it->second.view.Select({task});
}

Environment PoolView::EnvironmentOf(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto it = runs_.find(id);
  return it == runs_.end() ? Environment() : it->second.environment;
}

absl::StatusOr<PoolView::News> PoolView::AwaitNews(Cursor* cursor, int64_t timeout_ms) const {
  std::unique_lock lock(mutex_);
  const Entry* entry = nullptr;
  const bool any = changed_.wait_for(lock, std::chrono::milliseconds(timeout_ms), [&] {
    const auto it = runs_.find(cursor->id);
    entry = it == runs_.end() ? nullptr : &it->second;
    if (entry == nullptr || closed_) return true;
    const pb::RunRow& row = entry->view.row();
    return entry->version != cursor->version &&
           (!IsWithheld(row) || row.record_trouble() != cursor->record_trouble);
  });
  if (!any) return absl::DeadlineExceededError("nothing has changed");
  if (entry == nullptr) return NoSuchRun(cursor->id);
  const RunView& view = entry->view;
  if (closed_ && !view.row().finalized())
    return absl::UnavailableError("the coordinator is stopping");

  // Stopping a run, or ending it, cancels tasks without a row for each.
  const Roster& roster = view.plan().roster;
  const bool all =
      cursor->submission != entry->submission || cursor->stopped != view.row().stopped();
  std::vector<int> ids(all ? roster.size() : 0);
  std::iota(ids.begin(), ids.end(), 0);
  if (!all) {
    if (view.row().finalized()) ids = roster.monitors();
    ids.insert(ids.end(), entry->log.begin() + static_cast<ptrdiff_t>(cursor->logged),
               entry->log.end());
    for (int id = cursor->tasks; id < roster.size(); ++id) ids.push_back(id);
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
  // As in the record, monitors come last.
  std::ranges::stable_partition(ids, [&](int id) { return !roster[id].is_monitor(); });
  *cursor = {cursor->id,
             entry->submission,
             entry->version,
             entry->log.size(),
             roster.size(),
             view.row().stopped(),
             view.row().record_trouble()};
  News news{all ? view : view.Select(ids), std::move(ids)};
  if (IsWithheld(view.row())) {
    pb::RunRow row = view.row();
    row.set_state(pb::STATE_RUNNING);
    row.clear_ended_at_ms();
    news.view.Set(std::move(row));
  }
  return news;
}

void PoolView::Pause(const Cursor& cursor, int64_t ms) const {
  std::unique_lock lock(mutex_);
  finalized_.wait_for(lock, std::chrono::milliseconds(ms),
                      [&] { return !live_.contains(cursor.submission); });
}

void PoolView::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace seedbed
