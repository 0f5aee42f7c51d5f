#include "common/base/executor.h"

#include <system_error>
#include <thread>

namespace seedbed {

KeyedExecutor::~KeyedExecutor() {
  while (!Close(60'000)) continue;
}

absl::Status KeyedExecutor::KeepThread() {
  const std::lock_guard lock(mutex_);
  kept_threads_ = 1;
  if (threads_ > 0 || StartThread()) return absl::OkStatus();
  return absl::ResourceExhaustedError("cannot start a thread; raise ulimit -u, or ulimit -v");
}

bool KeyedExecutor::Post(const std::string& key, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (closed_) return false;
  if (const auto known = lines_.find(key); known != lines_.end()) {
    Line& line = known->second;
    if (line.waiting.size() >= limits_.jobs_per_key) return false;
    if (line.waiting.empty()) line.due = Clock::now();
    line.waiting.push_back(std::move(job));
    return true;
  }
  if (lines_.size() >= limits_.keys) return false;
  const auto entry = ready_.emplace(Clock::now(), key).first;
  if (threads_ == busy_threads_ && threads_ < limits_.threads) StartThread();
  if (threads_ == 0) {
    ready_.erase(entry);
    return false;
  }
  lines_[key] = {.waiting = {std::move(job)}, .due = entry->first};
  lock.unlock();  // Else the thread would wake only to wait for the lock.
  changed_.notify_all();
  return true;
}

void KeyedExecutor::Schedule(const std::string& key, int64_t delay_ms, std::function<void()> job) {
  const Clock::time_point due = Clock::now() + std::chrono::milliseconds(delay_ms);
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  Line& line = lines_[key];
  const bool sooner = line.waiting.empty() || due < line.due;
  line.waiting.clear();
  line.waiting.push_back(std::move(job));
  if (!sooner) return;
  ready_.erase({line.due, key});
  line.due = due;
  if (line.running) return;
  ready_.emplace(due, key);
  WakeThread();
}

void KeyedExecutor::Cancel(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto line = lines_.find(key);
  if (line == lines_.end()) return;
  line->second.waiting.clear();
  ready_.erase({line->second.due, key});
  if (!line->second.running) lines_.erase(line);
  changed_.notify_all();
}

void KeyedExecutor::AwaitIdle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return threads_ == 0 || lines_.empty(); });
}

bool KeyedExecutor::Close(int64_t timeout_ms) {
  std::unique_lock lock(mutex_);
  closed_ = true;
  kept_threads_ = 0;
  for (auto& [key, line] : lines_) line.waiting.clear();
  ready_.clear();
  changed_.notify_all();
  return changed_.wait_for(lock, std::chrono::milliseconds(timeout_ms),
                           [&] { return threads_ == 0; });
}

void KeyedExecutor::WakeThread() {
  changed_.notify_all();
  if (!ready_.empty() && threads_ == busy_threads_ && threads_ < limits_.threads) StartThread();
}

bool KeyedExecutor::StartThread() {
  try {
    std::thread(&KeyedExecutor::Work, this).detach();
  } catch (const std::system_error&) {
    return false;  // Login nodes limit a user's threads.
  }
  ++threads_;
  return true;
}

void KeyedExecutor::Work() {
  std::unique_lock lock(mutex_);
  const auto is_needed = [&] {
    // A job that is due is not left to another thread, which would start yet another to watch.
    if (!ready_.empty() && ready_.begin()->first <= Clock::now()) return true;
    // One idle thread is enough to watch the clock.
    return threads_ - busy_threads_ == 1 && (!ready_.empty() || threads_ == kept_threads_);
  };
  while (is_needed()) {
    if (ready_.empty()) {
      changed_.notify_all();  // For AwaitIdle.
      changed_.wait(lock);
      continue;
    }
    const auto [due, key] = *ready_.begin();
    if (Clock::now() < due) {
      changed_.wait_until(lock, due);
      continue;
    }
    ready_.erase(ready_.begin());
    Line& line = lines_.at(key);
    std::function<void()> job = std::move(line.waiting.front());
    line.waiting.pop_front();
    line.running = true;
    ++busy_threads_;
    WakeThread();
    lock.unlock();
    std::exchange(job, nullptr)();  // What the job holds is freed outside the lock too.
    lock.lock();
    --busy_threads_;
    line.running = false;
    if (line.waiting.empty()) {
      lines_.erase(key);
    } else {
      ready_.emplace(line.due, key);
    }
  }
  --threads_;
  changed_.notify_all();
}

}  // namespace seedbed
