#include "coordinator/engine/engine.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <utility>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace seedbed {
namespace {

constexpr int64_t kRetryDatabaseMs = 1000;
constexpr int64_t kLongestSleepMs = 3'600'000;

absl::Status Stopping() { return absl::UnavailableError("the coordinator is stopping"); }

}  // namespace

Engine::Engine(const core::SchedulerOptions& options, std::unique_ptr<Store> store, PoolView& pool)
    : options_(options), pool_(pool), store_(std::move(store)) {}

absl::Status Engine::Start(std::vector<Observer> observers) {
  observers_ = std::move(observers);
  RETURN_IF_ERROR(Reload());
  thread_ = std::thread(&Engine::Loop, this);
  return absl::OkStatus();
}

void Engine::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Engine::Post(core::Event event, std::shared_ptr<WorkerStream> from) {
  Ask(std::move(event), std::move(from), nullptr);
}

void Engine::Ask(core::Event event, std::shared_ptr<WorkerStream> from, Reply reply) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    if (reply) reply(Stopping());
    return;
  }
  inbox_.push_back({std::move(event), std::move(from), std::move(reply)});
  lock.unlock();
  wake_.notify_one();
}

absl::Status Engine::Call(core::Event event, std::shared_ptr<WorkerStream> from) {
  const auto answer = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> answered = answer->get_future();
  Ask(std::move(event), std::move(from),
      [answer](const absl::Status& status) { answer->set_value(status); });
  return answered.get();
}

// The wall clock, made monotonic: a step backwards would make every timer wait that much longer.
int64_t Engine::Now() {
  const int64_t steady_ms = SteadyMs();
  clock_offset_ms_ = std::max(clock_offset_ms_, NowMs() - steady_ms);
  return steady_ms + clock_offset_ms_;
}

void Engine::Loop() {
  for (bool stopping = false; !stopping;) {
    const int64_t wake_ms = scheduler_ ? scheduler_->next_wake_ms() : retry_at_ms_;
    const std::chrono::milliseconds nap(std::clamp<int64_t>(wake_ms - Now(), 0, kLongestSleepMs));
    std::vector<Request> batch;
    {
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, nap, [&] { return stopping_ || !inbox_.empty(); });
      batch.swap(inbox_);
      stopping = stopping_;
    }
    const absl::Status outcome = stopping ? Stopping() : Step(batch);
    for (Request& request : batch) {
      if (request.reply) request.reply(outcome.ok() ? request.status : outcome);
    }
  }
  for (const auto& [name, stream] : std::exchange(streams_, {})) stream->Close();
}

absl::Status Engine::Reload() {
  core::Effects whole;
  if (store_ != nullptr) {
    ASSIGN_OR_RETURN(whole.changes, store_->Load());
  }
  pool_.Apply(whole.changes);
  for (const Observer& observer : observers_) observer(whole);
  scheduler_.emplace(Now(), options_, std::move(whole.changes));
  return absl::OkStatus();
}

absl::Status Engine::Step(std::vector<Request>& batch) {
  if (!scheduler_ && Now() < retry_at_ms_) return failure_;
  core::Effects effects;
  absl::Status stored = scheduler_ ? absl::OkStatus() : Reload();
  if (stored.ok()) {
    for (Request& request : batch) request.status = Apply(request);
    effects = scheduler_->Flush(Now());
    if (store_ != nullptr) stored = store_->Commit(effects.changes);
  }
  if (!stored.ok()) {
    if (failure_.ok()) LogError(stored.message(), "; running tasks go on, and nothing new starts");
    failure_ = absl::ResourceExhaustedError(absl::StrCat(
        "the coordinator cannot store anything: ", stored.message(), "; see to its disk"));
    scheduler_.reset();
    retry_at_ms_ = Now() + kRetryDatabaseMs;
    for (const auto& [name, stream] : std::exchange(streams_, {})) stream->Close();
    return failure_;
  }
  if (!failure_.ok() && !effects.changes.empty()) {
    failure_ = absl::OkStatus();
    LogInfo("the database can be written again");
  }
  Send(std::exchange(effects.messages, {}));
  pool_.Apply(effects.changes);
  for (const Observer& observer : observers_) observer(effects);
  return absl::OkStatus();
}

void Engine::Send(std::vector<core::Message> messages) {
  std::map<std::string, std::vector<pb::CoordinatorMessage>> by_worker;
  for (core::Message& message : messages)
    by_worker[message.worker].push_back(std::move(message.body));
  for (auto& [worker, bodies] : by_worker) streams_.at(worker)->Send(std::move(bodies));
}

absl::Status Engine::Apply(Request& request) {
  if (const auto* joined = std::get_if<core::WorkerJoined>(&request.event)) {
    const std::string name = joined->hello.machine().name();
    RETURN_IF_ERROR(scheduler_->Apply(Now(), std::move(request.event)));
    if (const auto earlier = std::exchange(streams_[name], request.from)) earlier->Close();
    return absl::OkStatus();
  }
  const auto* said = std::get_if<core::WorkerSaid>(&request.event);
  const auto* left = std::get_if<core::WorkerDisconnected>(&request.event);
  if (said != nullptr || left != nullptr) {
    const auto it = streams_.find(said != nullptr ? said->worker : left->worker);
    if (it == streams_.end() || it->second != request.from) return absl::OkStatus();
    if (left != nullptr) streams_.erase(it);
  }
  return scheduler_->Apply(Now(), std::move(request.event));
}

}  // namespace seedbed
