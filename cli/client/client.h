#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/rpc/access.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed {

struct Route {
  Access access;
  // If not empty, it is dialled in place of the address.
  std::string local_socket;

  bool operator==(const Route&) const = default;
};

// Calls to one coordinator, without gRPC's headers. Thread-safe. Making one starts threads, after
// which this process must not fork.
class Client {
 public:
  // `origin` is the access file's path, for messages. After a call that did not get through,
  // `look_again` gives the route for the next, since a coordinator may come back elsewhere.
  Client(Route route, std::string origin,
         std::function<absl::StatusOr<Route>()> look_again = nullptr);
  ~Client();

  absl::StatusOr<pb::PoolStatus> GetStatus();
  // Without its tasks; with them all.
  absl::StatusOr<pb::Run> GetHeader(const std::string& run);
  absl::StatusOr<pb::Run> GetRun(const std::string& run);
  absl::Status Submit(const pb::SubmitRequest& request);
  absl::Status Cancel(const pb::CancelRequest& request);
  absl::Status ManageWorker(const pb::ManageWorkerRequest& request);

  // One stream: returns once the run has ended, the stream breaks, or StopWatching is called.
  absl::Status WatchRun(const std::string& run,
                        const std::function<void(const pb::RunUpdate&)>& on_update);
  // Ends present and future WatchRun calls with kCancelled.
  void StopWatching();

 private:
  struct Stub;
  std::unique_ptr<Stub> stub_;
};

}  // namespace seedbed
