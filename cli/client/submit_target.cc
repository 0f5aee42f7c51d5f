#include "cli/client/submit_target.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "cli/client/connection.h"
#include "cli/client/embedded_server.h"
#include "cli/client/load_for_resume.h"
#include "cli/client/run_index.h"
#include "cli/flags/slurm_flags.h"
#include "cli/flags/subcommand.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "coordinator/drivers/slurm/commands.h"
#include "worker/hardware/detect.h"

namespace seedbed {
namespace {

bool WantsThisMachine(const Args& args) {
  return args.Has("local") || args.Has("local-cpus") || args.Has("local-gpus");
}

bool WantsOwnHost(const Args& args) {
  return WantsThisMachine(args) || (GetEnv("SLURM_JOB_ID") && !NamesCluster(args));
}

// Finds a slip in the arguments before anything is started.
absl::Status RehearseSbatch(const pb::RunSpec& spec) {
  ASSIGN_OR_RETURN(const auto commands,
                   slurm::Commands::For(spec, CurrentEnvironment(), ExecutablePath()));
  return commands.Rehearse();
}

absl::StatusOr<pb::Machine> ThisMachine(const Args& args, bool want_gpus) {
  DetectOptions options;
  if (args.Has("local-cpus")) {
    ASSIGN_OR_RETURN(options.cpu_millis, args.Get("local-cpus", ParseMillis, 0));
  }
  if (args.Has("local-gpus") || !want_gpus) {
    ASSIGN_OR_RETURN(options.gpus, args.GetInt("local-gpus", 0));
  }
  return DetectMachine(options);
}

pb::SubmitRequest MakeSubmission(pb::RunSpec spec, const pb::Run* previous) {
  pb::SubmitRequest request;
  *request.mutable_spec() = std::move(spec);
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

// A coordinator that dies mid-call may have stored the run. Its record, or asking again, tells.
absl::Status SubmitPatiently(Client& cluster, const pb::SubmitRequest& request) {
  const int64_t deadline_ms = SteadyMs() + 30'000;
  absl::Status status = cluster.Submit(request);
  if (absl::IsUnavailable(status)) PrintNote("seedbed: lost the coordinator; asking it again\n");
  while (absl::IsUnavailable(status) && SteadyMs() < deadline_ms) {
    const absl::StatusOr<pb::Run> record = LoadHeader(request.spec().dir());
    if (record.ok() && record->generation() == request.spec().generation()) return absl::OkStatus();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    status = cluster.Submit(request);
  }
  return status;
}

}  // namespace

FlagTable PoolFlags() {
  return FlagTable{
             {.name = "local-cpus", .value = "N", .help = "run here, as if it had this many CPUs"},
             {.name = "local-gpus", .value = "N", .help = "run here, as if it had this many GPUs"},
         } +
         ConnectionFlags() + SlurmFlags();
}

absl::StatusOr<SubmitTarget> SubmitTarget::Choose(const Args& args, bool want_gpus,
                                                  const pb::RunSpec& resumed) {
  SubmitTarget pool;
  if (!WantsThisMachine(args)) {
    ASSIGN_OR_RETURN(pool.slurm_, ReadSlurmFlags(args, resumed));
    pool.advertised_ = args.Get("advertise", HostName());
  }
  if (!WantsOwnHost(args)) {
    ASSIGN_OR_RETURN(pool.cluster_, FindCluster(args));
  }
  if (pool.embedded()) {
    ASSIGN_OR_RETURN(pool.machines_.emplace_back(), ThisMachine(args, want_gpus));
  }
  if (pool.cluster_ == nullptr) return pool;
  ASSIGN_OR_RETURN(const pb::PoolStatus status, pool.cluster_->GetStatus());
  for (const pb::Worker& worker : status.workers()) {
    // Defaults must not depend on which workers happen to be drained, or away for a moment.
    if (worker.state() != pb::WORKER_STATE_STOPPED) pool.machines_.push_back(worker.machine());
  }
  return pool;
}

absl::Status SubmitTarget::Claim(const std::string& run_dir) {
  if (claim_) return absl::OkStatus();
  absl::StatusOr<Fd> lock = LockFile(LockPath(run_dir));
  if (absl::IsAlreadyExists(lock.status())) {
    return Invalid("the run in ", run_dir, " is still going; attach to it, or cancel it first");
  }
  ASSIGN_OR_RETURN(claim_, std::move(lock));
  return absl::OkStatus();
}

absl::StatusOr<SavedRun> SubmitTarget::LoadForResume(const std::string& run_dir) {
  if (!ReadMarker(run_dir).ok()) return Invalid(run_dir, " is not the directory of a seedbed run");
  RETURN_IF_ERROR(Claim(run_dir));
  return LoadDeadRun(run_dir, cluster_.get());
}

absl::StatusOr<std::unique_ptr<RunHandle>> SubmitTarget::Submit(pb::RunSpec spec,
                                                                const pb::Run* previous) {
  const std::string id = spec.id();
  const std::string dir = spec.dir();
  spec.set_format_version(kRunFormat);
  if (spec.has_slurm()) {
    // A standing coordinator may have the sbatch that this machine lacks.
    const absl::Status rehearsed = RehearseSbatch(spec);
    if (cluster_ == nullptr || !absl::IsNotFound(rehearsed)) RETURN_IF_ERROR(rehearsed);
  }
  RETURN_IF_ERROR(MarkRunDirectory(dir, id));
  RETURN_IF_ERROR(Claim(dir));
  // Saved before any seed starts, so that the next resume never takes this generation again.
  const absl::StatusOr<std::string> earlier_spec = ReadFile(SpecPath(dir));
  RETURN_IF_ERROR(SaveSpec(spec));
  const pb::SubmitRequest request = MakeSubmission(std::move(spec), previous);
  // Before any seed starts, or `cancel last` could mean the run before.
  if (const absl::Status indexed = AddToIndex(id, dir); !indexed.ok()) {
    PrintWarning(absl::StrCat(indexed.message(), "; name this run by its directory"));
  }
  EmbeddedServer host{.client = cluster_};
  if (cluster_ == nullptr) {
    const EmbeddedWorkers workers = embedded() ? EmbeddedWorkers(machines_[0]) : advertised_;
    ASSIGN_OR_RETURN(host, StartEmbeddedServer(request.spec(), workers, std::move(claim_)));
    RETURN_IF_ERROR(host.client->Submit(request));
  } else {
    const absl::Status accepted = SubmitPatiently(*cluster_, request);
    if (!accepted.ok() && !absl::IsUnavailable(accepted) && earlier_spec.ok()) {
      WriteFileAtomically(SpecPath(dir), *earlier_spec).IgnoreError();
    }
    RETURN_IF_ERROR(accepted);
    unlink(EmbeddedAccessPath(dir).c_str());
    claim_.Reset();
  }
  auto handle = std::make_unique<RunHandle>(id, dir, host.client, cluster_ == nullptr,
                                            std::move(host.parent_pipe));
  handle->submitted_ = true;
  return handle;
}

}  // namespace seedbed
