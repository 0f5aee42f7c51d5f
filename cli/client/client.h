#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/rpc/access.h"
#include "common/rundir/saved_run.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed {

struct Route {
  Access access;
  // If there is one, a client takes it over, in place of dialling the address. So such a route
  // serves one client, and differs from any that is found later.
  std::shared_ptr<Fd> connection;
  // The coordinator's process, where it is known to be on this machine; else 0.
  pid_t pid = 0;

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
  // The same, once CheckHeadroom has allowed it.
  static absl::StatusOr<std::shared_ptr<Client>> Make(
      Route route, std::string origin, std::function<absl::StatusOr<Route>()> look_again = nullptr);

  // A call that is not answered in time is kUnavailable.
  static constexpr int64_t kPatienceMs = 15'000;
  absl::StatusOr<pb::PoolStatus> GetStatus(int64_t timeout_ms = kPatienceMs);
  // All of them, newest first and without their tasks.
  absl::StatusOr<std::vector<pb::Run>> ListRuns(pb::ListRunsRequest request);
  // Without its tasks.
  absl::StatusOr<pb::Run> GetHeader(const std::string& run, int64_t timeout_ms = kPatienceMs);
  absl::Status ReadRun(const std::string& run, OnPage on_page, int64_t timeout_ms = kPatienceMs);
  absl::Status Submit(const pb::SubmitRequest& request);
  absl::StatusOr<pb::RunSpec> GetSpec(const std::string& run);
  // Returns the run's header.
  absl::StatusOr<pb::Run> Amend(const pb::AmendRequest& request);
  absl::Status Cancel(const pb::CancelRequest& request, int64_t timeout_ms = kPatienceMs);
  absl::Status ManageWorker(const pb::ManageWorkerRequest& request);

  // One stream: returns once the run has ended, the stream breaks, or StopWatching is called.
  // While the stream is quiet, the run's header is asked for now and then, and goes to `on_quiet`.
  // That is how a coordinator that has stopped answering gets named.
  absl::Status WatchRun(const std::string& run,
                        const std::function<void(const pb::RunUpdate&)>& on_update,
                        const std::function<void(const pb::Run&)>& on_quiet);
  // Ends present and future WatchRun calls with kCancelled.
  void StopWatching();

 private:
  struct Stub;
  std::unique_ptr<Stub> stub_;
};

}  // namespace seedbed
