#include "worker/keeper/keeper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/subprocess.h"
#include "common/run/memory_limit.h"
#include "common/run/warnings.h"
#include "worker/core/worker_core.h"
#include "worker/keeper/claims.h"
#include "worker/keeper/errands.h"
#include "worker/keeper/exit_records.h"
#include "worker/keeper/inbox.h"
#include "worker/keeper/lease.h"
#include "worker/keeper/memory_guard.h"
#include "worker/keeper/procfs.h"
#include "worker/keeper/steps.h"
#include "worker/keeper/usage.h"
#include "worker/keeper/watchdog.h"

namespace seedbed {
namespace {

// How long a cluster worker waits for NFS to show a new run directory.
constexpr int64_t kRunDirectoryPatienceMs = 10'000;
constexpr int64_t kRecheckMs = 50;
// A task that ends sooner is reported once, not twice.
constexpr int64_t kAnnounceAfterMs = 5;
// The built-in monitor's last pass is not cut short by a small --grace; nor, once its seeds have
// ended, by the usual one.
constexpr int64_t kHurriedLastPassMs = 30'000;
constexpr int64_t kLastPassMs = 300'000;
// For the coordinator to say that it has given an attempt up, after its worker has joined again.
constexpr int64_t kVerdictMs = 1000;

// One attempt, on the keeper's own thread, which makes no file call.
class Keeper {
 public:
  Keeper(Inbox& inbox, Errands& errands, ExitRecords& exit_records, pb::Assignment assignment)
      : inbox_(inbox),
        errands_(errands),
        exit_records_(exit_records),
        steps_(std::make_shared<Steps>(std::move(assignment), inbox.lifetime())),
        report_(AcceptedReport(launch_, steps_->assignment().worker())) {}

  void Run() {
    KeepNotes(steps_->assignment().notes(), &attempt_);
    const absl::Status status = Try();
    gpu_locks_.clear();
    cpu_claim_ = {};
    if (!status.ok()) OnNotStarted(status);
    if (report_.phase() != pb::AttemptReport::PHASE_REFUSED) {
      report_.set_phase(pb::AttemptReport::PHASE_ENDED);
      attempt_.set_ended_at_ms(NowMs());
    }
    inbox_.Report(report_);
    // Without it a successor would take the attempt for lost, and a resume would repeat a seed.
    const bool finished =
        attempt_.outcome() == pb::OUTCOME_SUCCEEDED && launch_.kind() == pb::KIND_TRAIN;
    exit_records_.Add(steps_, report_, /*must_be_kept=*/IsStanding() || finished);
    inbox_.Flush();
  }

 private:
  // An error means that the task's program never ran. kAborted is a refusal.
  absl::Status Try() {
    inbox_.Wait(0);
    RETURN_IF_ERROR(CheckNotStopped());
    if (!steps_->assignment().gpus().empty()) {
      ASSIGN_OR_RETURN(gpu_locks_,
                       Take(&Steps::TakeGpus, 0, "waiting for the GPUs' locks or driver"));
    }
    if (launch_.confinement().pin()) {
      ASSIGN_OR_RETURN(cpu_claim_, Take(&Steps::TakeCpus, 0, "waiting for the CPUs' locks"));
    }
    ASSIGN_OR_RETURN(const PortClaim port, ClaimPort());
    attempt_.set_port(launch_.key().node_rank() > 0 ? launch_.master_port() : port.port);
    ASSIGN_OR_RETURN(ProcessTree tree, PrepareAndStart());
    RunTask(tree);
    return absl::OkStatus();
  }

  absl::StatusOr<ProcessTree> PrepareAndStart() {
    const bool has_setup = !launch_.setup().empty() && !launch_.command().builtin();
    if (!IsStanding() && !has_setup) {
      // Nothing is awaited between the two, and a trivial seed would feel a second errand.
      return Start([port = attempt_.port()](Steps& steps) -> absl::StatusOr<ProcessTree> {
        RETURN_IF_ERROR(steps.Prepare(port));
        return steps.StartTask();
      });
    }
    RETURN_IF_ERROR(Prepare());
    if (has_setup) RETURN_IF_ERROR(AwaitSetup());
    return Start(&Steps::StartTask);
  }

