#include "worker/keeper/keeper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "common/rundir/workspace.h"
#include "worker/core/worker_core.h"
#include "worker/hardware/gpu_lock.h"
#include "worker/hardware/gpus.h"
#include "worker/keeper/claims.h"
#include "worker/keeper/inbox.h"
#include "worker/keeper/post_mortem.h"
#include "worker/keeper/process_tree.h"
#include "worker/keeper/setup.h"
#include "worker/keeper/usage.h"
#include "worker/keeper/watchdog.h"
#include "worker/trainer/checkpoints.h"
#include "worker/trainer/invocation.h"

namespace seedbed {
namespace {

// How long a cluster worker waits for NFS to show a new run directory.
constexpr int64_t kRunDirectoryPatienceMs = 10'000;
constexpr int64_t kRecheckMs = 50;
// The built-in monitor's last pass is not cut short by a small --grace; nor, once its seeds have
// ended, by the usual one.
constexpr int64_t kHurriedLastPassMs = 30'000;
constexpr int64_t kLastPassMs = 300'000;
constexpr int64_t kExitRecordRetryMs = 5000;

class Keeper {
 public:
  Keeper(Inbox* inbox, const pb::Assignment& assignment)
      : inbox_(*inbox),
        assignment_(assignment),
        launch_(assignment.launch()),
        workspace_(assignment),
        report_(AcceptedReport(launch_, assignment.worker())),
        attempt_(*report_.mutable_attempt()) {}

  void Run() {
    if (launch_.lease_interval_ms() > 0) {
      inbox_.KeepLease(Fence(launch_.run_dir(), launch_.key()), launch_.lease_interval_ms());
    }
    const absl::Status status = Try();
    gpu_locks_.clear();
    if (!status.ok()) OnNotStarted(status);
    Conclude();
  }

 private:
  // An error means that the task's program never ran.
  absl::Status Try() {
    RETURN_IF_ERROR(TakeGpus());
    RETURN_IF_ERROR(AwaitRunDirectory());
    RETURN_IF_ERROR(CheckStillWanted());
    if (!IsDirectory(launch_.working_dir())) {
      return Invalid(HostName(), " has no directory ", launch_.working_dir(), " to start in");
    }
    ASSIGN_OR_RETURN(const PortClaim port, ClaimPort());
    attempt_.set_port(launch_.key().node_rank() > 0 ? launch_.master_port() : port.port);
    ASSIGN_OR_RETURN(Invocation invocation, PrepareInvocation(assignment_, workspace_,
                                                              attempt_.port(), inbox_.lifetime()));
    if (!launch_.setup().empty() && !launch_.command().builtin()) {
      RETURN_IF_ERROR(AwaitSetup(invocation.environment));
      RETURN_IF_ERROR(CheckStillWanted());
    }
    return RunTask(std::move(invocation));
  }

  // kAborted, which is a refusal, if another pool or program has them.
  absl::Status TakeGpus() {
    for (const pb::Gpu& gpu : assignment_.gpus()) {
      ASSIGN_OR_RETURN(gpu_locks_.emplace_back(),
                       LockGpu(gpu, assignment_.instance(), assignment_.holder()));
    }
    pb::Resources memory;
    memory.set_gpu_memory_bytes(launch_.resources().gpu_memory_bytes());
    if (memory.gpu_memory_bytes() == 0) return absl::OkStatus();
    // The sample that the placement rests on may be a minute old.
    pb::Machine machine;
    *machine.mutable_gpus() = assignment_.gpus();
    RefreshGpus(machine.mutable_gpus()).IgnoreError();
    const absl::Status room = Slots(machine).Check(memory, launch_.gpus());
    return room.ok() ? room : absl::AbortedError(room.message());
  }

