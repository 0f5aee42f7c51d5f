#include "coordinator/drivers/slurm/job_script.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"

namespace seedbed::slurm {
namespace {

// srun would take these, which describe the tasks that the user's options speak of, as its own.
constexpr char kForgetTasks[] =
    "unset SLURM_GPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_TRES_BIND SLURM_GPU_BIND "
    "SLURM_GPUS_PER_SOCKET SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_TRES\n";

// Slurm gives notice of preemption only to a job's steps, so one step waits for it and the script
// passes it on. The worker is not itself the step, since a signal for it would then reach its
// trainers too, and a fault of srun would end them.
constexpr char kRelayNotice[] = R"((
  SLURM_OVERLAP=1 srun --ntasks=1 --ntasks-per-node=1 --job-name=notice /bin/sleep 1000000000
  case $? in 143) kill -TERM $$ ;; 138) kill -USR1 $$ ;; esac
) </dev/null >/dev/null 2>&1 &
)";

}  // namespace

std::string JobScript(const pb::RunSpec& spec, const JobShape& shape, const std::string& program,
                      const std::string& access_path) {
  std::vector<std::string> worker = {
      program,
      "worker",
      "--access=" + access_path,
      "--work-dir=" + JoinPath(DirName(access_path), "workers"),
      "--idle-timeout=" + FormatMillis(spec.slurm().idle_timeout_ms()),
      absl::StrCat("--label=", kRunLabel, "=", spec.id())};
  for (const auto& label : spec.placement().required_labels()) {
    worker.push_back(absl::StrCat("--label=", label.first, "=", label.second));
  }
  if (const int gpus = spec.slurm().node_gpus(); gpus > 0) {
    worker.push_back(absl::StrCat("--gpus=", gpus));
  }
  // The worker offers all that Slurm granted, also where a node has fewer CPUs than it declares.
  if (shape.args.nodes == 1) {
    return absl::StrCat("#!/bin/sh\n", kForgetTasks, kRelayNotice, "exec ", ShellJoin(worker),
                        " --cpus \"$SLURM_CPUS_ON_NODE\"\n");
  }
  const std::string cpus = FormatMillis(shape.node.cpu_millis());
  // With --wait=0, one worker that leaves does not take the others with it.
  std::vector<std::string> srun = {"srun", "--wait=0", absl::StrCat("--ntasks=", shape.args.nodes),
                                   "--ntasks-per-node=1"};
  if (!shape.args.cpus_per_gpu) srun.push_back("--cpus-per-task=" + cpus);
  if (!shape.args.step_gpus_per_node.empty()) {
    srun.push_back("--gpus-per-node=" + shape.args.step_gpus_per_node);
  }
  return absl::StrCat("#!/bin/sh\n", kForgetTasks, "exec ", ShellJoin(srun), " ", ShellJoin(worker),
                      " --cpus ", cpus, "\n");
}

}  // namespace seedbed::slurm
