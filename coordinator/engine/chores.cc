#include "coordinator/engine/chores.h"

#include <system_error>
#include <thread>

namespace seedbed {

Chores::~Chores() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return threads_ == 0; });
}

void Chores::Schedule(const std::string& key, int64_t delay_ms, std::function<void()> chore) {
  const Time due = std::chrono::steady_clock::now() + std::chrono::milliseconds(delay_ms);
  const std::lock_guard lock(mutex_);
  if (closing_) return;
  Next& next = next_[key];
  const bool sooner = !next.chore || due < next.due;
  next.chore = std::move(chore);
  if (!sooner) return;
  queue_.erase({next.due, key});
  next.due = due;
  if (next.running) return;
  queue_.emplace(due, key);
  Rouse();
}

void Chores::Rouse() {
  constexpr int kMostThreads = 32;
  changed_.notify_all();
  if (queue_.empty() || threads_ > busy_ || threads_ == kMostThreads) return;
  try {
    std::thread(&Chores::Work, this).detach();
    ++threads_;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // At the user's limit of threads, the chore waits for a busy one or for the next call.
  }
}

void Chores::Work() {
  std::unique_lock lock(mutex_);
  // One idle thread is enough to watch the clock.
  while (!closing_ && !queue_.empty() && threads_ - busy_ == 1) {
    const auto [due, key] = *queue_.begin();
    if (std::chrono::steady_clock::now() < due) {
      changed_.wait_until(lock, due);
      continue;
    }
    queue_.erase(queue_.begin());
    Next& next = next_.at(key);
    const std::function<void()> chore = std::exchange(next.chore, nullptr);
    next.running = true;
    ++busy_;
    Rouse();
    lock.unlock();
    chore();
    lock.lock();
    --busy_;
    next.running = false;
    if (next.chore) {
      queue_.emplace(next.due, key);
    } else {
      next_.erase(key);
    }
  }
  --threads_;
  changed_.notify_all();
}

}  // namespace seedbed
