#include "cli/client/submit_target.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "cli/client/connection.h"
#include "cli/client/embedded_server.h"
#include "cli/client/live_hosts.h"
#include "cli/client/run_index.h"
#include "cli/client/slurm_options.h"
#include "cli/client/ssh_hosts.h"
#include "common/base/clock.h"
#include "common/base/glance.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/waiting.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/limits.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/run_writer.h"
#include "coordinator/drivers/recorder.h"
#include "coordinator/drivers/slurm/commands.h"
#include "worker/hardware/detect.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {
namespace {

// Has sbatch check its arguments before anything is started.
absl::Status RehearseSbatch(const pb::RunSpec& spec) {
  ASSIGN_OR_RETURN(const auto commands,
                   slurm::Commands::For(spec, CurrentEnvironment(), ExecutablePath()));
  return commands.Rehearse();
}

pb::SubmitRequest MakeSubmission(pb::RunSpec spec, const pb::Run* previous) {
  pb::SubmitRequest request;
  *request.mutable_spec() = std::move(spec);
  request.set_nonce(RandomId());
  for (const std::string& entry : CurrentEnvironment()) request.add_environment(entry);
  if (previous == nullptr) return request;
  // Without them a report could not tell a winner's fresh seeds from those that flatter it.
  if (previous->stopping_rule().until_best()) *request.mutable_standings() = previous->verdicts();
  for (const pb::Task& task : previous->tasks()) {
    if (task.attempts().empty()) continue;
    pb::Task& kept = *request.add_previous();
    kept.set_id(task.id());
    kept.set_state(task.state());
    *kept.mutable_attempts() = task.attempts();
  }
  return request;
}

// A coordinator that dies during the call may or may not have stored the run. So this submits
// again, until the coordinator answers or the run directory shows that it took the run.
absl::Status SubmitPatiently(Client& cluster, const pb::SubmitRequest& request,
                             const SubmitTarget::OnNotice& on_notice) {
  const int64_t deadline_ms = SteadyMs() + 30'000;
  absl::Status status = cluster.Submit(request);
  if (absl::IsUnavailable(status)) on_notice("lost the coordinator; asking it again");
  while (absl::IsUnavailable(status) && SteadyMs() < deadline_ms) {
    const absl::StatusOr<pb::Run> record = RunFiles(request.spec().dir()).LoadHeader();
    if (record.ok() && record->id() == request.spec().id() &&
        record->generation() == request.spec().generation()) {
      return absl::OkStatus();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    status = cluster.Submit(request);
  }
  return status;
}

}  // namespace

absl::StatusOr<SubmitTarget> SubmitTarget::Choose(const PoolOptions& options, bool want_gpus,
                                                  const pb::RunSpec& resumed) {
  SubmitTarget pool;
  const bool sized_here = options.local_cpu_millis || options.local_gpus;
  const bool goes_elsewhere = options.slurm.sbatch_args || options.client.access_file ||
                              options.client.address != ClientOptions().address;
  if (options.ssh.hosts && options.slurm.sbatch_args) {
    return Invalid("--ssh and --slurm contradict; drop one");
  }
  if (!options.client.local && (options.ssh.hosts || !goes_elsewhere)) {
    // A size for this machine keeps a resumed run here, unless it is one of the run's hosts.
    const bool remembers = !sized_here || NamesLocalHost(resumed.ssh());
    ASSIGN_OR_RETURN(pool.ssh_, MakeSshRequest(options.ssh, remembers ? resumed : pb::RunSpec()));
  }
  if (!options.client.local && !sized_here && !pool.ssh_) {
    ASSIGN_OR_RETURN(pool.slurm_, MakeSlurmRequest(options.slurm, resumed));
    pool.advertised_ = options.slurm.advertised.value_or(HostName());
    // Inside a Slurm job, a run uses the job's allocation unless a cluster is asked for.
    if (!SlurmJob::Current() || NamesCluster(options.client)) {
      ASSIGN_OR_RETURN(pool.cluster_, FindCluster(options.client));
    }
  }
  if (pool.coordinator() == Lifetime::kEmbedded) {
    RETURN_IF_ERROR(CheckHeadroom(Footprint::kEmbeddedRun));
  }
  DetectOptions declared = {.cpu_millis = options.local_cpu_millis, .gpus = options.local_gpus};
  const bool trains_here = !pool.ssh_ || NamesLocalHost(*pool.ssh_);
  if (!(want_gpus && trains_here) && !declared.gpus) declared.gpus = 0;
  if (pool.workers() == Lifetime::kEmbedded) pool.machines_.push_back(DetectMachine(declared));
  if (pool.ssh_) {
    pool.beside_hosts_ = DetectMachine(declared);
    pool.beside_hosts_.set_name(ssh::kLocalHost);
    if (!trains_here) pool.beside_hosts_.set_monitors_only(true);
    if (resumed.id().empty()) RETURN_IF_ERROR(pool.Connect());
  }
  if (pool.coordinator() == Lifetime::kEmbedded) return pool;
  ASSIGN_OR_RETURN(const pb::PoolStatus status, pool.cluster_->GetStatus());
  for (const pb::Worker& worker : status.workers()) {
    // Defaults must not depend on which workers happen to be drained, or away for a moment.
    if (worker.state() != pb::WORKER_STATE_STOPPED) pool.machines_.push_back(worker.machine());
  }
  for (const pb::Run& run : status.runs()) {
    if (!HasEnded(run.state())) pool.live_dirs_[run.id()] = run.dir();
  }
  return pool;
}

absl::Status SubmitTarget::Connect() {
  if (!ssh_) return absl::OkStatus();
  ASSIGN_OR_RETURN(sessions_, ReachHosts(*ssh_));
  machines_.clear();
  for (const ssh::Session& session : sessions_) machines_.push_back(session.machine());
  if (NamesLocalHost(*ssh_)) machines_.push_back(beside_hosts_);
  return absl::OkStatus();
}

EmbeddedWorkers SubmitTarget::TakeWorkers(bool takes_back) {
  if (ssh_) return SshWorkers{beside_hosts_, std::exchange(sessions_, {}), takes_back};
  return slurm_ ? EmbeddedWorkers(advertised_) : machines_[0];
}

absl::StatusOr<std::unique_ptr<RunHandle>> SubmitTarget::TakeBack(pb::RunSpec spec) {
  RETURN_IF_ERROR(Claim(spec.dir()));
  RETURN_IF_ERROR(Connect());
  ClaimNote note = ClaimNote::Make(spec.dir(), spec.generation(), true);
  RETURN_IF_ERROR(note.Renew(claim_));
  *spec.mutable_ssh() = *ssh_;
  ASSIGN_OR_RETURN(EmbeddedServer host, StartEmbeddedServer(spec, TakeWorkers(/*takes_back=*/true),
                                                            std::move(claim_), std::move(note)));
  return std::make_unique<RunHandle>(
      RunHandle::Place{spec.id(), spec.dir(), coordinator(), host.client},
      std::move(host.parent_pipe));
}

absl::Status SubmitTarget::CheckNoRunWritesTo(const std::string& dir) const {
  RETURN_IF_ERROR(CheckNoHostWritesTo(dir));
  const std::string real = RealPath(dir);
  // Another run's path may hang, so only a namesake's links are followed, and not for long.
  std::map<std::string, Glance<bool>> namesakes;
  for (const auto& [id, theirs] : live_dirs_) {
    // The coordinator, whose word is fresher, refuses the same path.
    if (theirs == dir || BaseName(theirs) != BaseName(real)) continue;
    namesakes.try_emplace(id, theirs, [other = theirs, real] { return RealPath(other) == real; });
  }
  const int64_t deadline_ms = SteadyMs() + kGlanceMs;
  for (auto& [id, is_same] : namesakes) {
    if (is_same.Await(deadline_ms).value_or(false)) return PathIsTaken(dir, id);
  }
  return absl::OkStatus();
}

absl::Status SubmitTarget::Claim(const std::string& run_dir) {
  if (claim_) return absl::OkStatus();
  absl::StatusOr<Fd> lock = RunWriter(run_dir).Claim();
  if (absl::IsAlreadyExists(lock.status())) {
    return absl::AlreadyExistsError("the run in " + run_dir +
                                    " is still going; attach to it, or cancel it first");
  }
  ASSIGN_OR_RETURN(claim_, std::move(lock));
  return absl::OkStatus();
}

absl::StatusOr<DeadRun> SubmitTarget::LoadForResume(const std::string& run_dir) {
  if (!RunFiles(run_dir).ReadId().ok())
    return Invalid(run_dir, " is not the directory of a seedbed run");
  RETURN_IF_ERROR(Claim(run_dir));
  ASSIGN_OR_RETURN(DeadRun run, LoadDeadRun(run_dir, cluster_.get()));
  if (!run.is_copy) live_dirs_.erase(run.spec.id());
  RETURN_IF_ERROR(CheckNoRunWritesTo(run_dir));
  return run;
}

absl::Status SubmitTarget::Finalize(const DeadRun& run) {
  pb::RunSpec spec = run.spec;
  spec.set_dir(run.record.dir());
  const RunView view(std::move(spec), run.record);
  if (!run.is_copy) MoveInIndex(view.spec().id(), view.spec().dir());
  if (run.record_is_due) {
    DropUnfinishedFromSummaries(view, view.spec().dir());
    RETURN_IF_ERROR(RunWriter(view.spec().dir()).SaveRecord(view));
    RunWriter(view.spec().dir()).DropIncoming();
  }
  if (!run.on_finish_is_due) return absl::OkStatus();
  if (!run.spec.on_finish().empty()) {
    const Waiting waiting("--on-finish");
    RunOnFinish(view, view.spec().dir(), CurrentEnvironment());
  }
  std::optional<ClaimNote> note = RunFiles(view.spec().dir()).ReadClaimNote();
  if (!note) return absl::OkStatus();
  note->serving = false;
  return note->Renew(claim_);
}

absl::StatusOr<std::unique_ptr<RunHandle>> SubmitTarget::Submit(pb::RunSpec spec,
                                                                const pb::Run* previous,
                                                                const OnNotice& on_notice) {
  const std::string id = spec.id();
  const std::string dir = spec.dir();
  spec.set_format_version(FormatOf(spec));
  if (spec.has_slurm()) {
    // A standing coordinator may have the sbatch that this machine lacks.
    const absl::Status rehearsed = RehearseSbatch(spec);
    if (coordinator() == Lifetime::kEmbedded || !absl::IsNotFound(rehearsed))
      RETURN_IF_ERROR(rehearsed);
  }
  const RunWriter writer(dir);
  const absl::StatusOr<pb::RunSpec> earlier_spec = RunFiles(dir).LoadSpec();
  // Where locks do not cross machines, another may have done so since LoadForResume.
  if (earlier_spec.ok() && earlier_spec->generation() >= spec.generation()) {
    return Invalid("somebody else has just resumed the run in ", dir, "; attach to it");
  }
  RETURN_IF_ERROR(writer.Mark(id));
  RETURN_IF_ERROR(Claim(dir));
  std::optional<ClaimNote> earlier_note = RunFiles(dir).ReadClaimNote();
  ClaimNote note = ClaimNote::Make(dir, spec.generation(), coordinator() == Lifetime::kEmbedded);
  RETURN_IF_ERROR(note.Renew(claim_));
  // Saved before any seed starts, so that the next resume never takes this generation again.
  RETURN_IF_ERROR(writer.SaveSpec(spec));
  if (earlier_spec.ok() && earlier_spec->has_ssh() && earlier_spec->id() == id) {
    RemoveTree(SshStateDir(id, earlier_spec->generation())).IgnoreError();
  }
  const pb::SubmitRequest request = MakeSubmission(std::move(spec), previous);
  // Indexed before any seed starts, or else `cancel last` could stop the previous run.
  if (const absl::Status indexed = AddToIndex(id, dir); !indexed.ok()) {
    on_notice(absl::StrCat("warning: ", indexed.message(), "; name this run by its directory"));
  }
  EmbeddedServer host{.client = cluster_};
  if (coordinator() == Lifetime::kEmbedded) {
    ASSIGN_OR_RETURN(host, StartEmbeddedServer(request.spec(), TakeWorkers(/*takes_back=*/false),
                                               std::move(claim_), std::move(note)));
    RETURN_IF_ERROR(host.client->Submit(request));
  } else {
    const absl::Status accepted = SubmitPatiently(*cluster_, request, on_notice);
    if (!accepted.ok() && !absl::IsUnavailable(accepted) && earlier_spec.ok()) {
      writer.Mark(earlier_spec->id()).IgnoreError();
      writer.SaveSpec(*earlier_spec).IgnoreError();
      if (earlier_note) earlier_note->Renew(claim_).IgnoreError();
    }
    RETURN_IF_ERROR(accepted);
    writer.ForgetEmbeddedServer();
    claim_.Reset();
  }
  auto handle = std::make_unique<RunHandle>(RunHandle::Place{id, dir, coordinator(), host.client},
                                            std::move(host.parent_pipe));
  handle->submitted_ = true;
  return handle;
}

}  // namespace seedbed
