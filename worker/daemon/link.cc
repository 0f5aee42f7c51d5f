#include "worker/daemon/link.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "common/base/log.h"
#include "common/rpc/channel.h"
#include "common/rpc/completions.h"
#include "seedbed/v1/workers.grpc.pb.h"

namespace seedbed {
namespace {

constexpr std::chrono::milliseconds kFirstPause(20);
constexpr std::chrono::milliseconds kLongestPause(1000);
constexpr std::chrono::milliseconds kFarewellTime(1000);

}  // namespace

// Send, SayNoMore and Cancel are for any thread, and never block. The rest block, and writing goes
// on meanwhile.
class Link::Stream {
 public:
  Stream(const std::shared_ptr<grpc::Channel>& channel, const Access& access)
      : stub_(pb::Workers::NewStub(channel)) {
    Authorize(access, &context_);
  }
  ~Stream() { DropCompletions(queue_); }

  bool Open() {
    return Await([&](void* tag) {
      call_ = stub_->PrepareAsyncJoin(&context_, &queue_);
      call_->StartCall(tag);
    });
  }
  bool Read(pb::CoordinatorMessage* message) {
    return Await([&](void* tag) { call_->Read(message, tag); });
  }
  // For when nothing more can be read, and nothing more will be sent.
  absl::Status Finish() {
    grpc::Status status;
    Await([&](void* tag) { call_->Finish(&status, tag); });
    while (outbox_.IsWriting()) RunNextCompletion(queue_);
    return FromGrpc(status);
  }

  void Send(std::vector<pb::WorkerMessage> messages) {
    outbox_.Send({std::move_iterator(messages.begin()), std::move_iterator(messages.end())});
  }
  void SayNoMore() { outbox_.Send({std::nullopt}); }
  void Cancel() { context_.TryCancel(); }

 private:
  bool Await(absl::FunctionRef<void(void* tag)> start) {
    std::optional<bool> succeeded;
    start(Then([&](bool ok) { succeeded = ok; }));
    while (!succeeded) RunNextCompletion(queue_);
    return *succeeded;
  }

  void Write(const std::optional<pb::WorkerMessage>& message, Completion done) {
    if (!message) return call_->WritesDone(Then(std::move(done)));
    call_->Write(*message, Then(std::move(done)));
  }

  const std::unique_ptr<pb::Workers::Stub> stub_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<pb::WorkerMessage, pb::CoordinatorMessage>> call_;
  Outbox<std::optional<pb::WorkerMessage>> outbox_{std::bind_front(&Stream::Write, this)};
};

void Link::Open() {
  thread_ = std::thread([this] { KeepDialling(); });
}

void Link::Send(std::vector<pb::WorkerMessage> messages) {
  const std::lock_guard lock(mutex_);
  if (writable_) stream_->Send(std::move(messages));
}

void Link::Close() {
  {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    if (std::exchange(writable_, false)) stream_->SayNoMore();
    if (welcomed_) changed_.wait_for(lock, kFarewellTime, [&] { return stream_ == nullptr; });
    if (stream_ != nullptr) stream_->Cancel();
  }
  if (thread_.joinable()) thread_.join();
}

void Link::KeepDialling() {
  // Outlives each try, or gRPC would shut down and start again between them.
  std::unique_ptr<Stream> stream;
  for (auto pause = kFirstPause;; pause = std::min(pause * 2, kLongestPause)) {
    const absl::StatusOr<Access> access = dialler_.access();
    absl::Status ended = access.status();
    if (access.ok()) {
      stream = std::make_unique<Stream>(dialler_.dial(*access), *access);
      ended = Converse(*access, stream.get());
      if (IsFinal(ended, *access)) {
        events_.on_refused(ended);
        return;
      }
    }
    std::unique_lock lock(mutex_);
    if (closing_) return;
    if (std::exchange(welcomed_, false)) pause = kFirstPause;
    lock.unlock();
    if (access.ok() && absl::IsUnavailable(ended)) {
      if (absl::Status named = CheckName(*access); !named.ok()) ended = std::move(named);
    }
    Complain(access.ok() ? absl::StrCat(access->address, " does not answer: ", ended.message())
                         : std::string(ended.message()));
    lock.lock();
    if (changed_.wait_for(lock, pause, [&] { return closing_; })) return;
  }
}

absl::Status Link::Converse(const Access& access, Stream* stream) {
  {
    const std::lock_guard lock(mutex_);
    if (closing_) return absl::CancelledError();
    stream_ = stream;
  }
  if (stream->Open()) {
    {
      const std::lock_guard lock(mutex_);
      writable_ = true;
    }
    events_.on_connected();
    for (pb::CoordinatorMessage message; stream->Read(&message);) {
      if (!message.has_bundle()) OnMessage(access, message);
      for (const auto& each : message.bundle().messages()) OnMessage(access, each);
    }
    events_.on_disconnected();
  }
  {
    const std::lock_guard lock(mutex_);
    stream_ = nullptr;
    writable_ = false;
  }
  changed_.notify_all();
  return stream->Finish();
}

void Link::OnMessage(const Access& access, const pb::CoordinatorMessage& message) {
  if (message.has_welcome()) {
    last_complaint_.clear();
    if (!quiet_) LogInfo("joined the coordinator at ", access.address);
    const std::lock_guard lock(mutex_);
    welcomed_ = true;
  }
  events_.on_message(message);
}

bool Link::IsFinal(const absl::Status& status, const Access& used) const {
  if (absl::IsFailedPrecondition(status) || absl::IsAlreadyExists(status)) return true;
  if (!absl::IsUnauthenticated(status) && !absl::IsPermissionDenied(status)) return false;
  // The credentials may have been rotated since they were read.
  const absl::StatusOr<Access> fresh = dialler_.access();
  return fresh.ok() && fresh->token == used.token;
}

void Link::Complain(const std::string& trouble) {
  if (std::exchange(last_complaint_, trouble) == trouble) return;
  LogWarning("waiting for the coordinator: ", trouble);
}

}  // namespace seedbed
