#include "cli/client/load_for_resume.h"

#include <unistd.h>

#include <vector>

#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "common/rundir/salvage.h"
#include "coordinator/drivers/slurm/commands.h"
#include "worker/keeper/procfs.h"

namespace seedbed {
namespace {

// Slurm's jobs outlive a host that is killed, and so do their trainers.
absl::Status CheckNoJobRuns(const pb::RunSpec& spec) {
  ASSIGN_OR_RETURN(auto commands,
                   slurm::Commands::For(spec, CurrentEnvironment(), ExecutablePath()));
  const absl::StatusOr<std::vector<slurm::Job>> jobs = commands.List();
  if (absl::IsNotFound(jobs.status())) return absl::OkStatus();
  RETURN_IF_ERROR(Annotate(jobs.status(), "cannot tell whether the run's Slurm jobs have ended"));
  for (const slurm::Job& job : *jobs) {
    if (job.ended() || job.state == "PENDING") continue;
    return Invalid(
        "Slurm job ", job.id, " of run ", spec.id(),
        " may still be training; let it finish, or end the run's jobs with: scancel --name ",
        ShellQuote(commands.shape().name));
  }
  return absl::OkStatus();
}

// If a host and its keepers are killed together, as by name, the trainers' children live on.
absl::Status CheckNoSurvivors(const std::string& run_id) {
  std::vector<pid_t> survivors = ProcessesWithVariable("SEEDBED_RUN_ID=" + run_id);
  std::erase(survivors, getpid());
  if (survivors.empty()) return absl::OkStatus();
  return Invalid("processes of run ", run_id,
                 " have outlived it, and may still be training; let them finish, or end them "
                 "with: kill -9 ",
                 absl::StrJoin(survivors, " "));
}

}  // namespace

absl::StatusOr<SavedRun> LoadDeadRun(const std::string& run_dir, Client* cluster) {
  ASSIGN_OR_RETURN(SavedRun saved, RunFiles(run_dir).Load());
  if (!HasEnded(saved.record.state()) && RunFiles(run_dir).lifetime() == Lifetime::kStanding) {
    // Its coordinator would go on with it, even one that is down just now.
    const std::string& id = saved.spec.id();
    const absl::StatusOr<pb::Run> known =
        cluster != nullptr ? cluster->GetRun(id) : absl::NotFoundError("");
    if (absl::IsNotFound(known.status())) {
      return Invalid("run ", id,
                     " has not ended on its cluster; cancel it there, with --access if need be. "
                     "If that cluster and its trainers are gone for good, create the file ",
                     EmbeddedAccessPath(run_dir));
    }
    RETURN_IF_ERROR(known.status());
    if (!HasEnded(known->state())) {
      return Invalid("run ", id, " is still going; attach to it, or cancel it first");
    }
    // The directory missed its end, as when the disk was full.
    if (known->generation() == saved.spec.generation() && known->dir() == saved.record.dir() &&
        known->tasks_size() == saved.record.tasks_size()) {
      saved.record = *known;
    }
  }
  if (!HasEnded(saved.record.state())) {
    RETURN_IF_ERROR(saved.spec.has_slurm() ? CheckNoJobRuns(saved.spec)
                                           : CheckNoSurvivors(saved.spec.id()));
  }
  RunFiles(run_dir).Salvage(&saved);
  return saved;
}

}  // namespace seedbed
