#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/rpc/channel.h"
#include "common/run/resources.h"
#include "coordinator/rpc/services.h"
#include "seedbed/v1/workers.grpc.pb.h"

namespace seedbed {
namespace {

using JoinStream = grpc::ServerReaderWriter<pb::CoordinatorMessage, pb::WorkerMessage>;

// Queues messages for a thread that may block in writing them. The queue is bounded by the
// worker's slots, since each message is about an attempt that holds one.
class QueuedStream : public WorkerStream {
 public:
  void Send(std::vector<pb::CoordinatorMessage> messages) override {
    {
      const std::lock_guard lock(mutex_);
      for (pb::CoordinatorMessage& message : messages) queue_.push_back(std::move(message));
    }
    changed_.notify_one();
  }

  void Close() override {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  // Until Close, or until the stream breaks.
  void WriteTo(JoinStream* stream) {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return closed_ || !queue_.empty(); });
      if (closed_) return;
      const std::vector<pb::CoordinatorMessage> batch = std::exchange(queue_, {});
      lock.unlock();
      // With no buffer hint: a blocking Write that has one can wait for the next keepalive ping.
      for (const pb::CoordinatorMessage& message : batch) {
        if (!stream->Write(message)) return;
      }
      lock.lock();
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<pb::CoordinatorMessage> queue_;
  bool closed_ = false;
};

// A worker has no say in how far it is trusted.
pb::Machine Vetted(pb::Machine machine, Trust trust) {
  machine.clear_guest();
  if (trust == Trust::kFull && !machine.workspace()) return machine;
  machine.set_guest(true);
  machine.clear_monitors_only();
  return machine;
}

class WorkersService : public pb::Workers::Service {
 public:
  explicit WorkersService(const Backend& backend) : backend_(backend) {}

  grpc::Status Join(grpc::ServerContext* context, JoinStream* stream) override {
    return ToGrpc(Serve(context, stream));
  }

 private:
  absl::Status Serve(grpc::ServerContext* context, JoinStream* stream) {
    ASSIGN_OR_RETURN(const Trust trust, TrustInWorker(backend_, *context));
    pb::WorkerMessage message;
    if (!stream->Read(&message) || !message.has_hello())
      return Invalid("a worker must say Hello first");
    const pb::Machine machine = Vetted(message.hello().machine(), trust);
    *message.mutable_hello()->mutable_machine() = machine;
    // The name becomes part of a path in the run directory.
    if (machine.guest() && absl::StrContains(machine.name(), '/')) {
      return absl::FailedPreconditionError("a worker's --name may have no '/'");
    }
    const auto outgoing = std::make_shared<QueuedStream>();
    RETURN_IF_ERROR(backend_.engine.Call(core::WorkerJoined{message.hello()}, outgoing));
    const absl::Cleanup disconnect = [&] {
      backend_.engine.Post(core::WorkerDisconnected{machine.name()}, outgoing);
    };
    // If the thread cannot be started, gRPC catches the exception, and the worker dials again.
    std::thread writer([&] {
      outgoing->WriteTo(stream);
      context->TryCancel();  // Ends the Read below.
    });
    LogInfo("worker ", machine.name(), " joined with ", DescribeResources(Capacity(machine)));
    while (stream->Read(&message)) {
      if (message.has_machine()) *message.mutable_machine() = Vetted(message.machine(), trust);
      backend_.engine.Post(core::WorkerSaid{machine.name(), std::exchange(message, {})}, outgoing);
    }
    LogInfo("worker ", machine.name(), " disconnected");
    outgoing->Close();
    writer.join();
    return absl::OkStatus();
  }

  const Backend backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeWorkersService(const Backend& backend) {
  return std::make_unique<WorkersService>(backend);
}

}  // namespace seedbed
