#include "worker/trainer/invocation.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "common/os/program.h"
#include "common/os/subprocess.h"
#include "common/run/packing.h"
#include "common/run/resources.h"
#include "common/rundir/layout.h"
#include "common/rundir/placeholders.h"
#include "common/rundir/source_watch.h"
#include "worker/hardware/gpus.h"
#include "worker/hardware/slurm_job.h"
#include "worker/trainer/checkpoints.h"
#include "worker/trainer/frameworks.h"
#include "worker/trainer/inheritance.h"
#include "worker/trainer/relocation.h"

namespace seedbed {

absl::string_view ActivationScript();

namespace {

constexpr char kAttemptKeyVariable[] = "SEEDBED_ATTEMPT_KEY";

// The task's CUDA_VISIBLE_DEVICES.
std::string VisibleDevices(const pb::Assignment& assignment) {
  return absl::StrJoin(
      assignment.launch().gpus(), ",", [&](std::string* out, const std::string& name) {
        const auto gpu = std::ranges::find(assignment.gpus(), name, &pb::Gpu::name);
        *out += gpu == assignment.gpus().end() ? name : CudaName(*gpu);
      });
}

bool SharesItsCard(const pb::Launch& launch) {
  if (launch.gpus().empty()) return false;
  const std::optional<SlurmJob> job = SlurmJob::Current();
  return launch.resources().gpu_millis() < kWholeGpu || IsPacked(launch.resources()) ||
         (job && job->SharesItsCard());
}

Environment TaskEnvironment(const pb::Assignment& assignment, int port, Lifetime lifetime,
                            const std::string& start_dir, PlaceholderLookup lookup) {
  const pb::Launch& launch = assignment.launch();
  const TaskPlace task(launch);
  Environment environment = InheritedEnvironment(launch, lifetime);
  const auto set = [&](absl::string_view name, const absl::AlphaNum& value) {
    SetEnv(&environment, name, value.Piece());
  };
  using Setting = std::pair<absl::string_view, absl::string_view>;

  set("PWD", start_dir);
  if (launch.kind() == pb::KIND_TRAIN) SetTorchVariables(launch, port, &environment);
  if (SharesItsCard(launch)) LimitGpuAppetite(&environment);
  for (const std::string& entry : launch.command().default_env()) {
    const Setting setting = absl::StrSplit(entry, absl::MaxSplits('=', 1));
    if (!GetEnv(environment, setting.first)) {
      set(setting.first, FillPlaceholders(setting.second, lookup));
    }
  }
  for (const std::string& entry : launch.command().env()) {
    const Setting setting = absl::StrSplit(entry, absl::MaxSplits('=', 1));
    set(setting.first, FillPlaceholders(setting.second, lookup));
  }

  if (launch.kind() == pb::KIND_TRAIN) {
    set("SEEDBED_SEED", launch.seed());
    set("SEEDBED_INDEX", launch.index());
  }
  set("SEEDBED_DIR", task.Dir());
  set("SEEDBED_RUN_DIR", task.run_dir);
  set("SEEDBED_RUN_ID", task.run_id);
  set("SEEDBED_VARIANT", task.variant);
  set("SEEDBED_ATTEMPT", launch.number());
  set("SEEDBED_PORT", port);
  set("SEEDBED_WORKER", assignment.worker());
  set(kAttemptKeyVariable, KeyName(launch.key()));
  set("CUDA_VISIBLE_DEVICES", VisibleDevices(assignment));
  // By default CUDA numbers the fastest card 0, and the driver goes by the bus.
  if (!launch.gpus().empty()) set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  if (!GetEnv(environment, "OMP_NUM_THREADS")) {
    set("OMP_NUM_THREADS", std::max<int64_t>(launch.resources().cpu_millis() / 1000, 1));
  }
  return environment;
}

std::string FillConfig(const std::string& text, PlaceholderLookup lookup) {
  const auto quoted = [&](absl::string_view name) -> std::optional<std::string> {
    const std::optional<std::string> value = lookup(name);
    if (!value) return std::nullopt;
    const std::string json = Json(*value).Dump();
    return json.substr(1, json.size() - 2);
  };
  return FillPlaceholders(text, quoted);
}

}  // namespace

absl::StatusOr<Invocation> PrepareInvocation(const pb::Assignment& assignment,
                                             const PartFiles& part, int port, Lifetime lifetime) {
  const pb::Launch& launch = assignment.launch();
  const pb::Command& command = launch.command();
  if (command.args().empty()) return Invalid("the task has no command");
  const TaskPlace& task = part.task();
  RETURN_IF_ERROR(CheckSourceSeed(launch));
  RETURN_IF_ERROR(part.Prepare());
  Invocation invocation;
  if (UsesCheckpoint(command)) {
    invocation.checkpoint =
        FindCheckpoint(task.Dir(), command.checkpoint_pattern()).value_or(Checkpoint()).path;
  }
  const Placeholders values = {.task = task,
                               .attempt = launch.number(),
                               .port = port,
                               .node_rank = launch.key().node_rank(),
                               .master_addr = MasterAddress(launch),
                               .checkpoint = invocation.checkpoint,
                               .gpus = VisibleDevices(assignment),
                               .source = &launch.source_seed()};
  const auto lookup = [&](absl::string_view name) {
    return name == "config" ? part.ConfigPath() : values(name);
  };

  for (const std::string& arg : command.args()) {
    invocation.args.push_back(FillPlaceholders(arg, lookup));
  }
  if (!invocation.checkpoint.empty()) {
    for (const std::string& arg : command.resume_args()) {
      invocation.args.push_back(FillPlaceholders(arg, lookup));
    }
  }
  invocation.start_dir = launch.working_dir();
  if (!command.chdir().empty()) {
    invocation.start_dir =
        AbsolutePath(JoinPath(launch.working_dir(), FillPlaceholders(command.chdir(), lookup)));
    RETURN_IF_ERROR(MakeDirectories(invocation.start_dir));
    AnchorPaths(launch.working_dir(), &invocation.args);
  }
  AddAccelerateFlags(launch, port, &invocation.args);
  RETURN_IF_ERROR(PrepareDeepspeed(launch, port, &invocation.args));
  RETURN_IF_ERROR(PrepareLerobot(launch, task.Dir(), invocation.start_dir, &invocation.args));
  if (!command.config().empty()) {
    RETURN_IF_ERROR(part.WriteConfig(FillConfig(command.config(), lookup)));
  }
  invocation.environment =
      TaskEnvironment(assignment, port, lifetime, invocation.start_dir, lookup);
  if (!command.chdir().empty()) {
    AnchorPythonPath(launch.working_dir(), invocation.args, &invocation.environment);
  }
  if (launch.has_snapshot()) RETURN_IF_ERROR(LeadIntoSnapshot(launch, &invocation.environment));
  invocation.args = Activated(launch, std::move(invocation.args));
  return invocation;
}

std::vector<std::string> Activated(const pb::Launch& launch, std::vector<std::string> args) {
  if (launch.activate().empty()) return args;
  args.insert(args.begin(),
              {"bash", "-c", std::string(ActivationScript()), "seedbed", launch.activate()});
  return args;
}

absl::StatusOr<std::string> FindTaskProgram(const pb::Launch& launch,
                                            const Invocation& invocation) {
  if (launch.command().builtin()) return OwnProgram();
  absl::StatusOr<std::string> program =
      FindProgram(invocation.args[0], invocation.environment, launch.working_dir());
  if (!launch.guest() || !absl::IsNotFound(program.status())) return program;
  return absl::NotFoundError(absl::StrCat(
      program.status().message(), " on ", HostName(), "; a seed there has that machine's ",
      "environment, so give the program's whole path, or --activate 'conda activate NAME'"));
}

std::string AttemptVariable(const pb::AttemptKey& key) {
  return absl::StrCat(kAttemptKeyVariable, "=", KeyName(key));
}

}  // namespace seedbed