  // Has `step` taken on another thread, and waits for it. Once it is slow, that ends with
  // kCancelled if the attempt is stopped, and with kDeadlineExceeded after `patience_ms`, unless
  // that is 0.
  template <typename Step>
  std::invoke_result_t<Step, Steps&> Take(Step step, int64_t patience_ms = 0,
                                          const char* why_slow = nullptr) {
    auto result = errands_.Post(Errands::Lane::kSteps,
                                [steps = steps_, step] { return std::invoke(step, *steps); });
    const int64_t slow_at_ms = SteadyMs() + kSlowCallMs;
    const int64_t deadline_ms = patience_ms > 0 ? SteadyMs() + patience_ms : kNever;
    while (!IsReady(result)) {
      const bool slow = SteadyMs() >= slow_at_ms;
      if (slow) {
        RETURN_IF_ERROR(CheckNotStopped());
        if (SteadyMs() >= deadline_ms) return absl::DeadlineExceededError(HungFileSystem());
        Explain(why_slow != nullptr ? why_slow : HungFileSystem());
      }
      Wait(slow ? deadline_ms : slow_at_ms);
    }
    return result.get();
  }

  // Returns when something has happened, or at that SteadyMs.
  void Wait(int64_t deadline_ms) {
    inbox_.Wait(std::min({deadline_ms, lease_.due_at_ms(), exit_records_.Tend()}));
    if (const std::optional<pb::Attempt> notes = inbox_.TakeNotes()) {
      KeepNotes(*notes, &attempt_);
      if (report_.phase() == pb::AttemptReport::PHASE_RUNNING) inbox_.Report(report_);
    }
    lease_.Tend();
    ObeyFence(lease_.status()).IgnoreError();
    if (!CheckNotStopped().ok()) steps_->Withdraw();
  }

  // Turns the Fence's kAborted into a stop.
  absl::Status ObeyFence(const absl::Status& status) {
    if (!absl::IsAborted(status)) return status;
    inbox_.RequestStop({pb::Stop::MODE_KILL, pb::OUTCOME_LOST, std::string(status.message())});
    return absl::CancelledError();
  }

  absl::Status CheckNotStopped() const {
    const std::optional<StopRequest>& stop = inbox_.stop();
    return stop && stop->mode != pb::Stop::MODE_FINISH ? absl::CancelledError() : absl::OkStatus();
  }

  absl::Status Prepare() {
    const int64_t deadline = SteadyMs() + (IsStanding() ? kRunDirectoryPatienceMs : 0);
    while (true) {
      const absl::Status status =
          Take([port = attempt_.port()](Steps& steps) { return steps.Prepare(port); },
               launch_.stop().timeout_ms());
      if (!absl::IsUnavailable(status) || SteadyMs() >= deadline) return ObeyFence(status);
      Explain("waiting to see the run directory");
      RETURN_IF_ERROR(CheckNotStopped());
    }
  }

  absl::Status AwaitSetup() {
    absl::StatusOr<SetupTurn::State> turn = Take(&Steps::TakeSetupTurn);
    for (; turn.ok() && *turn != SetupTurn::State::kDone; turn = Take(&Steps::TakeSetupTurn)) {
      report_.set_awaits_setup(true);
      Explain("waiting for --setup");
      if (*turn == SetupTurn::State::kOurs) break;
      for (const int64_t until = SteadyMs() + kRecheckMs; SteadyMs() < until;) Wait(until);
      RETURN_IF_ERROR(CheckNotStopped());
    }
    absl::Status status = turn.status();
    if (turn.ok() && *turn == SetupTurn::State::kOurs) status = RunSetup();
    RETURN_IF_ERROR(CheckNotStopped());
    if (!status.ok()) SetTail(Take(&Steps::ReadSetupLog).value_or(""));
    return status;
  }

