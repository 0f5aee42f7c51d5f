// Streams that need no thread of their own, on gRPC's completion queues. Its callback API is not
// used: in gRPC 1.51 that API's threads sleep for 100 ms after each idle second.
#pragma once

#include <grpcpp/completion_queue.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#if defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

namespace seedbed {

// Is told whether an operation succeeded.
using Completion = std::function<void(bool ok)>;

// The tag for an operation that `next` is to follow.
inline void* Then(Completion next) {
  void* const tag = new Completion(std::move(next));
#if defined(__SANITIZE_THREAD__)
  __tsan_release(tag);  // TSan cannot see the queue's own locking.
#endif
  return tag;
}

// For a tag that has come out of a queue.
inline std::unique_ptr<Completion> TakeCompletion(void* tag) {
#if defined(__SANITIZE_THREAD__)
  __tsan_acquire(tag);
#endif
  return std::unique_ptr<Completion>(static_cast<Completion*>(tag));
}

// Waits for an operation on `queue`, and runs what follows it. False once the queue has been shut
// down and is empty.
inline bool RunNextCompletion(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  if (!queue.Next(&tag, &ok)) return false;
  (*TakeCompletion(tag))(ok);
  return true;
}

// Shuts `queue` down, waits for the operations under way, and drops what would follow them. Nobody
// may start another.
inline void DropCompletions(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) TakeCompletion(tag).reset();
}

// Writes messages to a stream in order, since gRPC takes only one at a time. What a broken stream
// has not carried is dropped. Thread-safe, and no call blocks.
template <typename Message>
class Outbox {
 public:
  // Starts writing the message, and has `done` follow. The outbox must live until then.
  using Write = std::function<void(const Message&, Completion done)>;

  explicit Outbox(Write write) : write_(std::move(write)) {}

  void Send(std::vector<Message> messages) {
    const std::lock_guard lock(mutex_);
    if (broken_) return;
    for (Message& message : messages) waiting_.push_back(std::move(message));
    if (!writing_) WriteNext();
  }

  bool IsWriting() {
    const std::lock_guard lock(mutex_);
    return writing_;
  }

 private:
  void WriteNext() {
    writing_ = !waiting_.empty();
    if (!writing_) return;
    write_(waiting_.front(), [this](bool ok) {
      const std::lock_guard lock(mutex_);
      broken_ = !ok;
      waiting_.erase(waiting_.begin(), ok ? waiting_.begin() + 1 : waiting_.end());
      WriteNext();
    });
  }

  const Write write_;
  std::mutex mutex_;
  std::deque<Message> waiting_;
  bool writing_ = false;
  bool broken_ = false;
};

}  // namespace seedbed