  absl::Status AwaitRunDirectory() {
    const int64_t deadline = SteadyMs() + (IsStanding() ? kRunDirectoryPatienceMs : 0);
    while (true) {
      absl::Status seen = workspace_.AwaitVisible(kRecheckMs);
      sees_run_directory_ = seen.ok();
      if (seen.ok() || SteadyMs() >= deadline) return seen;
      Explain("waiting to see the run directory");
      inbox_.Wait(SteadyMs() + kRecheckMs);
      RETURN_IF_ERROR(CheckNotStopped());
    }
  }

  absl::Status CheckNotStopped() const {
    const std::optional<StopRequest>& stop = inbox_.stop();
    return stop && stop->mode != pb::Stop::MODE_FINISH ? absl::CancelledError() : absl::OkStatus();
  }

  absl::Status CheckStillWanted() {
    inbox_.Wait(0);
    inbox_.CheckLease();
    return CheckNotStopped();
  }

  absl::Status AwaitSetup(const Environment& environment) {
    SetupTurn turn(workspace_, launch_.number());
    while (true) {
      const absl::StatusOr<SetupTurn::State> state = turn.Take();
      if (!state.ok()) {
        SetTail(ReadFile(workspace_.SetupLogPath(), 1 << 20).value_or(""));
        return state.status();
      }
      if (*state == SetupTurn::State::kDone) return absl::OkStatus();
      report_.set_awaits_setup(true);
      Explain("waiting for --setup");
      if (*state == SetupTurn::State::kOurs) return RunSetup(turn, environment);
      inbox_.Wait(SteadyMs() + kRecheckMs);
      RETURN_IF_ERROR(CheckNotStopped());
    }
  }

  absl::Status RunSetup(const SetupTurn& turn, const Environment& environment) {
    ASSIGN_OR_RETURN(const OutputFile log, OutputFile::Open(workspace_.SetupLogPath()));
    ASSIGN_OR_RETURN(ProcessTree tree, ProcessTree::Start({.program = "/bin/sh",
                                                           .args = {"sh", "-c", launch_.setup()},
                                                           .environment = environment,
                                                           .working_dir = launch_.working_dir(),
                                                           .stdout_fd = log.fd(),
                                                           .stderr_fd = log.fd()}));
    Supervise(&tree, [] { return kNever; });
    RETURN_IF_ERROR(CheckNotStopped());
    absl::Status result;
    if (const int status = tree.status().value_or(0); status != 0) {
      SetTail(log.ReadEnd());
      result = Invalid("--setup ", DescribeEnd(status, ""), "; its output is in ",
                       workspace_.SetupLogPath());
    }
    turn.Record(result);
    return result;
  }

