#include "worker/hardware/detect.h"

#include <algorithm>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/os/environment.h"
#include "common/os/subprocess.h"
#include "worker/hardware/gpus.h"
#include "worker/hardware/limits.h"

namespace seedbed {
namespace {

constexpr int64_t kSqueueDeadlineMs = 10'000;

// 0 where the job has no time limit, or it cannot be learned.
int64_t SlurmJobEndMs(const std::string& job, Environment environment) {
  std::string seconds = GetEnv(environment, "SLURM_JOB_END_TIME").value_or("");
  if (seconds.empty()) {  // Before Slurm 23.02.
    SetEnv(&environment, "SLURM_TIME_FORMAT", "%s");
    const ProcessSpec squeue = {{"squeue", "-h", "-j", job, "-o", "%e"}, environment};
    seconds = RunProcess(squeue, kSqueueDeadlineMs).value_or(ProcessResult()).out;
  }
  uint32_t end = 0;
  return absl::SimpleAtoi(seconds, &end) ? int64_t{end} * 1000 : 0;
}

void DetectAllocation(const Environment& environment, pb::Machine* machine) {
  const std::string job = Printable(GetEnv(environment, "SLURM_JOB_ID").value_or(""));
  if (job.empty()) return;
  machine->set_allocation(job);
  machine->set_ends_at_ms(SlurmJobEndMs(job, environment));
  // Several jobs, and several tasks of one, may share a node.
  const std::string task = Printable(GetEnv(environment, "SLURM_PROCID").value_or("0"));
  absl::StrAppend(machine->mutable_name(), "-", job, task == "0" ? "" : "." + task);
}

}  // namespace

pb::Machine DetectMachine(const DetectOptions& options) {
  const Environment environment = CurrentEnvironment();
  pb::Machine machine;
  machine.set_host(Printable(HostName()));
  machine.set_name(machine.host());
  machine.set_address(machine.host());
  machine.set_version(Version());

  const Limits limits =
      Tightest(Tightest(HardwareLimits(), CgroupLimits()), SlurmLimits(environment));
  // A container with half a CPU runs a seed slowly, which is better than never.
  machine.set_cpu_millis(options.cpu_millis.value_or(std::max<int64_t>(limits.cpu_millis, 1000)));
  machine.set_memory_bytes(options.memory_bytes.value_or(limits.memory_bytes));
  DetectGpus(options.gpus, &machine);
  DetectAllocation(environment, &machine);
  return machine;
}

}  // namespace seedbed
