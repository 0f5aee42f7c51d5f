#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/lifetime.h"
#include "common/rundir/part_files.h"
#include "worker/hardware/cgroup.h"
#include "worker/hardware/cpus.h"
#include "worker/keeper/claims.h"
#include "worker/keeper/post_mortem.h"
#include "worker/keeper/process_tree.h"
#include "worker/keeper/setup.h"
#include "worker/trainer/checkpoints.h"
#include "worker/trainer/invocation.h"

namespace seedbed {

// The steps of one attempt that touch files, in the order in which its keeper takes them. Any may
// hang, so they are errands, and only the accessors and Withdraw are for the keeper's own thread.
class Steps {
 public:
  Steps(pb::Assignment assignment, Lifetime lifetime)
      : assignment_(std::move(assignment)), lifetime_(lifetime) {}

  const pb::Assignment& assignment() const { return assignment_; }
  const PartFiles& part() const { return part_; }
  // From now on no process is started.
  void Withdraw() { withdrawn_ = true; }

  // Their locks. kAborted if another pool or program has them, or it is another pool's turn.
  absl::StatusOr<std::vector<Fd>> TakeGpus() const;
  // For --pin. The task is started on them; where none can be had, on any, with a warning.
  absl::StatusOr<CpuClaim> TakeCpus();
  // kUnavailable while the run directory is not seen, and kAborted as Fence::Check. Else prepares
  // the task's folder and command line.
  absl::Status Prepare(int port);

  absl::StatusOr<SetupTurn::State> TakeSetupTurn();
  absl::StatusOr<ProcessTree> StartSetup();
  // Records and returns how that ended, from its wait status.
  absl::Status FinishSetup(int status);
  absl::StatusOr<std::string> ReadSetupLog() const;

  // kAborted as Fence::Check.
  absl::StatusOr<ProcessTree> StartTask();
  // Valid once Prepare has succeeded: the checkpoint that the task resumes from, if any.
  const std::string& checkpoint() const { return invocation_.checkpoint; }
  // Valid once StartTask has succeeded: where the task's output starts in its logs.
  int64_t stdout_offset() const { return stdout_.start(); }
  int64_t stderr_offset() const { return stderr_.start(); }
  // Valid likewise: what of --pin and --enforce-memory could not be done as asked.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // As RunAnchor::CheckPath.
  absl::Status CheckInPlace() const { return part_.CheckPath(); }

  struct Remains {
    std::string stderr_end;
    // Looked for only in a Slurm job, whose end makes progress matter.
    bool newer_checkpoint = false;
    bool outgrew_cgroup = false;
  };
  absl::StatusOr<Remains> ReadRemains() const;

  // Closes the logs, and writes the exit record if the run directory was seen. An error means that
  // it is worth trying again.
  absl::Status Conclude(const pb::AttemptReport& report);

 private:
  absl::Status CheckMayRun() const;
  absl::StatusOr<ProcessTree> Start(TreeSpec spec) const;
  absl::StatusOr<ProcessTree> StartConfined(TreeSpec spec);
  std::optional<Checkpoint> NewestCheckpoint() const;

  const pb::Assignment assignment_;
  const pb::Launch& launch_ = assignment_.launch();
  const Lifetime lifetime_;
  PartFiles part_{assignment_};
  std::atomic<bool> withdrawn_ = false;
  bool sees_run_directory_ = false;
  Invocation invocation_;
  std::optional<SetupTurn> setup_turn_;
  OutputFile stdout_;
  OutputFile stderr_;
  std::optional<Checkpoint> checkpoint_before_;
  Cpus cpus_;
  std::unique_ptr<MemoryCgroup> cgroup_;
  std::vector<std::string> warnings_;
};

}  // namespace seedbed
