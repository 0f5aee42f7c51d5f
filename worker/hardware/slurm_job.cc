#include "worker/hardware/slurm_job.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/text.h"
#include "common/os/subprocess.h"
#include "common/run/slurm/job_shape.h"

namespace seedbed {

std::optional<SlurmJob> SlurmJob::Of(const Environment& environment) {
  if (GetEnv(environment, "SLURM_JOB_ID").value_or("").empty()) return std::nullopt;
  return SlurmJob(environment);
}

std::string SlurmJob::Get(const char* name) const {
  return Printable(GetEnv(environment_, name).value_or(""));
}

int64_t SlurmJob::GetCount(const char* name) const {
  uint32_t count = 0;
  return absl::SimpleAtoi(Get(name), &count) ? count : 0;
}

std::string SlurmJob::TaskName() const {
  return GetCount("SLURM_PROCID") == 0 ? id() : id() + "." + Get("SLURM_PROCID");
}

std::string SlurmJob::StepName() const {
  return Get("SLURM_STEP_ID").empty() ? id() : id() + "." + Get("SLURM_STEP_ID");
}

int64_t SlurmJob::EndsAtMs() const {
  constexpr int64_t kSqueueDeadlineMs = 10'000;
  std::string seconds = Get("SLURM_JOB_END_TIME");
  if (seconds.empty()) {  // Before Slurm 23.02.
    Environment environment = environment_;
    SetEnv(&environment, "SLURM_TIME_FORMAT", "%s");
    const ProcessSpec squeue = {{"squeue", "-h", "-j", id(), "-o", "%e"}, environment};
    seconds = RunProcess(squeue, kSqueueDeadlineMs).value_or(ProcessResult()).out;
  }
  uint32_t end = 0;
  return absl::SimpleAtoi(seconds, &end) ? int64_t{end} * 1000 : 0;
}

Limits SlurmJob::GrantedLimits() const {
  // A batch script has all of the job's share of its node; one task of a step has its own part.
  const int64_t on_node = GetCount("SLURM_CPUS_ON_NODE");
  const int64_t per_task = GetCount("SLURM_CPUS_PER_TASK");
  const bool in_step = !Get("SLURM_STEP_ID").empty();
  const int64_t cpus = per_task > 0 && (in_step || on_node == 0) ? per_task : on_node;
  int64_t mebibytes = GetCount("SLURM_MEM_PER_NODE");
  if (mebibytes == 0) mebibytes = GetCount("SLURM_MEM_PER_CPU") * cpus;
  Limits limits;
  if (cpus > 0) limits.cpu_millis = cpus * 1000;
  if (mebibytes > 0) limits.memory_bytes = mebibytes << 20;
  return limits;
}

SlurmJob::Gpus SlurmJob::WhichGpus(int64_t node_cpus) const {
  if (GetEnv(environment_, "CUDA_VISIBLE_DEVICES")) return Gpus::kNamed;
  const bool has_node = GetCount("SLURM_CPUS_ON_NODE") >= node_cpus;
  return IsAdoptedLogin() || has_node ? Gpus::kAllSeen : Gpus::kNone;
}

bool SlurmJob::ChoseItsCards() const { return WhichGpus() == Gpus::kNamed && !IsAdoptedLogin(); }

bool SlurmJob::SharesItsCard() const {
  return GetCount("SLURM_SHARDS_ON_NODE") > 0 || !Get("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE").empty();
}

bool SlurmJob::InheritedFromRun(const std::string& run_id) const {
  return Get(slurm::kSubmittedForVariable) == run_id;
}

bool SlurmJob::DescribesJob(const std::string& entry) {
  return absl::StartsWith(entry, "SLURM_") || absl::StartsWith(entry, "SLURMD_");
}

bool SlurmJob::DescribesRank(const std::string& entry) {
  // srun's MPI plugins set those of PMI, and accelerate reads them.
  constexpr const char* kStarts[] = {"SLURM_NTASKS=", "SLURM_NPROCS=",  "SLURM_NTASKS_PER_NODE=",
                                     "SLURM_PROCID=", "SLURM_LOCALID=", "SLURM_NODEID=",
                                     "PMI_",          "PMIX_RANK=",     "PMIX_NAMESPACE="};
  return std::ranges::any_of(kStarts, [&](const char* it) { return absl::StartsWith(entry, it); });
}

}  // namespace seedbed