  absl::Status RunTask(Invocation invocation) {
    const TaskFiles& files = workspace_.files();
    ASSIGN_OR_RETURN(const OutputFile out, OutputFile::Open(files.stdout_path));
    ASSIGN_OR_RETURN(const OutputFile err, OutputFile::Open(files.stderr_path));
    ASSIGN_OR_RETURN(std::string program, FindTaskProgram(launch_, invocation));
    const std::optional<Checkpoint> before = NewestCheckpoint();
    const int64_t started_at_ms = NowMs();
    const int64_t start = SteadyMs();
    ASSIGN_OR_RETURN(ProcessTree tree,
                     ProcessTree::Start({.program = std::move(program),
                                         .args = std::move(invocation.args),
                                         .environment = std::move(invocation.environment),
                                         .working_dir = launch_.working_dir(),
                                         .stdout_fd = out.fd(),
                                         .stderr_fd = err.fd(),
                                         .block_sigint = launch_.command().builtin()}));
    attempt_.clear_reason();
    attempt_.set_pid(tree.leader());
    attempt_.set_started_at_ms(started_at_ms);
    attempt_.set_checkpoint(invocation.checkpoint);
    report_.set_phase(pb::AttemptReport::PHASE_RUNNING);
    inbox_.Report(report_);

    // The first node's logs count for a later one too, which often prints nothing itself.
    const TaskFiles first = workspace_.task().Files();
    Watchdog watchdog(launch_.kind() == pb::KIND_TRAIN ? launch_.stop() : pb::StopPolicy(),
                      {files.stdout_path, files.stderr_path, first.stdout_path, first.stderr_path},
                      files.dir);
    UsageMeter usage(&attempt_);
    const std::optional<StopRequest> obeyed = Supervise(&tree, [&] {
      if (std::optional<std::string> reason = watchdog.Check()) {
        inbox_.RequestStop({.outcome = pb::OUTCOME_TIMED_OUT, .reason = *std::move(reason)});
      }
      if (const std::optional<pb::GpuSample> sample = inbox_.TakeGpuSample()) usage.Add(*sample);
      return std::min(watchdog.due_at_ms(), usage.Poll());
    });

    const int64_t wall_ms = SteadyMs() - start;
    attempt_.set_wall_time_s(static_cast<double>(wall_ms) / 1000);
    attempt_.set_cpu_time_s(tree.cpu_time_s());
    attempt_.set_peak_rss_bytes(std::max(attempt_.peak_rss_bytes(), tree.largest_rss_bytes()));
    const int status = tree.status().value_or(0);
    Judge(status, obeyed ? obeyed : AwaitTermination(status, wall_ms), err);
    if (attempt_.outcome() == pb::OUTCOME_LOST) {
      const std::optional<Checkpoint> after = NewestCheckpoint();
      report_.set_made_progress(after && after != before);
    }
    return absl::OkStatus();
  }

  // Waits until the tree is gone, passing stops on to it. `tend` is called at each turn, and says
  // by when it wants the next. Returns the stop that reached the leader, if one did.
  std::optional<StopRequest> Supervise(ProcessTree* tree, absl::FunctionRef<int64_t()> tend) {
    std::optional<StopRequest> obeyed;
    while (tree->Reap()) {
      const int64_t tend_at_ms = tend();
      const std::optional<StopRequest>& stop = inbox_.stop();
      if (stop && (!obeyed || IsMoreUrgent(stop->mode, obeyed->mode))) {
        Deliver(*stop, tree);
        if (!tree->status()) obeyed = stop;
      }
      if (tree->stuck()) Explain("its processes will not die; a driver or file system may be hung");
      inbox_.Wait(std::min(tend_at_ms, tree->Enforce()));
    }
    return obeyed;
  }

  void Deliver(const StopRequest& stop, ProcessTree* tree) const {
    if (stop.mode == pb::Stop::MODE_KILL) {
      tree->Kill();
      return;
    }
    const int usual = launch_.stop().signal() != 0 ? launch_.stop().signal() : SIGINT;
    const int64_t last_pass_ms =
        stop.mode == pb::Stop::MODE_FINISH ? kLastPassMs : kHurriedLastPassMs;
    tree->Stop(stop.signal != 0 ? stop.signal : usual,
               std::max(launch_.stop().grace_ms(), launch_.command().builtin() ? last_pass_ms : 0));
  }

  // Slurm signals a job's processes one by one, so the task may end before our own SIGTERM comes.
  std::optional<StopRequest> AwaitTermination(int status, int64_t wall_ms) {
    if (assignment_.in_allocation()) {
      const bool likely = ShellExitCode(status) == 128 + SIGTERM;
      const int64_t deadline = SteadyMs() + (likely ? 1000 : std::min<int64_t>(wall_ms / 4, 250));
      while (!inbox_.terminated() && SteadyMs() < deadline) inbox_.Wait(deadline);
    }
    return inbox_.terminated() ? inbox_.stop() : std::nullopt;
  }

