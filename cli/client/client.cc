#include "cli/client/client.h"

#include <chrono>
#include <mutex>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/os/limits.h"
#include "common/rpc/channel.h"
#include "seedbed/v1/runs.grpc.pb.h"

namespace seedbed {

namespace {

// How long a watched run may be quiet before its coordinator is asked: at first, and from then on.
constexpr int64_t kFirstQuietMs = 2000;
constexpr int64_t kLaterQuietMs = 5000;

struct CallOptions {
  int64_t timeout_ms;
  // For a Waiting; by default the coordinator.
  std::string awaited;
  bool for_watch = false;
};

pb::GetRunRequest HeaderRequest(const std::string& run) {
  pb::GetRunRequest request;
  request.set_run(run);
  request.set_page_size(1);
  return request;
}

std::chrono::system_clock::time_point DeadlineIn(int64_t ms) {
  return std::chrono::system_clock::now() + std::chrono::milliseconds(ms);
}

bool LeadsToHost(const Route& route) { return absl::StartsWith(route.access.address, "unix:"); }

std::string NameOf(const Route& route) {
  return LeadsToHost(route) ? "the run's host process"
                            : "the coordinator at " + route.access.address;
}

// What to do about a coordinator that takes a connection and says nothing.
std::string RemedyForSilence(const Route& route) {
  if (route.pid == 0) return "see whether it is stopped, or its machine is down";
  return absl::StrCat("if it is stopped, continue it with: kill -CONT ", route.pid);
}

absl::Status Explain(const absl::Status& status, const Route& route, const std::string& origin) {
  const std::string who = absl::StrCat(NameOf(route), ", named in ", origin);
  if (absl::IsDeadlineExceeded(status)) {
    return absl::UnavailableError(absl::StrCat(who, ", does not answer; ", RemedyForSilence(route),
                                               LeadsToHost(route) ? "" : "; or use --local"));
  }
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
    return {status.code(),
            absl::StrCat(who, ", refused: ", status.message(), "; copy its access.json again")};
  }
  if (!absl::IsUnavailable(status)) return status;
  if (LeadsToHost(route)) return absl::UnavailableError(NameOf(route) + " has gone");
  if (absl::StrContains(status.message(), "andshake failed")) {
    return absl::UnavailableError(absl::StrCat(
        who,
        ", does not have that file's certificate; copy its access.json again, or use --local"));
  }
  if (const absl::Status named = CheckName(route.access); !named.ok()) {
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
          awaited(absl::StrCat(NameOf(route), "; ", RemedyForSilence(route))),
          runs(pb::Runs::NewStub(route.connection
                                     ? ChannelOverLocalSocket(std::move(*route.connection))
                                     : Dial(route.access))) {}

    const Route route;
    const std::string awaited;
    const std::unique_ptr<pb::Runs::Stub> runs;
  };

  // Of one call. StopWatching ends those that are made for a watch.
  class Context : public grpc::ClientContext {
   public:
    Context(Stub& stub, const Line& line, bool for_watch) : stub_(stub) {
      Authorize(line.route.access, this);
      const std::lock_guard lock(stub_.mutex);
      if (for_watch) stub_.calls.insert(this);
      if (for_watch && stub_.stopped) TryCancel();
    }
    ~Context() {
      const std::lock_guard lock(stub_.mutex);
      stub_.calls.erase(this);
    }

   private:
    Stub& stub_;
  };

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (pb::Runs::Stub::*method)(grpc::ClientContext*,
                                                                       const Request&, Response*),
                                const Request& request, const CallOptions& how) {
    const std::shared_ptr<const Line> used = CurrentLine();
    const Waiting waiting(how.awaited.empty() ? used->awaited : how.awaited);
    Context context(*this, *used, how.for_watch);
    context.set_deadline(DeadlineIn(how.timeout_ms));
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
    absl::Status status = Explain(FromGrpc(result), used.route, origin);
    const std::lock_guard lock(mutex);
    last_call_failed |= absl::IsUnavailable(status) || absl::IsUnauthenticated(status);
    return status;
  }

  const std::string origin;
  const std::function<absl::StatusOr<Route>()> look_again;

  std::mutex mutex;
  std::shared_ptr<const Line> line;
  bool last_call_failed = false;
  std::set<grpc::ClientContext*> calls;
  bool stopped = false;
};

Client::Client(Route route, std::string origin, std::function<absl::StatusOr<Route>()> look_again)
    : stub_(new Stub{.origin = std::move(origin),
                     .look_again = std::move(look_again),
                     .line = std::make_shared<Stub::Line>(std::move(route))}) {}

Client::~Client() = default;

absl::StatusOr<std::shared_ptr<Client>> Client::Make(
    Route route, std::string origin, std::function<absl::StatusOr<Route>()> look_again) {
  // The first client starts gRPC's threads, which later ones share.
  static const auto* const kHeadroom = new absl::Status(CheckHeadroom(Footprint::kClient));
  RETURN_IF_ERROR(*kHeadroom);
  return std::make_shared<Client>(std::move(route), std::move(origin), std::move(look_again));
}

