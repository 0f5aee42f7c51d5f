// The Slurm job that a process runs in. Nothing else on a worker reads Slurm's variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "common/os/environment.h"
#include "worker/hardware/limits.h"

namespace seedbed {

class SlurmJob {
 public:
  // Nothing outside a job.
  static std::optional<SlurmJob> Of(const Environment& environment);
  static std::optional<SlurmJob> Current() { return Of(CurrentEnvironment()); }

  std::string id() const { return Get("SLURM_JOB_ID"); }
  // "7", or "7.2" for its task 2: several jobs, and several tasks of one, may share a node.
  std::string TaskName() const;
  // "7", or "7.3" in its step 3. Slurm may number the cards anew in each.
  std::string StepName() const;
  // 0 where it has no time limit, or that cannot be learned. May run squeue.
  int64_t EndsAtMs() const;
  // Slurm need not enforce what it grants.
  Limits GrantedLimits() const;

  enum class Gpus : uint8_t {
    // Those in CUDA_VISIBLE_DEVICES.
    kNamed,
    // Those that can be seen: this is a login that the job has adopted, or it has the whole node.
    kAllSeen,
    // Any that can be seen may be another job's.
    kNone,
  };
  // Which GPUs are the job's, on a node with that many CPUs.
  Gpus WhichGpus(int64_t node_cpus = OnlineCpus()) const;
  // CUDA_VISIBLE_DEVICES is Slurm's, and not that of a user who has logged in to the job's node.
  bool ChoseItsCards() const;
  // It has shards or an MPS share of a card that other jobs use too.
  bool SharesItsCard() const;

  // Whether seedbed submitted it for that run, and it began with all of the submitter's variables.
  bool InheritedFromRun(const std::string& run_id) const;

  // Whether that NAME=VALUE describes the job or the node of whoever has it.
  static bool DescribesJob(const std::string& entry);
  // Whether it makes whoever has it one of the ranks that Slurm started. A seed is none, and
  // Lightning would take it for one: it then starts no ranks, or writes no metrics.
  static bool DescribesRank(const std::string& entry);

 private:
  explicit SlurmJob(Environment environment) : environment_(std::move(environment)) {}
  // pam_slurm_adopt gives a login only the job's id, and its cgroup.
  bool IsAdoptedLogin() const { return Get("SLURM_JOB_NODELIST").empty(); }
  // Empty if unset.
  std::string Get(const char* name) const;
  // 0 unless it is a positive number.
  int64_t GetCount(const char* name) const;

  Environment environment_;
};

}  // namespace seedbed
