// A worker's stream to its coordinator, dialled again whenever it breaks.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rpc/dialler.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

class Link {
 public:
  // Called one at a time, on the link's own thread.
  struct Events {
    // The next message sent is the first of a new stream.
    std::function<void()> on_connected;
    std::function<void(const pb::CoordinatorMessage&)> on_message;
    std::function<void()> on_disconnected;
    // The coordinator will never take this worker, and the link has stopped dialling.
    std::function<void(const absl::Status&)> on_refused;
  };

  // A `quiet` one does not log that it has joined.
  Link(Dialler dialler, bool quiet, Events events)
      : dialler_(std::move(dialler)), quiet_(quiet), events_(std::move(events)) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { Close(); }

  void Open();
  // Never blocks. What a broken stream has not carried is dropped. Any thread may call it.
  void Send(std::vector<pb::WorkerMessage> messages);
  // Gives what has been sent a moment to arrive. No event follows.
  void Close();

 private:
  class Stream;

  void KeepDialling();
  // Returns how the stream ended.
  absl::Status Converse(const Access& access, Stream* stream);
  void OnMessage(const Access& access, const pb::CoordinatorMessage& message);
  bool IsFinal(const absl::Status& status, const Access& used) const;
  void Complain(const std::string& trouble);

  const Dialler dialler_;
  const bool quiet_;
  const Events events_;
  std::thread thread_;
  // The thread's own.
  std::string last_complaint_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Stream* stream_ = nullptr;
  bool writable_ = false;
  bool welcomed_ = false;
  bool closing_ = false;
};

}  // namespace seedbed
