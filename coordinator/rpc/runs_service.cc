#include <algorithm>

#include "common/base/glance.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/rpc/channel.h"
#include "common/run/run_filter.h"
#include "common/run/validate.h"
#include "common/rundir/run_files.h"
#include "coordinator/rpc/services.h"
#include "seedbed/v1/runs.grpc.pb.h"

namespace seedbed {
namespace {

constexpr int64_t kMarkerPatienceMs = 5000;
constexpr int kTasksPerUpdate = 1000;
// A busy run's changes go to each watcher this often at most.
constexpr int64_t kUpdatePauseMs = 20;
// Each update repeats the variants, and all attempts of the tasks in it. The pause grows with
// those, so that updates take a small share of a core.
constexpr int kRepeatsPerPauseMs = 8;
// How soon a watcher that has hung up on a quiet run is noticed.
constexpr int64_t kWatcherCheckMs = 5000;

// However often it is submitted, a directory that hangs costs one thread, and none of the server's.
absl::Status AwaitDirectory(const std::string& dir, const std::string& id) {
  Glance<absl::Status> look(dir, [=] { return RunFiles(dir).AwaitVisible(id, kMarkerPatienceMs); });
  if (std::optional<absl::Status> seen = look.Await(SteadyMs() + (2 * kMarkerPatienceMs)))
    return *seen;
  return absl::FailedPreconditionError(absl::StrCat(
      "the file system at ", dir, " does not answer on ", HostName(),
      ", the coordinator's machine; try again once it does, or use another --run-dir"));
}

class RunsService : public pb::Runs::Service {
 public:
  explicit RunsService(const Backend& backend) : backend_(backend) {}

  grpc::Status GetStatus(grpc::ServerContext* context, const pb::GetStatusRequest* /*request*/,
                         pb::PoolStatus* response) override {
    return As(Role::kReader, context, [&] {
      *response = backend_.pool.Status();
      return absl::OkStatus();
    });
  }

  grpc::Status ListRuns(grpc::ServerContext* context, const pb::ListRunsRequest* request,
                        pb::ListRunsResponse* response) override {
    return As(Role::kReader, context, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(*response, backend_.pool.ListRuns(*request));
      return absl::OkStatus();
    });
  }

  grpc::Status GetRun(grpc::ServerContext* context, const pb::GetRunRequest* request,
                      pb::GetRunResponse* response) override {
    return As(Role::kReader, context, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(*response, backend_.pool.GetRun(*request));
      return absl::OkStatus();
    });
  }

  grpc::Status WatchRun(grpc::ServerContext* context, const pb::WatchRunRequest* request,
                        grpc::ServerWriter<pb::RunUpdate>* writer) override {
    return As(Role::kReader, context, [&] { return Watch(*context, request->run(), writer); });
  }

  grpc::Status Submit(grpc::ServerContext* context, const pb::SubmitRequest* request,
                      pb::SubmitResponse* /*response*/) override {
    return As(Role::kOwner, context, [&] { return Accept(*request); });
  }

