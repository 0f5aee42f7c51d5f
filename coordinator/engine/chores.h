#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

namespace seedbed {

// Slow work, kept off the scheduler's thread. Up to 32 keys are worked on at once, so that one hung
// file system holds up only the runs that lie on it. With no work there is no thread. Thread-safe.
class Chores {
 public:
  Chores() = default;
  Chores(const Chores&) = delete;
  Chores& operator=(const Chores&) = delete;
  // Drops the chores that have not begun, and waits for the others.
  ~Chores();

  // Runs `chore` after `delay_ms`, and after the key's running chore. If one is waiting under that
  // key, this takes its place, at the earlier of their times.
  void Schedule(const std::string& key, int64_t delay_ms, std::function<void()> chore);

 private:
  using Time = std::chrono::steady_clock::time_point;
  struct Next {
    std::function<void()> chore;
    Time due;
    bool running = false;
  };

  // Sees to it that a thread is watching the queue.
  void Rouse();
  void Work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Next> next_;
  // The keys that have a chore waiting and none running.
  std::set<std::pair<Time, std::string>> queue_;
  int threads_ = 0;
  int busy_ = 0;
  bool closing_ = false;
};

}  // namespace seedbed
