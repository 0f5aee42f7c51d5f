#include "cli/client/client.h"

#include <chrono>
#include <mutex>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/rpc/channel.h"
#include "seedbed/v1/runs.grpc.pb.h"

namespace seedbed {

namespace {

absl::Status Explain(const absl::Status& status, const Access& access, const std::string& origin) {
  const std::string who =
      absl::StrCat("the coordinator at ", access.address, ", named in ", origin);
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
    return {status.code(),
            absl::StrCat(who, ", refused: ", status.message(), "; copy its access.json again")};
  }
  if (!absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status)) return status;
  if (absl::StrContains(status.message(), "andshake failed")) {
    return absl::UnavailableError(absl::StrCat(
        who,
        ", does not have that file's certificate; copy its access.json again, or use --local"));
  }
  if (const absl::Status named = CheckName(access); !named.ok()) {
    return Annotate(named, who);
  }
  const absl::string_view message = status.message();
  const size_t last_part = message.rfind(": ");
  return absl::UnavailableError(absl::StrCat(
      who, ", does not answer (",
      last_part == message.npos ? message : message.substr(last_part + 2),
      "); start it with 'seedbed coordinator', or use --local for runs on this machine"));
}

}  // namespace

struct Client::Stub {
  // A route with its channel.
  struct Line {
    explicit Line(Route to)
        : route(std::move(to)),
          runs(pb::Runs::NewStub(Dial(
              route.local_socket.empty() ? route.access : Access{.address = route.local_socket}))) {
    }

    const Route route;
    const std::unique_ptr<pb::Runs::Stub> runs;
  };

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (pb::Runs::Stub::*method)(grpc::ClientContext*,
                                                                       const Request&, Response*),
                                const Request& request, int timeout_s = 15) {
    const std::shared_ptr<const Line> used = CurrentLine();
    grpc::ClientContext context;
    Authorize(used->route.access, &context);
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(timeout_s));
    Response response;
    RETURN_IF_ERROR(Conclude(*used, (*used->runs.*method)(&context, request, &response)));
    return response;
  }

  std::shared_ptr<const Line> CurrentLine() {
    const std::lock_guard lock(mutex);
    if (std::exchange(last_call_failed, false) && look_again) {
      const absl::StatusOr<Route> route = look_again();
      if (route.ok() && *route != line->route) line = std::make_shared<Line>(*route);
    }
    return line;
  }

  absl::Status Conclude(const Line& used, const grpc::Status& result) {
    absl::Status status = Explain(FromGrpc(result), used.route.access, origin);
    const std::lock_guard lock(mutex);
    last_call_failed |= absl::IsUnavailable(status) || absl::IsUnauthenticated(status);
    return status;
  }

  const std::string origin;
  const std::function<absl::StatusOr<Route>()> look_again;

  std::mutex mutex;
  std::shared_ptr<const Line> line;
  bool last_call_failed = false;
  std::set<grpc::ClientContext*> watches;
  bool stopped = false;
};

Client::Client(Route route, std::string origin, std::function<absl::StatusOr<Route>()> look_again)
    : stub_(new Stub{.origin = std::move(origin),
                     .look_again = std::move(look_again),
                     .line = std::make_shared<Stub::Line>(std::move(route))}) {}

Client::~Client() = default;

absl::StatusOr<pb::PoolStatus> Client::GetStatus() {
  return stub_->Call(&pb::Runs::Stub::GetStatus, pb::GetStatusRequest());
}

absl::StatusOr<pb::Run> Client::GetHeader(const std::string& run) {
  pb::GetRunRequest request;
  request.set_run(run);
  request.set_page_size(1);
  ASSIGN_OR_RETURN(pb::GetRunResponse page, stub_->Call(&pb::Runs::Stub::GetRun, request));
  page.mutable_run()->clear_tasks();
  return page.run();
}

absl::StatusOr<pb::Run> Client::GetRun(const std::string& run) {
  pb::GetRunRequest request;
  request.set_run(run);
  request.set_page_size(10'000);
  pb::Run whole;
  do {
    ASSIGN_OR_RETURN(pb::GetRunResponse page, stub_->Call(&pb::Runs::Stub::GetRun, request));
    if (whole.id().empty()) {
      whole.Swap(page.mutable_run());
    } else {
      whole.mutable_tasks()->MergeFrom(page.run().tasks());
    }
    request.set_run(whole.id());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return whole;
}

absl::Status Client::Submit(const pb::SubmitRequest& request) {
  return stub_->Call(&pb::Runs::Stub::Submit, request, /*timeout_s=*/120).status();
}

absl::Status Client::Cancel(const pb::CancelRequest& request) {
  return stub_->Call(&pb::Runs::Stub::Cancel, request).status();
}

absl::Status Client::ManageWorker(const pb::ManageWorkerRequest& request) {
  return stub_->Call(&pb::Runs::Stub::ManageWorker, request).status();
}

absl::Status Client::WatchRun(const std::string& run,
                              const std::function<void(const pb::RunUpdate&)>& on_update) {
  const std::shared_ptr<const Stub::Line> line = stub_->CurrentLine();
  grpc::ClientContext context;
  Authorize(line->route.access, &context);
  std::unique_lock lock(stub_->mutex);
  if (stub_->stopped) return absl::CancelledError();
  stub_->watches.insert(&context);
  lock.unlock();

  pb::WatchRunRequest request;
  request.set_run(run);
  const auto reader = line->runs->WatchRun(&context, request);
  for (pb::RunUpdate update; reader->Read(&update);) on_update(update);
  absl::Status status = stub_->Conclude(*line, reader->Finish());

  lock.lock();
  stub_->watches.erase(&context);
  return status;
}

void Client::StopWatching() {
  const std::lock_guard lock(stub_->mutex);
  stub_->stopped = true;
  for (grpc::ClientContext* context : stub_->watches) context->TryCancel();
}

}  // namespace seedbed