  grpc::Status GetSpec(grpc::ServerContext* context, const pb::GetSpecRequest* request,
                       pb::GetSpecResponse* response) override {
    return As(Role::kOwner, context, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const RunView run, Find(request->run()));
      *response->mutable_spec() = run.spec();
      return absl::OkStatus();
    });
  }

  grpc::Status Amend(grpc::ServerContext* context, const pb::AmendRequest* request,
                     pb::AmendResponse* response) override {
    return As(Role::kOwner, context, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(*response->mutable_run(), Steer({*request}));
      return absl::OkStatus();
    });
  }

  grpc::Status Cancel(grpc::ServerContext* context, const pb::CancelRequest* request,
                      pb::CancelResponse* /*response*/) override {
    return As(Role::kOwner, context, [&]() -> absl::Status {
      core::CancelRequested event{*request};
      ASSIGN_OR_RETURN(*event.request.mutable_run(), backend_.pool.Resolve(request->run()));
      return backend_.engine.Call(std::move(event));
    });
  }

  grpc::Status ManageWorker(grpc::ServerContext* context, const pb::ManageWorkerRequest* request,
                            pb::ManageWorkerResponse* /*response*/) override {
    return As(Role::kOwner, context,
              [&] { return backend_.engine.Call(core::WorkerManaged{*request}); });
  }

 private:
  template <typename Work>
  grpc::Status As(Role role, const grpc::ServerContext* context, Work work) {
    const absl::Status allowed =
        RequireRole(role, backend_.credentials, context->client_metadata());
    return ToGrpc(allowed.ok() ? work() : allowed);
  }

  absl::StatusOr<RunView> Find(const std::string& name) const {
    ASSIGN_OR_RETURN(const std::string id, backend_.pool.Resolve(name));
    std::optional<RunView> run = backend_.pool.ViewWithoutTasks(id);
    if (!run) return NoSuchRun(id);
    return *std::move(run);
  }

  // Waits for the run directory too, which is all that an embedded server stores.
  absl::StatusOr<pb::Run> Steer(core::Amended event) {
    ASSIGN_OR_RETURN(const std::string id, backend_.pool.Resolve(event.request.run()));
    const pb::Amendment amendment = event.request.amendment();
    event.request.set_run(id);
    RETURN_IF_ERROR(backend_.engine.Call(std::move(event)));
    LogInfo("run ", id, " amended by ", Printable(amendment.who()), ": ",
            Printable(amendment.what()));
    ASSIGN_OR_RETURN(const RunView run, Find(id));
    pb::Run header = run.Header();
    if (!backend_.recorder.AwaitRevision(id, run.spec().revision())) {
      header.set_doubt("the change is made, but could not yet be written to the run directory");
    }
    return header;
  }

  absl::Status Accept(const pb::SubmitRequest& request) {
    const pb::RunSpec& spec = request.spec();
    RETURN_IF_ERROR(ValidateSpec(spec));
    RETURN_IF_ERROR(AwaitDirectory(spec.dir(), spec.id()));
    const auto plan = std::make_shared<const Plan>(spec);
    RETURN_IF_ERROR(backend_.engine.Call(
        core::Submitted{.plan = plan,
                        .environment = {request.environment().begin(), request.environment().end()},
                        .previous = {request.previous().begin(), request.previous().end()},
                        .nonce = request.nonce(),
                        .standings = {request.standings().begin(), request.standings().end()}}));
    LogInfo("run ", spec.id(), " submitted: ", Count(plan->roster.seed_count(), "seed"), " in ",
            spec.dir());
    backend_.recorder.AwaitFirstWrite(spec.id());
    return absl::OkStatus();
  }

  absl::Status Watch(const grpc::ServerContext& context, const std::string& run,
                     grpc::ServerWriter<pb::RunUpdate>* writer) {
    PoolView::Cursor cursor;
    ASSIGN_OR_RETURN(cursor.id, backend_.pool.Resolve(run));
    while (!context.IsCancelled()) {
      const absl::StatusOr<PoolView::News> news = backend_.pool.AwaitNews(&cursor, kWatcherCheckMs);
      if (absl::IsDeadlineExceeded(news.status())) continue;
      RETURN_IF_ERROR(news.status());
      if (!Send(*news, writer)) break;
      if (news->view.row().finalized()) return absl::OkStatus();
      backend_.pool.Pause(cursor, kUpdatePauseMs + news->view.CountRepeats() / kRepeatsPerPauseMs);
    }
    return absl::CancelledError();
  }

  bool Send(const PoolView::News& news, grpc::ServerWriter<pb::RunUpdate>* writer) const {
    pb::RunUpdate update;
    *update.mutable_run() = news.view.Header();
    // A finalized row keeps its trouble even when that is over.
    if (news.view.row().finalized() && backend_.recorder.Owes(update.run().id())) {
      update.mutable_run()->set_waiting_for(news.view.row().record_trouble());
    }
    for (const int id : news.ids) {
      if (update.run().tasks_size() == kTasksPerUpdate) {
        update.set_partial(true);
        if (!writer->Write(update)) return false;
        update.mutable_run()->clear_tasks();
      }
      *update.mutable_run()->add_tasks() = news.view.Task(id);
    }
    update.set_partial(false);
    return writer->Write(update);
  }

  const Backend backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRunsService(const Backend& backend) {
  return std::make_unique<RunsService>(backend);
}

}  // namespace seedbed
