#include "cli/client/host_process.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "cli/client/live_hosts.h"
#include "cli/client/run_index.h"
#include "cli/client/sources.h"
#include "cli/client/ssh_hosts.h"
#include "common/base/clock.h"
#include "common/base/endpoint.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/os/network.h"
#include "common/os/signals.h"
#include "common/run/resources.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "coordinator/coordinator.h"
#include "worker/daemon/worker.h"

namespace seedbed {
namespace {

constexpr int kLingerMs = 5000;
constexpr int64_t kOwedRecordMs = 15'000;
constexpr int64_t kJoiningMs = 5000;
constexpr int64_t kJobSilenceMs = 300'000;

// Renews the claim's note, so that other machines can tell that the host lives. Its thread ends
// only with the process.
class Heartbeat {
 public:
  Heartbeat(Fd claim, ClaimNote note) : claim_(std::move(claim)), note_(std::move(note)) {}

  int claim() const { return claim_.get(); }

  void Start() {
    std::thread([this] {
      while (true) {
        std::this_thread::sleep_for(std::chrono::milliseconds(ClaimNote::kRenewalMs));
        const std::lock_guard lock(mutex_);
        if (note_.serving) note_.Renew(claim_).IgnoreError();
      }
    }).detach();
  }

  // Leaves word that nothing is running, and that no --on-finish is due.
  void Finish() {
    const std::lock_guard lock(mutex_);
    note_.serving = false;
    note_.Renew(claim_).IgnoreError();
  }

 private:
  const Fd claim_;
  std::mutex mutex_;
  ClaimNote note_;
};

class HostProcess {
 public:
  HostProcess(const pb::RunSpec& spec, Fd parent_pipe, Fd claim, ClaimNote note)
      : run_id_(spec.id()),
        run_dir_(spec.dir()),
        parent_pipe_(std::move(parent_pipe)),
        heartbeat_(std::move(claim), std::move(note)) {}

  absl::Status StartWithWorker(const Access& access, const Credentials& credentials,
                               const pb::Machine& machine) {
    ASSIGN_OR_RETURN(ForkServer fork_server, ForkServer::Start(heartbeat_.claim()));
    awaits_own_worker_ = true;
    RETURN_IF_ERROR(StartCoordinator(access, {.credentials = credentials}));
    return StartWorker(std::move(fork_server), access, machine);
  }

  absl::Status StartForSsh(const Access& access, const Credentials& credentials,
                           const pb::RunSpec& spec, SshWorkers workers) {
    // Its keepers outlive it without the claim, which a successor needs.
    ASSIGN_OR_RETURN(ForkServer fork_server, ForkServer::Start());
    state_dir_ = SshStateDir(run_id_, spec.generation());
    RETURN_IF_ERROR(MakeDirectories(SeedbedHome(), 0700));
    RETURN_IF_ERROR(MakeDirectories(state_dir_, 0700));
    RETURN_IF_ERROR(
        StartCoordinator(access, {.lifetime = Lifetime::kStanding,
                                  .database = JoinPath(state_dir_, "coordinator.db"),
                                  .credentials = credentials,
                                  .worker_timeout_ms = spec.ssh().worker_timeout_ms()}));
    if (workers.takes_back && !HasRun()) {
      RemoveTree(state_dir_).IgnoreError();
      return absl::NotFoundError("the run was never started");
    }
    const int64_t expected = std::ssize(workers.sessions) + 1;
    RETURN_IF_ERROR(coordinator_->ServeHosts(spec, std::move(workers.sessions)));
    RETURN_IF_ERROR(StartWorker(std::move(fork_server), access, workers.machine));
    AwaitWorkers(expected);
    if (const absl::Status fits = CheckSomeHostFits(spec); !fits.ok() && !workers.takes_back) {
      coordinator_->DismissHosts();
      RemoveTree(state_dir_).IgnoreError();
      return fits;
    }
    SayReady();
    return absl::OkStatus();
  }

