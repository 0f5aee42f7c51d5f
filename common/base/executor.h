#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace seedbed {

// Runs work that may be slow or hang, off the caller's thread. Jobs of one key run one at a time,
// in order. Different keys run side by side, so a hung file holds up only its own key. With no work
// there is no thread, unless one is kept. Thread-safe.
class KeyedExecutor {
 public:
  struct Limits {
    // So many that hung keys do not use them up.
    size_t threads = 10'000;
    // Post refuses a job that would exceed either of these.
    size_t keys = 100'000;
    size_t jobs_per_key = 100'000;
  };

  KeyedExecutor() = default;
  explicit KeyedExecutor(const Limits& limits) : limits_(limits) {}
  KeyedExecutor(const KeyedExecutor&) = delete;
  KeyedExecutor& operator=(const KeyedExecutor&) = delete;
  // Closes, and waits for as long as the running jobs take.
  ~KeyedExecutor();

  // Starts a thread that stays until Close, so that no job is ever left without one.
  absl::Status KeepThread();

  // Runs `job` after the key's other jobs. False if the job is refused: at a limit, after Close,
  // or when there is no thread and none can be made.
  [[nodiscard]] bool Post(const std::string& key, std::function<void()> job);

  // Runs `job` after `delay_ms`, and after the key's running job. It replaces the key's waiting
  // jobs, at the earlier of their times, so it needs no limit. If no thread can be made, the job
  // waits for a busy one or for the next call.
  void Schedule(const std::string& key, int64_t delay_ms, std::function<void()> job);

  // Drops the key's waiting jobs.
  void Cancel(const std::string& key);

  // Waits until no job is running or waiting.
  void AwaitIdle();

  // Drops the waiting jobs, and takes no more. Returns whether the running ones ended in time.
  bool Close(int64_t timeout_ms);

 private:
  using Clock = std::chrono::steady_clock;
  struct Line {
    std::deque<std::function<void()>> waiting;
    // When the first of `waiting` may start.
    Clock::time_point due;
    bool running = false;
  };

  // Sees to it that an idle thread watches `ready_`, if the limits allow one.
  void WakeThread();
  bool StartThread();
  void Work();

  const Limits limits_ = {};
  std::mutex mutex_;
  std::condition_variable changed_;
  // By key, while it has a job.
  std::map<std::string, Line> lines_;
  // The keys that have a job waiting and none running.
  std::set<std::pair<Clock::time_point, std::string>> ready_;
  size_t threads_ = 0;
  size_t kept_threads_ = 0;
  size_t busy_threads_ = 0;
  bool closed_ = false;
};

}  // namespace seedbed
