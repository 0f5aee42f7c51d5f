#include "worker/keeper/steps.h"

#include <utility>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/run/slots.h"
#include "common/rundir/fence.h"
#include "worker/hardware/gpu_line.h"
#include "worker/hardware/gpu_lock.h"
#include "worker/hardware/gpus.h"
#include "worker/keeper/memory_guard.h"
#include "worker/keeper/strays.h"

namespace seedbed {

absl::StatusOr<std::vector<Fd>> Steps::TakeGpus() const {
  // The line comes first, since even a brief lock could turn away the pool whose turn it is.
  const int64_t place =
      assignment_.has_in_line_since_ms() ? assignment_.in_line_since_ms() : kNever;
  for (const pb::Gpu& gpu : assignment_.gpus()) {
    const std::string other = WhoKeepsFrom(gpu, assignment_.instance(), place);
    if (!other.empty()) return GpuIsHeld(gpu, other);
  }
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

absl::StatusOr<CpuClaim> Steps::TakeCpus() {
  std::vector<std::string> uuids;
  for (const pb::Gpu& gpu : assignment_.gpus()) uuids.push_back(gpu.uuid());
  const int64_t count = launch_.resources().cpu_millis() / kWholeCpu;
  absl::StatusOr<CpuClaim> claim = count > 0
                                       ? ClaimCpus(CpuLayout::Read(AllowedCpus(), uuids), count)
                                       : Invalid("a seed has less than one CPU");
  if (claim.ok()) {
    cpus_ = claim->cpus;
    return claim;
  }
  warnings_.push_back("--pin was not applied: " + Printable(claim.status().message()));
  return CpuClaim();
}

absl::Status Steps::Prepare(int port) {
  constexpr int64_t kPatienceMs = 50;
  if (const absl::Status seen = part_.AwaitVisible(kPatienceMs); !seen.ok()) {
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
  ASSIGN_OR_RETURN(invocation_, PrepareInvocation(assignment_, part_, port, lifetime_));
  return absl::OkStatus();
}

absl::StatusOr<SetupTurn::State> Steps::TakeSetupTurn() {
  return setup_turn_.emplace(part_, launch_.number()).Take();
}

absl::StatusOr<ProcessTree> Steps::StartSetup() {
  ASSIGN_OR_RETURN(stdout_, OutputFile::Open(part_.SetupLogPath()));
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
                                              "; its output is in ", part_.SetupLogPath());
  if (setup_turn_) setup_turn_->Record(result);
  setup_turn_.reset();
  return result;
}

absl::StatusOr<std::string> Steps::ReadSetupLog() const {
  if (stdout_.fd() >= 0) return stdout_.ReadEnd();
  return ReadFile(part_.SetupLogPath(), 1 << 20);
}

absl::StatusOr<ProcessTree> Steps::StartTask() {
  // --setup may have taken hours.
  if (!launch_.setup().empty()) RETURN_IF_ERROR(CheckMayRun());
  ASSIGN_OR_RETURN(stdout_, OutputFile::Open(part_.files().stdout_path));
  ASSIGN_OR_RETURN(stderr_, OutputFile::Open(part_.files().stderr_path));
  ASSIGN_OR_RETURN(std::string program, FindTaskProgram(launch_, invocation_));
  checkpoint_before_ = NewestCheckpoint();
  return StartConfined({.program = std::move(program),
                        .args = std::move(invocation_.args),
                        .environment = std::move(invocation_.environment),
                        .working_dir = invocation_.start_dir,
                        .stdout_fd = stdout_.fd(),
                        .stderr_fd = stderr_.fd(),
                        .block_sigint = launch_.command().builtin()});
}

absl::StatusOr<Steps::Remains> Steps::ReadRemains() const {
  const std::optional<Checkpoint> newest = NewestCheckpoint();
  return Remains{stderr_.ReadEnd(), newest && newest != checkpoint_before_,
                 cgroup_ && cgroup_->Outgrown()};
}

absl::Status Steps::Conclude(const pb::AttemptReport& report) {
  setup_turn_.reset();
  stdout_ = {};
  stderr_ = {};
  cgroup_.reset();
  if (!sees_run_directory_ || report.phase() != pb::AttemptReport::PHASE_ENDED) {
    return absl::OkStatus();
  }
  const absl::Status written = part_.WriteExitRecord(report);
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

absl::StatusOr<ProcessTree> Steps::StartConfined(TreeSpec spec) {
  spec.cpus = cpus_;
  const int64_t limit_bytes = EnforcedMemoryBytes(launch_);
  const std::string parent = limit_bytes > 0 ? DelegatedCgroup() : "";
  if (parent.empty()) return Start(std::move(spec));
  const auto start_in_cgroup = [&](TreeSpec inside) -> absl::StatusOr<ProcessTree> {
    ASSIGN_OR_RETURN(cgroup_,
                     MemoryCgroup::Make(parent, "seedbed-" + KeyName(launch_.key()), limit_bytes));
    inside.cgroup_door = cgroup_->door();
    return Start(std::move(inside));
  };
  absl::StatusOr<ProcessTree> tree = start_in_cgroup(spec);
  if (tree.ok()) return tree;
  // The program may have been at fault. It then fails again, and nobody sees this warning.
  cgroup_.reset();
  warnings_.push_back(
      Printable(absl::StrCat("--enforce-memory only samples, since it cannot use a cgroup under ",
                             parent, ": ", tree.status().message())));
  return Start(std::move(spec));
}

std::optional<Checkpoint> Steps::NewestCheckpoint() const {
  if (!assignment_.in_allocation()) return std::nullopt;
  return FindCheckpoint(part_.files().dir, launch_.command().checkpoint_pattern());
}

}  // namespace seedbed
