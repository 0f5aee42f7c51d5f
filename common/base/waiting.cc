#include "common/base/waiting.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"

namespace seedbed {

// The waits under way, and the thread that announces them.
class WaitList {
 public:
  // Never destroyed: a thread may still be hanging at exit.
  static WaitList& Get() {
    static auto* const kList = new WaitList;
    return *kList;
  }

  WaitAnnouncer SetAnnouncer(WaitAnnouncer announcer) {
    std::unique_lock lock(mutex_);
    const WaitAnnouncer former = announcer_.exchange(announcer);
    if (announcer != nullptr || !thread_.joinable()) return former;
    lock.unlock();
    silenced_.notify_one();
    thread_.join();
    return former;
  }

  void Add(Waiting& wait) {
    if (announcer_ == nullptr) return;
    wait.listed_ = true;
    wait.due_ms_ = SteadyMs() + kQuietMs;
    const std::lock_guard lock(mutex_);
    waits_.push_back(&wait);
    if (announcer_ != nullptr && !thread_.joinable()) StartThread();
  }

  void Remove(Waiting& wait) {
    const std::lock_guard lock(mutex_);
    std::erase(waits_, &wait);
    announced_.erase(&wait);
  }

 private:
  static constexpr int64_t kQuietMs = 2000;
  static constexpr int64_t kRepeatMs = 10'000;

  void StartThread() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    try {
      thread_ = std::thread(&WaitList::Announce, this);
    } catch (const std::system_error&) {
      announcer_ = nullptr;  // CheckHeadroom will say that threads have run out.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  // It sleeps for kQuietMs at most, so a new wait need not wake it.
  void Announce() {
    std::unique_lock lock(mutex_);
    while (const WaitAnnouncer announcer = announcer_) {
      const auto first = std::ranges::min_element(waits_, {}, &Waiting::due_ms_);
      const int64_t left_ms = first == waits_.end() ? kQuietMs : MsUntil((*first)->due_ms_);
      if (left_ms > 0) {
        silenced_.wait_for(lock, std::chrono::milliseconds(std::min(left_ms, kQuietMs)));
      } else if (const std::string line = TakeLine(**first); !line.empty()) {
        lock.unlock();
        announcer(line);
        lock.lock();
      }
    }
  }

  // Empty if its turn is put off, or it has nothing to add.
  std::string TakeLine(Waiting& wait) {
    if (wait.done_ == 0 && announced_.contains(&wait)) {
      wait.due_ms_ = SteadyMs() + kQuietMs;
      return "";
    }
    int64_t& next_ms = next_line_ms_[std::string(wait.what_)];
    if (SteadyMs() < next_ms) {
      wait.due_ms_ = next_ms;
      return "";
    }
    next_ms = SteadyMs() + kRepeatMs;
    wait.due_ms_ = next_ms;
    announced_.insert(&wait);
    std::string line = absl::StrCat("waiting for ", wait.what_);
    if (!wait.subject_.empty()) absl::StrAppend(&line, " ", wait.subject_);
    if (wait.done_ > 0) absl::StrAppend(&line, ": ", wait.done_.load());
    if (wait.total_ > 0) absl::StrAppend(&line, " of ", wait.total_.load());
    return line;
  }

  std::atomic<WaitAnnouncer> announcer_ = nullptr;
  std::mutex mutex_;
  std::condition_variable silenced_;
  std::vector<Waiting*> waits_;
  std::set<const Waiting*> announced_;
  // By WHAT.
  std::map<std::string, int64_t> next_line_ms_;
  std::thread thread_;
};

WaitAnnouncer SetWaitAnnouncer(WaitAnnouncer announcer) {
  return WaitList::Get().SetAnnouncer(announcer);
}

Waiting::Waiting(absl::string_view what, absl::string_view subject)
    : what_(what), subject_(subject) {
  WaitList::Get().Add(*this);
}

Waiting::~Waiting() {
  if (!listed_) return;
  const int error_of_the_call = errno;
  WaitList::Get().Remove(*this);
  errno = error_of_the_call;
}

}  // namespace seedbed
