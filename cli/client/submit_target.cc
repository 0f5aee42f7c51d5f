#include "cli/client/submit_target.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "cli/client/connection.h"
#include "cli/client/embedded_server.h"
#include "cli/client/load_for_resume.h"
#include "cli/client/run_index.h"
#include "cli/client/slurm_options.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/run_writer.h"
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
    if (record.ok() && record->generation() == request.spec().generation()) return absl::OkStatus();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    status = cluster.Submit(request);
  }
  return status;
}

}  // namespace

absl::StatusOr<SubmitTarget> SubmitTarget::Choose(const PoolOptions& options, bool want_gpus,
                                                  const pb::RunSpec& resumed) {
  SubmitTarget pool;
  if (!options.client.local && !options.local_cpu_millis && !options.local_gpus) {
    ASSIGN_OR_RETURN(pool.slurm_, MakeSlurmRequest(options.slurm, resumed));
    pool.advertised_ = options.slurm.advertised.value_or(HostName());
    // Inside a Slurm job, a run uses the job's allocation unless a cluster is asked for.
    if (!SlurmJob::Current() || NamesCluster(options.client)) {
      ASSIGN_OR_RETURN(pool.cluster_, FindCluster(options.client));
    }
  }
  if (pool.workers() == Lifetime::kEmbedded) {
    DetectOptions declared = {.cpu_millis = options.local_cpu_millis, .gpus = options.local_gpus};
    if (!want_gpus && !declared.gpus) declared.gpus = 0;
    pool.machines_.push_back(DetectMachine(declared));
  }
  if (pool.coordinator() == Lifetime::kEmbedded) return pool;
  ASSIGN_OR_RETURN(const pb::PoolStatus status, pool.cluster_->GetStatus());
  for (const pb::Worker& worker : status.workers()) {
    // Defaults must not depend on which workers happen to be drained, or away for a moment.
    if (worker.state() != pb::WORKER_STATE_STOPPED) pool.machines_.push_back(worker.machine());
  }
  return pool;
}

absl::Status SubmitTarget::Claim(const std::string& run_dir) {
  if (claim_) return absl::OkStatus();
  absl::StatusOr<Fd> lock = RunWriter(run_dir).Claim();
  if (absl::IsAlreadyExists(lock.status())) {
    return Invalid("the run in ", run_dir, " is still going; attach to it, or cancel it first");
  }
  ASSIGN_OR_RETURN(claim_, std::move(lock));
  return absl::OkStatus();
}

absl::StatusOr<SavedRun> SubmitTarget::LoadForResume(const std::string& run_dir) {
  if (!RunFiles(run_dir).ReadId().ok())
    return Invalid(run_dir, " is not the directory of a seedbed run");
  RETURN_IF_ERROR(Claim(run_dir));
  return LoadDeadRun(run_dir, cluster_.get());
}

absl::StatusOr<std::unique_ptr<RunHandle>> SubmitTarget::Submit(pb::RunSpec spec,
                                                                const pb::Run* previous,
                                                                const OnNotice& on_notice) {
  const std::string id = spec.id();
  const std::string dir = spec.dir();
  spec.set_format_version(kRunFormat);
  if (spec.has_slurm()) {
    // A standing coordinator may have the sbatch that this machine lacks.
    const absl::Status rehearsed = RehearseSbatch(spec);
    if (coordinator() == Lifetime::kEmbedded || !absl::IsNotFound(rehearsed))
      RETURN_IF_ERROR(rehearsed);
  }
  const RunWriter writer(dir);
  RETURN_IF_ERROR(writer.Mark(id));
  RETURN_IF_ERROR(Claim(dir));
  // Saved before any seed starts, so that the next resume never takes this generation again.
  const absl::StatusOr<pb::RunSpec> earlier_spec = RunFiles(dir).LoadSpec();
  RETURN_IF_ERROR(writer.SaveSpec(spec));
  const pb::SubmitRequest request = MakeSubmission(std::move(spec), previous);
  // Indexed before any seed starts, or else `cancel last` could stop the previous run.
  if (const absl::Status indexed = AddToIndex(id, dir); !indexed.ok()) {
    on_notice(absl::StrCat("warning: ", indexed.message(), "; name this run by its directory"));
  }
  EmbeddedServer host{.client = cluster_};
  if (coordinator() == Lifetime::kEmbedded) {
    const EmbeddedWorkers pool = slurm_ ? EmbeddedWorkers(advertised_) : machines_[0];
    ASSIGN_OR_RETURN(host, StartEmbeddedServer(request.spec(), pool, std::move(claim_)));
    RETURN_IF_ERROR(host.client->Submit(request));
  } else {
    const absl::Status accepted = SubmitPatiently(*cluster_, request, on_notice);
    if (!accepted.ok() && !absl::IsUnavailable(accepted) && earlier_spec.ok()) {
      writer.SaveSpec(*earlier_spec).IgnoreError();
    }
    RETURN_IF_ERROR(accepted);
    writer.ForgetEmbeddedServer();
    claim_.Reset();
  }
  auto handle =
      std::make_unique<RunHandle>(id, dir, host.client, coordinator(), std::move(host.parent_pipe));
  handle->submitted_ = true;
  return handle;
}

}  // namespace seedbed
