#include "worker/daemon/link.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/log.h"
#include "common/rpc/channel.h"
#include "seedbed/v1/workers.grpc.pb.h"

namespace seedbed {
namespace {

constexpr std::chrono::milliseconds kFirstPause(20);
constexpr std::chrono::milliseconds kLongestPause(1000);
constexpr std::chrono::milliseconds kFarewellTime(1000);

}  // namespace

class Link::Stream {
 public:
  Stream(const std::shared_ptr<grpc::Channel>& channel, const Access& access)
      : stub(pb::Workers::NewStub(channel)) {
    Authorize(access, &context);
  }

  const std::unique_ptr<pb::Workers::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<pb::WorkerMessage, pb::CoordinatorMessage>> call;
};

void Link::Open() {
  thread_ = std::thread([this] { KeepDialling(); });
}

void Link::Send(std::vector<pb::WorkerMessage> messages) {
  if (messages.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    for (pb::WorkerMessage& message : messages) outgoing_.push_back(std::move(message));
  }
  changed_.notify_all();
}

void Link::Close() {
  {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    if (welcomed_) changed_.wait_for(lock, kFarewellTime, [&] { return stream_ == nullptr; });
    if (stream_ != nullptr) stream_->context.TryCancel();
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
    outgoing_.clear();
  }
  stream->call = stream->stub->Join(&stream->context);
  events_.on_connected();
  std::thread writer([&] { WriteQueued(stream); });
  for (pb::CoordinatorMessage message; stream->call->Read(&message);) {
    if (message.has_welcome()) {
      last_complaint_.clear();
      if (!quiet_) LogInfo("joined the coordinator at ", access.address);
      const std::lock_guard lock(mutex_);
      welcomed_ = true;
    }
    events_.on_message(message);
  }
  events_.on_disconnected();
  {
    const std::lock_guard lock(mutex_);
    stream_ = nullptr;
  }
  changed_.notify_all();
  writer.join();
  return FromGrpc(stream->call->Finish());
}

void Link::WriteQueued(Stream* stream) {
  while (true) {
    std::vector<pb::WorkerMessage> batch;
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return stream_ == nullptr || closing_ || !outgoing_.empty(); });
      if (stream_ == nullptr) return;
      batch.swap(outgoing_);
    }
    if (batch.empty()) {
      stream->call->WritesDone();
      return;
    }
    for (const pb::WorkerMessage& message : batch) {
      if (!stream->call->Write(message)) return;
    }
  }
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
