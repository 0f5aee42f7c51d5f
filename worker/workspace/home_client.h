#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/rpc/dialler.h"
#include "common/run/roster.h"
#include "seedbed/v1/home.pb.h"

namespace seedbed {

// One attempt's calls to the Home service: see home.proto. Each blocks until it is answered, or the
// link is known to be dead. Only Cancel may be called from another thread.
class HomeClient {
 public:
  HomeClient(Dialler dialler, pb::Caller caller);
  ~HomeClient();

  absl::StatusOr<pb::Listing> ListCode();
  absl::Status Fetch(pb::FetchRequest request,
                     absl::FunctionRef<absl::Status(const pb::Parcel&)> on_parcel);

  // Opens a delivery, which lasts until an error or another call. Returns what home holds.
  absl::StatusOr<pb::Listing> BeginDelivery(pb::Delivery first);
  // With a commit, it returns once that is durable.
  absl::Status Deliver(const pb::Delivery& delivery);
  void HangUp();

  // Ends the call under way, and fails every later one.
  void Cancel();

 private:
  struct Call;

  absl::Status BeginCall();
  absl::Status EndCall(const absl::Status& status);
  absl::Status EndDelivery();

  const Dialler dialler_;
  const pb::Caller caller_;
  Access access_;
  std::shared_ptr<grpc::Channel> channel_;

  // Held to change `call_`, and to use it from another thread.
  std::mutex mutex_;
  std::unique_ptr<Call> call_;
  bool cancelled_ = false;
};

}  // namespace seedbed