  absl::Status StartForSlurm(const Access& access, const Credentials& credentials,
                             const std::string& name, const std::string& access_path) {
    RETURN_IF_ERROR(
        StartCoordinator(access, {.credentials = credentials, .worker_timeout_ms = kJobSilenceMs}));
    ASSIGN_OR_RETURN(const int port, coordinator_->Listen("0.0.0.0:0"));
    Access remote = {.address = Endpoint{name, port}.ToString(),
                     .certificate = credentials.certificate,
                     .token = credentials.token};
    if (name == HostName()) remote.fallback_addresses = OwnAddresses(port);
    // So that the run can be followed and cancelled from any login node.
    RETURN_IF_ERROR(WriteAccess(access_path, remote));
    coordinator_->Advertise(remote);
    SayReady();
    return absl::OkStatus();
  }

  // Returns once the run is finalized, or its submitter has gone without submitting it.
  void Serve() {
    pollfd events[] = {
        {finished_.get(), POLLIN, 0}, {parent_pipe_.get(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}};
    auto& [finished, parent_pipe, signals] = events;
    bool signalled = false;
    heartbeat_.Start();
    for (bool going = true; going && finished.revents == 0;) {
      if (poll(events, 3, -1) < 0) continue;
      if (char byte = 0; parent_pipe.revents != 0) {
        if (read(parent_pipe.fd, &byte, 1) != 1) going = OnSubmitterGone();
        parent_pipe.fd = -1;
      }
      if (signals_.Take() != 0) {
        going = Cancel("its host process was told to stop", std::exchange(signalled, true));
      }
    }
    if (finalized_) {
      heartbeat_.Finish();
      IndexIfMoved();
    }
    UnregisterHost(run_id_);
    if (worker_ != nullptr) worker_->Leave("its run has ended");
    AwaitRecord();
    if (worker_ != nullptr) worker_thread_.join();
    // A short run can end before its submitter has heard that it began.
    if (parent_pipe.fd >= 0) poll(&parent_pipe, 1, kLingerMs);
    const bool is_over = finalized_ || !HasRun();
    if (!HasRun()) coordinator_->DismissHosts();
    coordinator_.reset();
    if (is_over && KeepsState()) RemoveTree(state_dir_).IgnoreError();
  }

  void Complain(const absl::Status& error) {
    UnregisterHost(run_id_);
    WriteAll(parent_pipe_.get(), error.message(), "").IgnoreError();
  }

 private:
  absl::Status StartCoordinator(const Access& access, CoordinatorOptions options) {
    finished_.Reset(eventfd(0, EFD_CLOEXEC));
    options.observers = {std::bind_front(&HostProcess::Observe, this)};
    options.find_checkpoint = NewestCheckpointIn;
    ASSIGN_OR_RETURN(coordinator_, Coordinator::Start(std::move(options)));
    RETURN_IF_ERROR(coordinator_->Listen(access.address).status());
    // Where SEEDBED_HOME cannot be written, the submitter has said so.
    RegisterHost(run_id_, run_dir_, access).IgnoreError();
    return absl::OkStatus();
  }

  absl::Status StartWorker(ForkServer fork_server, const Access& access,
                           const pb::Machine& machine) {
    const auto dial = [channel = coordinator_->InProcessChannel()](const Access&) {
      return channel;
    };
    ASSIGN_OR_RETURN(worker_,
                     Worker::Create(std::move(fork_server), {.access = [access] { return access; },
                                                             .dial = dial,
                                                             .machine = machine,
                                                             .state_dir = state_dir_,
                                                             .description = "run " + run_id_}));
    worker_thread_ = std::thread([this] {
      if (const absl::Status status = worker_->Run(); !status.ok()) LogError(status.message());
      eventfd_write(finished_.get(), 1);
    });
    return absl::OkStatus();
  }

  // So that the first seeds are placed with all of them in view.
  void AwaitWorkers(int64_t count) const {
    for (const int64_t deadline_ms = SteadyMs() + kJoiningMs; SteadyMs() < deadline_ms;) {
      const std::vector<pb::Worker> workers = coordinator_->pool().Workers();
      if (std::ranges::count(workers, pb::WORKER_STATE_READY, &pb::Worker::state) >= count) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  // Only a host's worker knows whether it sees the run directory.
  absl::Status CheckSomeHostFits(const pb::RunSpec& spec) const {
    const std::vector<pb::Worker> workers = coordinator_->pool().Workers();
    const auto has_workspace = [](const pb::Worker& it) { return it.machine().workspace(); };
    if (!NeedsHome(spec) ||
        std::ranges::count_if(workers, has_workspace) < spec.ssh().hosts_size()) {
      return absl::OkStatus();
    }
    return Invalid(
        "none of the hosts sees the run directory, which --each and --no-snapshot need; ",
        "add 'local' to --ssh, or drop it");
  }

  bool KeepsState() const { return !state_dir_.empty(); }
  bool HasRun() const { return coordinator_->pool().Resolve(run_id_).ok(); }

  // Returns as Cancel does. A run under --ssh goes on, as one on a cluster would.
  bool OnSubmitterGone() {
    if (KeepsState() && HasRun()) return true;
    return Cancel("the command that started it was killed", false);
  }

  // So that the run's id still leads to it. The lock's descriptor has followed the directory.
  void IndexIfMoved() const {
    const auto holds_run = [&](const std::string& dir) {
      return RunFiles(dir).ReadId().value_or("") == run_id_;
    };
    if (holds_run(run_dir_)) return;
    std::error_code gone;
    const std::string lock =
        std::filesystem::canonical(absl::StrCat("/proc/self/fd/", heartbeat_.claim()), gone);
    if (const std::string dir = DirName(DirName(lock)); !gone && holds_run(dir))
      MoveInIndex(run_id_, dir);
  }

  // On a full disk this process has the only copy of the final record. That is worth a long wait if
  // a seed has finished; else `resume` loses nothing by rebuilding it.
  void AwaitRecord() {
    const int64_t deadline_ms = SteadyMs() + kOwedRecordMs;
    while (coordinator_->OwesRecord(run_id_) && signals_.Take(100) == 0) {
      const std::optional<RunView> view = coordinator_->pool().View(run_id_);
      if (SteadyMs() >= deadline_ms && (!view || view->row().counts().succeeded() == 0)) return;
    }
  }

  void SayReady() const { send(parent_pipe_.get(), &kHostIsReady, 1, MSG_NOSIGNAL); }

  void Observe(const core::Effects& effects) {
    if (!effects.changes.workers.empty() && awaits_own_worker_.exchange(false)) SayReady();
    for (const core::RunChange& change : effects.changes.runs) {
      if (!change.row.finalized() || change.plan->spec.id() != run_id_) continue;
      finalized_ = true;
      eventfd_write(finished_.get(), 1);
    }
  }

  // Returns false if the run has not been submitted, so that there is nothing to wait for.
  bool Cancel(const char* reason, bool force) {
    core::CancelRequested event;
    event.request.set_run(run_id_);
    event.request.set_force(force);
    event.request.set_reason(reason);
    // Looked up before the cancellation is posted, which would miss a run submitted in between.
    const bool submitted = HasRun();
    coordinator_->engine().Post(std::move(event));
    return submitted;
  }

  const std::string run_id_;
  const std::string run_dir_;
  const Fd parent_pipe_;
  Heartbeat heartbeat_;
  const SignalQueue signals_{SIGINT, SIGTERM};
  // Only under --ssh.
  std::string state_dir_;
  Fd finished_;
  std::atomic<bool> awaits_own_worker_ = false;
  std::atomic<bool> finalized_ = false;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Worker> worker_;
  std::thread worker_thread_;
};

}  // namespace

bool RunHostProcess(const pb::RunSpec& spec, const Access& access, const Credentials& credentials,
                    EmbeddedWorkers workers, Fd parent_pipe, Fd claim, ClaimNote note) {
  // It is never destroyed, since its heartbeat's thread ends only with the process.
  static HostProcess& host =
      *new HostProcess(spec, std::move(parent_pipe), std::move(claim), std::move(note));
  absl::Status started;
  if (const auto* machine = std::get_if<pb::Machine>(&workers)) {
    started = host.StartWithWorker(access, credentials, *machine);
  } else if (auto* hosts = std::get_if<SshWorkers>(&workers)) {
    started = host.StartForSsh(access, credentials, spec, std::move(*hosts));
  } else {
    started = host.StartForSlurm(access, credentials, std::get<std::string>(workers),
                                 EmbeddedAccessPath(spec.dir()));
  }
  if (started.ok()) {
    host.Serve();
  } else {
    host.Complain(started);
  }
  return started.ok();
}

}  // namespace seedbed
