#include "worker/keeper/steps.h"

#include <utility>

#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/run/slots.h"
#include "common/rundir/fence.h"
#include "worker/hardware/gpu_lock.h"
#include "worker/hardware/gpus.h"
#include "worker/keeper/strays.h"

namespace seedbed {

absl::StatusOr<std::vector<Fd>> Steps::TakeGpus() const {
  std::vector<Fd> locks;
  for (const pb::Gpu& gpu : assignment_.gpus()) {
    ASSIGN_OR_RETURN(GpuLock lock, LockGpu(gpu, assignment_.instance(), assignment_.holder()));
    for (Fd& file : lock) locks.push_back(std::move(file));
  }
  pb::Resources memory;
  memory.set_gpu_memory_bytes(launch_.resources().gpu_memory_bytes());
  if (memory.gpu_memory_bytes() == 0) return locks;
  // The sample that the placement rests on may be a minute old.
  pb::Machine machine;
  *machine.mutable_gpus() = assignment_.gpus();
  RefreshGpus(machine.mutable_gpus()).IgnoreError();
  const absl::Status room = Slots(machine).Check(memory, launch_.gpus());
  if (!room.ok()) return absl::AbortedError(room.message());
  return locks;
}

absl::Status Steps::Prepare(int port) {
  constexpr int64_t kPatienceMs = 50;
  if (const absl::Status seen = workspace_.AwaitVisible(kPatienceMs); !seen.ok()) {
    if (lifetime_ == Lifetime::kStanding || CheckInPlace().ok())
      return absl::UnavailableError(seen.message());
    return Invalid("the run directory has left ", launch_.run_dir(),
                   "; if it was moved, resume it where it is now");
  }
  sees_run_directory_ = true;
  RETURN_IF_ERROR(CheckMayRun());
  if (!IsDirectory(launch_.working_dir())) {
    return Invalid(HostName(), " has no directory ", launch_.working_dir(), " to start in");
  }
  ASSIGN_OR_RETURN(invocation_, PrepareInvocation(assignment_, workspace_, port, lifetime_));
  return absl::OkStatus();
}

absl::StatusOr<SetupTurn::State> Steps::TakeSetupTurn() {
  return setup_turn_.emplace(workspace_, launch_.number()).Take();
}

absl::StatusOr<ProcessTree> Steps::StartSetup() {
  ASSIGN_OR_RETURN(stdout_, OutputFile::Open(workspace_.SetupLogPath()));
  return Start({.program = "/bin/sh",
                .args = {"sh", "-c", launch_.setup()},
                .environment = invocation_.environment,
                .working_dir = launch_.working_dir(),
                .stdout_fd = stdout_.fd(),
                .stderr_fd = stdout_.fd()});
}

absl::Status Steps::FinishSetup(int status) {
  absl::Status result = status == 0 ? absl::OkStatus()
                                    : Invalid("--setup ", DescribeEnd(status, ""),
                                              "; its output is in ", workspace_.SetupLogPath());
  if (setup_turn_) setup_turn_->Record(result);
  setup_turn_.reset();
  return result;
}

absl::StatusOr<std::string> Steps::ReadSetupLog() const {
  if (stdout_.fd() >= 0) return stdout_.ReadEnd();
  return ReadFile(workspace_.SetupLogPath(), 1 << 20);
}

absl::StatusOr<ProcessTree> Steps::StartTask() {
  // --setup may have taken hours.
  if (!launch_.setup().empty()) RETURN_IF_ERROR(CheckMayRun());
  ASSIGN_OR_RETURN(stdout_, OutputFile::Open(workspace_.files().stdout_path));
  ASSIGN_OR_RETURN(stderr_, OutputFile::Open(workspace_.files().stderr_path));
  ASSIGN_OR_RETURN(std::string program, FindTaskProgram(launch_, invocation_));
  checkpoint_before_ = NewestCheckpoint();
  return Start({.program = std::move(program),
                .args = std::move(invocation_.args),
                .environment = std::move(invocation_.environment),
                .working_dir = invocation_.start_dir,
                .stdout_fd = stdout_.fd(),
                .stderr_fd = stderr_.fd(),
                .block_sigint = launch_.command().builtin()});
}

absl::StatusOr<Steps::Remains> Steps::ReadRemains() const {
  const std::optional<Checkpoint> newest = NewestCheckpoint();
  return Remains{stderr_.ReadEnd(), newest && newest != checkpoint_before_};
}

absl::Status Steps::Conclude(const pb::AttemptReport& report) {
  setup_turn_.reset();
  stdout_ = {};
  stderr_ = {};
  if (!sees_run_directory_ || report.phase() != pb::AttemptReport::PHASE_ENDED) {
    return absl::OkStatus();
  }
  const absl::Status written = workspace_.WriteExitRecord(report);
  if (!written.ok()) return absl::IsAborted(written) ? absl::OkStatus() : written;
  // A worker's successor would not find it in a directory that has been moved.
  return lifetime_ == Lifetime::kStanding ? CheckInPlace() : absl::OkStatus();
}

absl::Status Steps::CheckMayRun() const {
  // An embedded run's coordinator revokes nothing.
  if (lifetime_ == Lifetime::kEmbedded) return CheckInPlace();
  return Fence(launch_.run_dir(), launch_.key()).Check();
}

absl::StatusOr<ProcessTree> Steps::Start(TreeSpec spec) const {
  if (withdrawn_) return absl::CancelledError();
  spec.brand = BrandOf(launch_.key());
  return ProcessTree::Start(spec);
}

std::optional<Checkpoint> Steps::NewestCheckpoint() const {
  if (!assignment_.in_allocation()) return std::nullopt;
  return FindCheckpoint(workspace_.files().dir, launch_.command().checkpoint_pattern());
}

}  // namespace seedbed
