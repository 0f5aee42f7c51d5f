#include "worker/workspace/home_client.h"

#include "common/base/status.h"
#include "common/rpc/channel.h"
#include "seedbed/v1/home.grpc.pb.h"

namespace seedbed {

struct HomeClient::Call {
  std::unique_ptr<pb::Home::Stub> stub;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<pb::Delivery, pb::Listing>> delivery;
};

HomeClient::HomeClient(Dialler dialler, pb::Caller caller)
    : dialler_(std::move(dialler)), caller_(std::move(caller)) {}

HomeClient::~HomeClient() { HangUp(); }

absl::StatusOr<pb::Listing> HomeClient::ListCode() {
  RETURN_IF_ERROR(BeginCall());
  pb::Listing listing;
  RETURN_IF_ERROR(EndCall(FromGrpc(call_->stub->ListCode(&call_->context, caller_, &listing))));
  return listing;
}

absl::Status HomeClient::Fetch(pb::FetchRequest request,
                               absl::FunctionRef<absl::Status(const pb::Parcel&)> on_parcel) {
  RETURN_IF_ERROR(BeginCall());
  *request.mutable_caller() = caller_;
  auto reader = call_->stub->Fetch(&call_->context, request);
  absl::Status status;
  for (pb::Parcel parcel; reader->Read(&parcel);) {
    if (status.ok()) status = on_parcel(parcel);
    if (!status.ok()) call_->context.TryCancel();
  }
  status.Update(FromGrpc(reader->Finish()));
  reader.reset();
  return EndCall(status);
}

absl::StatusOr<pb::Listing> HomeClient::BeginDelivery(pb::Delivery first) {
  RETURN_IF_ERROR(BeginCall());
  *first.mutable_caller() = caller_;
  call_->delivery = call_->stub->Deliver(&call_->context);
  pb::Listing held;
  if (call_->delivery->Write(first) && call_->delivery->Read(&held)) return held;
  return EndDelivery();
}

absl::Status HomeClient::Deliver(const pb::Delivery& delivery) {
  if (call_ == nullptr) return absl::UnavailableError("the delivery has ended");
  pb::Listing answer;
  const bool went =
      call_->delivery->Write(delivery) && (!delivery.commit() || call_->delivery->Read(&answer));
  return went ? absl::OkStatus() : EndDelivery();
}

void HomeClient::HangUp() {
  if (call_ == nullptr) return;
  call_->context.TryCancel();
  EndDelivery().IgnoreError();
}

void HomeClient::Cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (call_ != nullptr) call_->context.TryCancel();
}

absl::Status HomeClient::BeginCall() {
  HangUp();
  if (channel_ == nullptr) {
    const absl::StatusOr<Access> access = dialler_.access();
    if (!access.ok()) return absl::UnavailableError(access.status().message());
    access_ = *access;
    channel_ = dialler_.dial(access_);
  }
  const std::lock_guard lock(mutex_);
  if (cancelled_) return absl::CancelledError();
  call_ = std::make_unique<Call>();
  call_->stub = pb::Home::NewStub(channel_);
  Authorize(access_, &call_->context);
  return absl::OkStatus();
}

absl::Status HomeClient::EndCall(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  call_.reset();
  if (!status.ok()) channel_.reset();
  return status;
}

absl::Status HomeClient::EndDelivery() {
  for (pb::Listing unread; call_->delivery->Read(&unread);) continue;
  const absl::Status status = FromGrpc(call_->delivery->Finish());
  return EndCall(status.ok() ? absl::UnavailableError("the coordinator has hung up") : status);
}

}  // namespace seedbed
