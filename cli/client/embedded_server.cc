#include "cli/client/embedded_server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "cli/client/live_hosts.h"
#include "cli/client/run_index.h"
#include "cli/client/sources.h"
#include "cli/client/ssh_hosts.h"
#include "common/base/clock.h"
#include "common/base/endpoint.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/os/descriptors.h"
#include "common/os/files.h"
#include "common/os/limits.h"
#include "common/os/network.h"
#include "common/os/signals.h"
#include "common/os/unix_socket.h"
#include "common/run/resources.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "coordinator/coordinator.h"
#include "worker/daemon/worker.h"

namespace seedbed {
namespace {

constexpr char kHostIsReady = '\n';
constexpr int kLingerMs = 5000;
constexpr int64_t kOwedRecordMs = 15'000;
constexpr int64_t kJoiningMs = 5000;
constexpr int64_t kJobSilenceMs = 300'000;

// A new folder of mode 0700, with a path short and plain enough for a socket's address.
absl::StatusOr<std::string> MakeSocketDir(const std::string& run_dir) {
  for (const std::string& parent : {GetEnv("TMPDIR").value_or(""), std::string("/tmp"),
                                    std::string("/dev/shm"), JoinPath(run_dir, kPrivateFolder)}) {
    std::string dir = JoinPath(parent, "seedbed-XXXXXX");
    if (IsSocketAddress(JoinPath(dir, "socket")) && mkdtemp(dir.data()) != nullptr) return dir;
  }
  return ErrnoError("make a folder for the run's socket in", "TMPDIR, /tmp or /dev/shm");
}

// Lets go of the submitter's terminal, pipes and signal handlers.
void BecomeDaemon(const std::string& log_path, std::vector<int> kept) {
  setsid();
  prctl(PR_SET_NAME, "seedbed-host");
  for (const int signal : {SIGINT, SIGTERM, SIGWINCH}) {
    std::signal(signal, SIG_IGN);  // Drops one that came for the submitter's process group.
    std::signal(signal, SIG_DFL);
  }
  std::signal(SIGHUP, SIG_IGN);
  DropStandardStreams();
  const int log = open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (log >= 0) dup2(log, STDERR_FILENO);
  StartBackgroundLog();
  CloseDescriptorsExcept(std::move(kept));
}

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
    ready_ = true;  // The workers that the database lists have not joined.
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
    ready_ = false;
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
    if (is_over && !state_dir_.empty()) RemoveTree(state_dir_).IgnoreError();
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

  bool HasRun() const { return coordinator_->pool().Resolve(run_id_).ok(); }

  // Returns as Cancel does. A run under --ssh goes on, as one on a cluster would.
  bool OnSubmitterGone() {
    if (!state_dir_.empty() && HasRun()) return true;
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

  void SayReady() {
    if (!ready_.exchange(true)) send(parent_pipe_.get(), &kHostIsReady, 1, MSG_NOSIGNAL);
  }

  void Observe(const core::Effects& effects) {
    if (!effects.changes.workers.empty()) SayReady();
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
  std::atomic<bool> ready_ = false;
  std::atomic<bool> finalized_ = false;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Worker> worker_;
  std::thread worker_thread_;
};

absl::Status AwaitHost(int parent_pipe, const std::string& log_path) {
  const Waiting waiting("the run's host process to start");
  std::string said;
  for (char byte = 0; said.empty() || said[0] != kHostIsReady;) {
    const ssize_t count = read(parent_pipe, &byte, 1);
    if (count == 1) said += byte;
    if (count == 0 || (count < 0 && errno != EINTR)) {
      return absl::InternalError(said.empty() ? "the run's host process died as it started: " +
                                                    ReadFile(log_path).value_or("")
                                              : said);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EmbeddedServer> StartEmbeddedServer(const pb::RunSpec& spec, EmbeddedWorkers workers,
                                                   Fd claim, ClaimNote note) {
  ASSIGN_OR_RETURN(const std::string socket_dir, MakeSocketDir(spec.dir()));
  absl::Cleanup remove_socket = [&] { RemoveTree(socket_dir).IgnoreError(); };
  const pb::Machine* machine = std::get_if<pb::Machine>(&workers);
  const std::string* advertised = std::get_if<std::string>(&workers);
  SshWorkers* hosts = std::get_if<SshWorkers>(&workers);
  ASSIGN_OR_RETURN(const Credentials credentials,
                   advertised == nullptr ? Credentials::Plain() : Credentials::Generate());
  const Access access{.address = "unix:" + JoinPath(socket_dir, "socket"),
                      .token = credentials.token};
  const std::string log_path = EmbeddedLogPath(spec.dir());
  RETURN_IF_ERROR(WriteAccess(EmbeddedAccessPath(spec.dir()), access));
  ASSIGN_OR_RETURN(auto ends, SocketPair(SOCK_STREAM));
  auto& [ours, theirs] = ends;

  const WaitAnnouncer announcer = SetWaitAnnouncer(nullptr);
  const pid_t pid = fork();
  if (pid != 0) SetWaitAnnouncer(announcer);
  if (pid < 0) return ErrnoError("start the run's host process");
  if (pid == 0) {
    std::vector<int> kept = {theirs.get(), claim.get()};
    for (size_t at = 0; hosts != nullptr && at < hosts->sessions.size(); ++at) {
      std::ranges::copy(hosts->sessions[at].descriptors(), std::back_inserter(kept));
    }
    BecomeDaemon(log_path, std::move(kept));
    // Keeps ClearAwayKilledHost, and systemd's cleaning of /tmp, away from a live run's socket.
    flock(open(socket_dir.c_str(), O_RDONLY | O_CLOEXEC), LOCK_SH);
    // Each running task takes one. A Slurm job would inherit the limit from sbatch.
    if (advertised == nullptr) RaiseDescriptorLimit();
    HostProcess host(spec, std::move(theirs), std::move(claim), std::move(note));
    const absl::Status started =
        machine != nullptr ? host.StartWithWorker(access, credentials, *machine)
        : hosts != nullptr
            ? host.StartForSsh(access, credentials, spec, std::move(*hosts))
            : host.StartForSlurm(access, credentials, *advertised, EmbeddedAccessPath(spec.dir()));
    if (started.ok()) {
      host.Serve();
    } else {
      host.Complain(started);
    }
    std::move(remove_socket).Invoke();
    EndBackgroundLog();
    _exit(started.ok() ? 0 : 1);
  }
  theirs.Reset();
  claim.Reset();
  // Made before the wait, so that gRPC's start-up here overlaps the host's.
  auto client =
      std::make_shared<Client>(Route{.access = access, .pid = pid}, EmbeddedAccessPath(spec.dir()));
  RETURN_IF_ERROR(AwaitHost(ours.get(), log_path));
  std::move(remove_socket).Cancel();
  return EmbeddedServer{std::move(client), std::move(ours)};
}

}  // namespace seedbed