  absl::Status RunSetup() {
    ASSIGN_OR_RETURN(ProcessTree tree, Start(&Steps::StartSetup));
    Supervise(&tree, [] { return kNever; });
    RETURN_IF_ERROR(CheckNotStopped());
    return Take(
        [status = tree.status().value_or(0)](Steps& steps) { return steps.FinishSetup(status); });
  }

  template <typename Step>
  absl::StatusOr<ProcessTree> Start(Step step) {
    absl::StatusOr<ProcessTree> tree = Take(step, launch_.stop().timeout_ms());
    if (tree.ok()) return tree;
    steps_->Withdraw();
    // The step may be hanging in the exec of its child.
    for (const pid_t child : ChildrenOf(getpid())) KillFamily(child);
    return ObeyFence(tree.status());
  }

  void RunTask(ProcessTree& tree) {
    attempt_.clear_reason();
    attempt_.set_pid(tree.leader());
    attempt_.set_started_at_ms(NowMs() - tree.AgeMs());
    attempt_.set_checkpoint(steps_->checkpoint());
    if (!cpu_claim_.cpus.empty()) attempt_.set_cpus(FormatCpuList(cpu_claim_.cpus));
    for (const std::string& warning : steps_->warnings()) attempt_.add_warnings(warning);
    if (steps_->stdout_offset() > 0) attempt_.set_stdout_offset(steps_->stdout_offset());
    if (steps_->stderr_offset() > 0) attempt_.set_stderr_offset(steps_->stderr_offset());

    // The first node's logs count for a later one too, which often prints nothing itself.
    const TaskFiles& files = steps_->part().files();
    const TaskFiles first = steps_->part().task().Files();
    Watchdog watchdog(
        errands_, launch_.kind() == pb::KIND_TRAIN ? launch_.stop() : pb::StopPolicy(),
        {files.stdout_path, files.stderr_path, first.stdout_path, first.stderr_path}, files.dir);
    MemoryGuard memory(errands_, EnforcedMemoryBytes(launch_));
    UsageMeter usage(&attempt_);
    const std::optional<StopRequest> obeyed = Supervise(&tree, [&] {
      if (tree.frozen() || !lease_.status().ok()) watchdog.Excuse();
      if (std::optional<std::string> reason = watchdog.Check()) {
        inbox_.RequestStop({.outcome = pb::OUTCOME_TIMED_OUT, .reason = *std::move(reason)});
      }
      if (std::optional<std::string> reason = memory.Check()) {
        inbox_.RequestStop({pb::Stop::MODE_KILL, pb::OUTCOME_FAILED, *std::move(reason)});
      }
      if (const auto sample = inbox_.TakeGpuSample()) usage.Add(SteadyMs(), *sample);
      return std::min({Announce(tree), watchdog.due_at_ms(), memory.due_at_ms(), usage.Poll()});
    });

    const int64_t wall_ms = tree.AgeMs();
    attempt_.set_wall_time_s(static_cast<double>(wall_ms) / 1000);
    attempt_.set_cpu_time_s(tree.cpu_time_s());
    attempt_.set_peak_rss_bytes(std::max(attempt_.peak_rss_bytes(), tree.largest_rss_bytes()));
    const int status = tree.status().value_or(0);
    if (!obeyed && status == 0 && report_.phase() == pb::AttemptReport::PHASE_RUNNING) {
      WarnOfLeftovers(tree);
      WarnIfMoved();
    }
    Judge(status, obeyed ? obeyed : AwaitTermination(status, wall_ms));
  }

