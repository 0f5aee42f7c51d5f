// The one way in which a command says what it has been waiting for, when that takes long.
#pragma once

#include <atomic>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace seedbed {

// Gets such lines as "waiting for the file system at /x", on a thread that takes no signals.
using WaitAnnouncer = void (*)(absl::string_view line);

// Returns the former one. With none, as at first, nothing is said and there is no thread, so the
// process may fork.
WaitAnnouncer SetWaitAnnouncer(WaitAnnouncer announcer);

// If one of these lasts for two seconds, "waiting for WHAT SUBJECT" is announced. Waits for the
// same WHAT share one line every ten seconds. It is cheap enough to go round any system call.
class Waiting {
 public:
  // Both texts must outlive this.
  explicit Waiting(absl::string_view what, absl::string_view subject = "");
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting();

  // For long work, whose line then ends in ": 1200 of 5000" and is repeated. A `total` of 0 is
  // left out.
  void Advance(int64_t total = 0) {
    total_.store(total, std::memory_order_relaxed);
    done_.fetch_add(1, std::memory_order_relaxed);
  }

 private:
  friend class WaitList;

  const absl::string_view what_;
  const absl::string_view subject_;
  bool listed_ = false;
  int64_t due_ms_ = 0;
  std::atomic<int64_t> done_ = 0;
  std::atomic<int64_t> total_ = 0;
};

// The WHAT of every call on a path.
inline constexpr char kFileSystemAt[] = "the file system at";

}  // namespace seedbed