absl::StatusOr<pb::PoolStatus> Client::GetStatus(int64_t timeout_ms) {
  return stub_->Call(&pb::Runs::Stub::GetStatus, pb::GetStatusRequest(), {timeout_ms});
}

absl::StatusOr<std::vector<pb::Run>> Client::ListRuns(pb::ListRunsRequest request) {
  constexpr int kRunsPerPage = 200;
  request.set_page_size(kRunsPerPage);
  std::vector<pb::Run> runs;
  do {
    ASSIGN_OR_RETURN(const pb::ListRunsResponse page,
                     stub_->Call(&pb::Runs::Stub::ListRuns, request, {kPatienceMs}));
    runs.insert(runs.end(), page.runs().begin(), page.runs().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return runs;
}

absl::StatusOr<pb::Run> Client::GetHeader(const std::string& run, int64_t timeout_ms) {
  ASSIGN_OR_RETURN(pb::GetRunResponse page,
                   stub_->Call(&pb::Runs::Stub::GetRun, HeaderRequest(run), {timeout_ms}));
  page.mutable_run()->clear_tasks();
  return page.run();
}

absl::Status Client::ReadRun(const std::string& run, OnPage on_page, int64_t timeout_ms) {
  pb::GetRunRequest request;
  request.set_run(run);
  request.set_page_size(5 * kTasksPerPage);
  do {
    ASSIGN_OR_RETURN(pb::GetRunResponse page,
                     stub_->Call(&pb::Runs::Stub::GetRun, request, {timeout_ms}));
    request.set_run(page.run().id());
    request.set_page_token(page.next_page_token());
    if (!on_page(std::move(*page.mutable_run()))) break;
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

absl::Status Client::Submit(const pb::SubmitRequest& request) {
  constexpr int64_t kSubmitPatienceMs = 120'000;
  const std::string awaited =
      NameOf(stub_->CurrentLine()->route) + " to take the run, and to write in its directory";
  return stub_->Call(&pb::Runs::Stub::Submit, request, {kSubmitPatienceMs, awaited}).status();
}

absl::StatusOr<pb::RunSpec> Client::GetSpec(const std::string& run) {
  pb::GetSpecRequest request;
  request.set_run(run);
  absl::StatusOr<pb::GetSpecResponse> response =
      stub_->Call(&pb::Runs::Stub::GetSpec, request, {kPatienceMs});
  if (absl::IsUnimplemented(response.status())) {
    return Invalid("the coordinator of run ", run, " is too old to change it; upgrade that");
  }
  RETURN_IF_ERROR(response.status());
  return std::move(*response->mutable_spec());
}

absl::StatusOr<pb::Run> Client::Amend(const pb::AmendRequest& request) {
  ASSIGN_OR_RETURN(pb::AmendResponse response,
                   stub_->Call(&pb::Runs::Stub::Amend, request, {2 * kPatienceMs}));
  return std::move(*response.mutable_run());
}

absl::Status Client::Cancel(const pb::CancelRequest& request, int64_t timeout_ms) {
  return stub_->Call(&pb::Runs::Stub::Cancel, request, {timeout_ms}).status();
}

absl::Status Client::ManageWorker(const pb::ManageWorkerRequest& request) {
  return stub_->Call(&pb::Runs::Stub::ManageWorker, request, {kPatienceMs}).status();
}

absl::Status Client::WatchRun(const std::string& run,
                              const std::function<void(const pb::RunUpdate&)>& on_update,
                              const std::function<void(const pb::Run&)>& on_quiet) {
  const std::shared_ptr<const Stub::Line> line = stub_->CurrentLine();
  grpc::CompletionQueue queue;
  Stub::Context context(*stub_, *line, /*for_watch=*/true);
  // One step is under way at a time, so its tag means nothing.
  void* tag = &queue;
  const auto step_succeeds = [&] {
    bool ok = false;
    for (int64_t quiet_ms = kFirstQuietMs;
         queue.AsyncNext(&tag, &ok, DeadlineIn(quiet_ms)) == grpc::CompletionQueue::TIMEOUT;
         quiet_ms = kLaterQuietMs) {
      // The patience is long, so that a coordinator that stays silent is seldom named again.
      const auto page = stub_->Call(&pb::Runs::Stub::GetRun, HeaderRequest(run),
                                    {.timeout_ms = 20 * kPatienceMs, .for_watch = true});
      if (page.ok()) on_quiet(page->run());
    }
    return ok;
  };

  pb::WatchRunRequest request;
  request.set_run(run);
  const auto reader = line->runs->AsyncWatchRun(&context, request, &queue, tag);
  pb::RunUpdate update;
  for (bool open = step_succeeds(); open;) {
    reader->Read(&update, tag);
    open = step_succeeds();
    if (open) on_update(update);
  }
  grpc::Status result;
  reader->Finish(&result, tag);
  step_succeeds();
  return stub_->Conclude(*line, result);
}

void Client::StopWatching() {
  const std::lock_guard lock(stub_->mutex);
  stub_->stopped = true;
  for (grpc::ClientContext* context : stub_->calls) context->TryCancel();
}

}  // namespace seedbed