  // Waits until the tree is gone, passing stops on to it. `tend` is called at each turn, and says
  // by when it wants the next. Returns the stop that reached the leader, if one did.
  std::optional<StopRequest> Supervise(ProcessTree* tree, absl::FunctionRef<int64_t()> tend) {
    const std::string usual_reason = attempt_.reason();
    std::optional<StopRequest> obeyed;
    while (tree->Reap()) {
      // A coordinator that hears neither the worker nor the lease may start the task elsewhere.
      tree->SetFrozen(lease_.lapsed() && inbox_.InTouchSinceMs() > SteadyMs() - kVerdictMs);
      const int64_t tend_at_ms = tend();
      const std::optional<StopRequest>& stop = inbox_.stop();
      if (stop && (!obeyed || IsMoreUrgent(stop->mode, obeyed->mode))) {
        Deliver(*stop, tree);
        if (!tree->status()) obeyed = stop;
      }
      Explain(Trouble(*tree).value_or(usual_reason));
      Wait(std::min(tend_at_ms, tree->Enforce()));
    }
    return obeyed;
  }

  std::optional<std::string> Trouble(const ProcessTree& tree) const {
    if (tree.stuck()) return "its processes will not die; a driver or file system may be hung";
    if (tree.frozen()) return "frozen until its lease can be renewed, or its worker is heard";
    if (lease_.hung()) return HungFileSystem();
    return std::nullopt;
  }

  std::string HungFileSystem() const {
    return absl::StrCat("waiting for the file system: ", ValidUtf8(launch_.run_dir()),
                        " or the command's own files do not answer");
  }

  void Deliver(const StopRequest& stop, ProcessTree* tree) const {
    // A frozen trainer must not wake to save a checkpoint beside its successor.
    if (stop.mode == pb::Stop::MODE_KILL || tree->frozen()) {
      tree->Kill();
      return;
    }
    const int usual = launch_.stop().signal() != 0 ? launch_.stop().signal() : SIGINT;
    const int64_t last_pass_ms =
        stop.mode == pb::Stop::MODE_FINISH ? kLastPassMs : kHurriedLastPassMs;
    tree->Stop(stop.signal != 0 ? stop.signal : usual,
               std::max(launch_.stop().grace_ms(), launch_.command().builtin() ? last_pass_ms : 0));
  }

  // Reports the task as running once that is due. Returns when to call again.
  int64_t Announce(const ProcessTree& tree) {
    if (report_.phase() == pb::AttemptReport::PHASE_RUNNING) return kNever;
    if (tree.AgeMs() < kAnnounceAfterMs) return SteadyMs() + kAnnounceAfterMs - tree.AgeMs();
    report_.set_phase(pb::AttemptReport::PHASE_RUNNING);
    inbox_.Report(report_);
    return kNever;
  }

  // Slurm signals a job's processes one by one, so the task may end before our own SIGTERM comes.
  std::optional<StopRequest> AwaitTermination(int status, int64_t wall_ms) {
    if (steps_->assignment().in_allocation()) {
      const bool likely = ShellExitCode(status) == 128 + SIGTERM;
      const int64_t deadline = SteadyMs() + (likely ? 1000 : std::min<int64_t>(wall_ms / 4, 250));
      while (!inbox_.terminated() && SteadyMs() < deadline) Wait(deadline);
    }
    return inbox_.terminated() ? inbox_.stop() : std::nullopt;
  }

  void WarnOfLeftovers(const ProcessTree& tree) {
    if (tree.left_running().empty()) return;
    const std::vector<std::string> names(tree.left_running().begin(), tree.left_running().end());
    attempt_.add_warnings(Printable(absl::StrCat(
        "the command ended and left ", ListSome(names, 5),
        " running in the background, which seedbed killed; if that was the trainer, drop the & or "
        "end the script with 'wait'")));
  }

  void WarnIfMoved() {
    const absl::Status found = Take(&Steps::CheckInPlace, kSlowCallMs);
    if (launch_.kind() != pb::KIND_TRAIN || !(absl::IsNotFound(found) || absl::IsAborted(found)))
      return;
    attempt_.add_warnings(absl::StrCat("the run directory left ", ValidUtf8(launch_.run_dir()),
                                       " while seeds ran, so their metrics may be cut short; look "
                                       "there for what they wrote later"));
  }