  void Judge(int status, const std::optional<StopRequest>& stop, const OutputFile& err) {
    attempt_.set_exit_code(ShellExitCode(status));
    attempt_.set_signal(WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    attempt_.clear_reason();
    const bool interrupted = attempt_.exit_code() == 128 + SIGINT;
    const bool stopped = stop && stop->mode != pb::Stop::MODE_FINISH;
    if (!stopped && (status == 0 || (stop && interrupted))) {
      attempt_.set_outcome(pb::OUTCOME_SUCCEEDED);
      return;
    }
    const std::string last_words = err.ReadEnd();
    SetTail(last_words);
    if (stopped) {
      SetOutcome(stop->outcome, stop->reason);
    } else if (interrupted) {
      SetOutcome(pb::OUTCOME_CANCELLED, "interrupted by a SIGINT that seedbed did not send");
    } else {
      SetOutcome(pb::OUTCOME_FAILED, DescribeEnd(status, last_words));
    }
  }

  void OnNotStarted(const absl::Status& why) {
    const std::optional<StopRequest>& stop = inbox_.stop();
    if (absl::IsAborted(why)) {
      report_.set_phase(pb::AttemptReport::PHASE_REFUSED);
      attempt_.set_reason(ValidUtf8(why.message()));
    } else if (absl::IsCancelled(why) && stop) {
      SetOutcome(stop->outcome, stop->reason);
    } else {
      report_.set_failed_to_start(true);
      SetOutcome(pb::OUTCOME_FAILED, why.message());
    }
  }

  // Tells the worker, and while that news travels, leaves it where it outlasts this process.
  void Conclude() {
    if (report_.phase() != pb::AttemptReport::PHASE_REFUSED) {
      report_.set_phase(pb::AttemptReport::PHASE_ENDED);
      attempt_.set_ended_at_ms(NowMs());
    }
    inbox_.Report(report_);
    bool safe = WriteExitRecord();
    inbox_.Flush();
    // On a full disk ours is the only copy that a worker's successor could get.
    while (!safe && IsStanding() && !inbox_.acknowledged()) {
      inbox_.Wait(SteadyMs() + kExitRecordRetryMs);
      safe = WriteExitRecord();
    }
  }

  // False if it is worth trying again.
  bool WriteExitRecord() const {
    if (!sees_run_directory_) return true;
    const absl::Status written = workspace_.WriteExitRecord(report_);
    return written.ok() || absl::IsNotFound(written);
  }

  bool IsStanding() const { return inbox_.lifetime() == Lifetime::kStanding; }

  // Only the end of a Slurm job makes progress matter.
  std::optional<Checkpoint> NewestCheckpoint() const {
    if (!assignment_.in_allocation()) return std::nullopt;
    return FindCheckpoint(workspace_.files().dir, launch_.command().checkpoint_pattern());
  }

  // Tells why the attempt is not getting on.
  void Explain(const std::string& reason) {
    if (attempt_.reason() == reason) return;
    attempt_.set_reason(reason);
    inbox_.Report(report_);
  }

  void SetOutcome(pb::Outcome outcome, absl::string_view reason) {
    attempt_.set_outcome(outcome);
    attempt_.set_reason(ValidUtf8(reason));
  }

  void SetTail(absl::string_view output) {
    for (std::string& line : LastLines(output)) attempt_.add_stderr_tail(std::move(line));
  }

  Inbox& inbox_;
  const pb::Assignment& assignment_;
  const pb::Launch& launch_;
  const Workspace workspace_;
  pb::AttemptReport report_;
  pb::Attempt& attempt_;
  std::vector<Fd> gpu_locks_;
  bool sees_run_directory_ = false;
};

}  // namespace

void RunKeeper(Fd socket, Fd listener) {
  prctl(PR_SET_NAME, "seedbed-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Inbox inbox(std::move(socket), std::move(listener));
  while (const std::optional<pb::Assignment> assignment = inbox.AwaitAssignment()) {
    Keeper(&inbox, *assignment).Run();
    if (inbox.lifetime() == Lifetime::kStanding) return;
  }
}

}  // namespace seedbed
