#include "coordinator/rpc/workers_service.h"

#include <grpcpp/alarm.h>

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/rpc/channel.h"
#include "common/rpc/completions.h"
#include "common/run/resources.h"
#include "common/run/warnings.h"
#include "coordinator/rpc/services.h"
#include "seedbed/v1/workers.grpc.pb.h"

namespace seedbed {
namespace {

constexpr char kOldWorkerWarning[] =
    "its seedbed is older, so it records no code or packages for its seeds; upgrade it";

std::vector<pb::CoordinatorMessage> Bundled(std::vector<pb::CoordinatorMessage> messages) {
  constexpr size_t kMostBundleBytes = 1 << 20;
  std::vector<pb::CoordinatorMessage> bundles;
  size_t bytes = 0;
  for (pb::CoordinatorMessage& message : messages) {
    const size_t more = message.ByteSizeLong();
    if (bundles.empty() || bytes + more > kMostBundleBytes) {
      bundles.emplace_back();
      bytes = 0;
    }
    bytes += more;
    *bundles.back().mutable_bundle()->add_messages() = std::move(message);
  }
  return bundles;
}

struct JoinListener {
  const Backend backend;
  pb::Workers::AsyncService service;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
};

// One worker's stream. It lives for as long as an operation on it, or the engine, refers to it.
class JoinCall : public WorkerStream, public std::enable_shared_from_this<JoinCall> {
 public:
  explicit JoinCall(JoinListener& listener) : listener_(listener) {}

  // Waits for the next worker, and so on until the server is shut down.
  void Listen() {
    grpc::ServerCompletionQueue* const queue = listener_.queue.get();
    listener_.service.RequestJoin(&context_, &stream_, queue, queue, Next(&JoinCall::OnCalled));
  }

  void Send(std::vector<pb::CoordinatorMessage> messages) override {
    outbox_.Send(is_old_ ? std::move(messages) : Bundled(std::move(messages)));
  }

  void Close() override {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    if (admitted_) context_.TryCancel();  // Which fails the read that is under way.
  }

 private:
  void* Next(void (JoinCall::*step)(bool ok)) {
    return Then(std::bind_front(step, shared_from_this()));
  }

  void OnCalled(bool ok) {
    if (!ok) return;
    std::make_shared<JoinCall>(listener_)->Listen();
    const absl::StatusOr<Trust> trust = TrustInWorker(listener_.backend, context_);
    if (!trust.ok()) return Refuse(trust.status());
    trust_ = *trust;
    stream_.Read(&message_, Next(&JoinCall::OnHello));
  }

  void OnHello(bool ok) {
    if (!ok || !message_.has_hello()) return Refuse(Invalid("a worker must say Hello first"));
    pb::Machine& machine = *message_.mutable_hello()->mutable_machine();
    is_old_ = !message_.hello().knows_later_fields();
    Vet(&machine);
    // The name becomes part of a path in the run directory.
    if (machine.guest() && absl::StrContains(machine.name(), '/')) {
      return Refuse(absl::FailedPreconditionError("a worker's --name may have no '/'"));
    }
    name_ = machine.name();
    listener_.backend.engine.Ask(core::WorkerJoined{message_.hello()}, shared_from_this(),
                                 std::bind_front(&JoinCall::OnVerdict, shared_from_this()));
  }

  // Unlike the other steps, this is on the engine's thread.
  void OnVerdict(const absl::Status& verdict) {
    if (!verdict.ok()) return Refuse(verdict);
    const std::lock_guard lock(mutex_);
    admitted_ = true;
    if (closed_) context_.TryCancel();
    LogInfo("worker ", name_, " joined with ",
            DescribeResources(Capacity(message_.hello().machine())));
    stream_.Read(&message_, Next(&JoinCall::OnMessage));
  }

  void OnMessage(bool ok) {
    Engine& engine = listener_.backend.engine;
    if (!ok) {
      LogInfo("worker ", name_, " disconnected");
      context_.TryCancel();
      return engine.Post(core::WorkerDisconnected{name_}, shared_from_this());
    }
    if (message_.has_machine()) Vet(message_.mutable_machine());
    engine.Post(core::WorkerSaid{name_, std::exchange(message_, {})}, shared_from_this());
    stream_.Read(&message_, Next(&JoinCall::OnMessage));
  }

  // A worker has no say in how far it is trusted.
  void Vet(pb::Machine* machine) const {
    machine->clear_guest();
    if (trust_ == Trust::kGuest || machine->workspace()) {
      machine->set_guest(true);
      machine->clear_monitors_only();
    }
    machine->clear_outdated();
    if (is_old_) machine->set_outdated(true);
    if (is_old_ && WarningOf(*machine).empty()) {
      machine->set_warning(kOldWorkerWarning);
      machine->clear_warning_is_routine();
    }
  }

  // Only before it is admitted, when nothing is being written.
  void Refuse(const absl::Status& why) {
    stream_.Finish(ToGrpc(why), Then([self = shared_from_this()](bool /*ok*/) {}));
  }

  void Write(const pb::CoordinatorMessage& message, Completion done) {
    stream_.Write(message,
                  Then([self = shared_from_this(), done = std::move(done)](bool ok) { done(ok); }));
  }

  JoinListener& listener_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<pb::CoordinatorMessage, pb::WorkerMessage> stream_{&context_};
  // Bounded by the worker's slots, since each message is about an attempt that holds one.
  Outbox<pb::CoordinatorMessage> outbox_{std::bind_front(&JoinCall::Write, this)};
  pb::WorkerMessage message_;
  Trust trust_ = Trust::kGuest;
  bool is_old_ = false;
  std::string name_;

  // A call that is closed before its verdict is still told that verdict.
  std::mutex mutex_;
  bool admitted_ = false;
  bool closed_ = false;
};

class LiveWorkersService : public WorkersService {
 public:
  LiveWorkersService(const Backend& backend, grpc::ServerBuilder* builder) : listener_{backend} {
    builder->RegisterService(&listener_.service);
    // With `true`, the threads of the other services would leave the network to this one.
    listener_.queue = builder->AddCompletionQueue(/*is_frequently_polled=*/false);
  }

  void Start() override {
    thread_ = std::thread([this] {
      while (!stopped_) RunNextCompletion(*listener_.queue);
    });
    std::make_shared<JoinCall>(listener_)->Listen();
  }

  void Stop() override {
    // The thread must end first, since gRPC aborts if a step starts an operation after this.
    if (thread_.joinable()) {
      grpc::Alarm alarm(listener_.queue.get(), std::chrono::system_clock::now(),
                        Then([this](bool /*ok*/) { stopped_ = true; }));
      thread_.join();
    }
    DropCompletions(*listener_.queue);
  }

 private:
  JoinListener listener_;
  std::thread thread_;
  // The thread's own.
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<WorkersService> WorkersService::Create(const Backend& backend,
                                                       grpc::ServerBuilder* builder) {
  return std::make_unique<LiveWorkersService>(backend, builder);
}

}  // namespace seedbed