  void Judge(int status, const std::optional<StopRequest>& stop) {
    attempt_.set_exit_code(ShellExitCode(status));
    attempt_.set_signal(WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    const bool interrupted = attempt_.exit_code() == 128 + SIGINT;
    const bool stopped = stop && stop->mode != pb::Stop::MODE_FINISH;
    if (!stopped && (status == 0 || (stop && interrupted))) {
      SetOutcome(pb::OUTCOME_SUCCEEDED, "");
      return;
    }
    const Steps::Remains remains = Take(&Steps::ReadRemains).value_or(Steps::Remains());
    SetTail(remains.stderr_end);
    if (stopped) {
      SetOutcome(stop->outcome, stop->reason);
      report_.set_made_progress(stop->outcome == pb::OUTCOME_LOST && remains.newer_checkpoint);
    } else if (remains.outgrew_cgroup) {
      SetOutcome(pb::OUTCOME_FAILED, OutgrewMemory(EnforcedMemoryBytes(launch_)));
    } else if (interrupted) {
      SetOutcome(pb::OUTCOME_CANCELLED, "interrupted by a SIGINT that seedbed did not send");
    } else {
      SetOutcome(pb::OUTCOME_FAILED, DescribeEnd(status, remains.stderr_end));
      if (SaysOutOfGpuMemory(remains.stderr_end)) attempt_.set_out_of_gpu_memory(true);
    }
  }

  void OnNotStarted(const absl::Status& why) {
    const std::optional<StopRequest>& stop = inbox_.stop();
    if (absl::IsCancelled(why) && stop) {
      SetOutcome(stop->outcome, stop->reason);
    } else if (absl::IsDeadlineExceeded(why)) {
      SetOutcome(pb::OUTCOME_TIMED_OUT, absl::StrCat("timed out (--timeout), ", why.message()));
    } else if (absl::IsAborted(why) || absl::IsResourceExhausted(why)) {
      report_.set_phase(pb::AttemptReport::PHASE_REFUSED);
      report_.set_failed_to_start(absl::IsResourceExhausted(why));
      attempt_.set_reason(ValidUtf8(why.message()));
    } else {
      report_.set_failed_to_start(!absl::IsDataLoss(why));  // No worker is to blame for that.
      SetOutcome(pb::OUTCOME_FAILED, why.message());
    }
  }

  bool IsStanding() const { return inbox_.lifetime() == Lifetime::kStanding; }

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
  Errands& errands_;
  ExitRecords& exit_records_;
  const std::shared_ptr<Steps> steps_;
  const pb::Launch& launch_ = steps_->assignment().launch();
  pb::AttemptReport report_;
  pb::Attempt& attempt_ = *report_.mutable_attempt();
  Lease lease_{errands_, launch_};
  std::vector<Fd> gpu_locks_;
  CpuClaim cpu_claim_;
};

}  // namespace

void RunKeeper(Fd socket, Fd listener) {
  prctl(PR_SET_NAME, "seedbed-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Errands errands;
  Inbox inbox(std::move(socket), std::move(listener), errands.fd());
  ExitRecords exit_records(errands);
  for (bool takes_more = true;;) {
    if (std::optional<pb::Assignment> assignment = inbox.TakeAssignment()) {
      Keeper(inbox, errands, exit_records, *std::move(assignment)).Run();
      takes_more = inbox.lifetime() == Lifetime::kEmbedded;
      continue;
    }
    const int64_t retry_at_ms = exit_records.Tend();
    takes_more = takes_more && inbox.has_worker();
    if (!takes_more && exit_records.empty()) _exit(0);
    // Once the coordinator has stored the end, or after SIGTERM, a record gets no long wait.
    if (!takes_more && (inbox.acknowledged() || inbox.terminated())) {
      for (const int64_t until = SteadyMs() + kSlowCallMs;
           !exit_records.empty() && SteadyMs() < until;) {
        inbox.Wait(until);
        exit_records.Tend();
      }
      _exit(0);
    }
    inbox.Wait(retry_at_ms);
  }
}

}  // namespace seedbed
