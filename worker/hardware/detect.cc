#include "worker/hardware/detect.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/os/environment.h"
#include "worker/hardware/gpus.h"
#include "worker/hardware/limits.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {

pb::Machine DetectMachine(const DetectOptions& options) {
  pb::Machine machine;
  machine.set_host(Printable(HostName()));
  machine.set_name(machine.host());
  machine.set_address(machine.host());
  machine.set_version(Version());

  Limits limits = Tightest(HardwareLimits(), CgroupLimits());
  if (const std::optional<SlurmJob> job = SlurmJob::Current()) {
    limits = Tightest(limits, job->GrantedLimits());
    machine.set_allocation(job->id());
    machine.set_ends_at_ms(job->EndsAtMs());
    absl::StrAppend(machine.mutable_name(), "-", job->TaskName());
  }
  // A container with half a CPU runs a seed slowly, which is better than never.
  machine.set_cpu_millis(options.cpu_millis.value_or(std::max<int64_t>(limits.cpu_millis, 1000)));
  machine.set_memory_bytes(options.memory_bytes.value_or(limits.memory_bytes));

  if (options.gpus) machine.set_declared_gpus(*options.gpus);
  GpuSurvey survey(machine);
  // A run is planned by this one answer, so a refusal is worth a second try. A hang is not.
  if (absl::IsFailedPrecondition(survey.Update(&machine).status())) {
    survey.Update(&machine).IgnoreError();
  }
  return machine;
}

}  // namespace seedbed
