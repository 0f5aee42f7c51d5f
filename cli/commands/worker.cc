#include "worker/daemon/worker.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/client/connection.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/limits.h"
#include "common/os/signals.h"
#include "common/run/resources.h"
#include "worker/daemon/init.h"
#include "worker/daemon/tunnel.h"
#include "worker/hardware/detect.h"
#include "worker/workspace/housekeeping.h"

namespace seedbed {
namespace {

constexpr size_t kMaxWorkerNameBytes = 100;
constexpr int kMaxDeclaredGpus = 1024;
// A worker of --ssh that nobody calls then leaves its seeds' files to a successor.
constexpr int64_t kUnheardTimeoutMs = 3'600'000;

struct WorkerCommandOptions {
  ClientOptions client;
  std::optional<std::string> name;
  DetectOptions declared;
  Words labels;
  std::optional<std::string> advertised;
  int64_t idle_timeout_ms = 0;
  std::optional<std::string> work_dir;
  std::optional<std::string> workspace;
  // The id of its one run.
  std::optional<std::string> tunnel;
};

// clang-format off
FlagTable WorkerFlags(WorkerCommandOptions* options) {
  return FlagTable{
      {"name", as::kText, "NAME", "its name in the pool (default: the host's, with any Slurm job)", &options->name},
      {"cpus", as::kMillis, "N", "offer this many CPUs", &options->declared.cpu_millis},
      {"gpus", as::kCount, "N", "offer the first N of CUDA_VISIBLE_DEVICES, else GPUs 0 to N-1", &options->declared.gpus},
      {"memory", as::kBytes, "SIZE", "offer this much memory", &options->declared.memory_bytes},
      {"label", as::kEach, "K=V", "a label for runs to --require; repeatable", &options->labels},
      {"advertise", as::kText, "HOST", "where other workers reach it, for seeds that span machines", &options->advertised},
      {"idle-timeout", as::kDurationMs, "DURATION", "exit after this long with no seed", &options->idle_timeout_ms},
      {"work-dir", as::kText, "DIR", "where it keeps its state (default: SEEDBED_HOME/workers)", &options->work_dir},
      {"workspace", as::kPath, "DIR", "for a machine that does not see run directories: seeds run in here, and their files travel", &options->workspace},
      {"tunnel", as::kNonEmpty, "RUN", "as --ssh starts it: serve that run through 'seedbed tunnel', and then leave nothing", &options->tunnel},
  } + AccessFlags(&options->client);
}
// clang-format on

absl::StatusOr<pb::Machine> DescribeThisMachine(const WorkerCommandOptions& given) {
  if (given.declared.cpu_millis == 0) return Invalid("--cpus must be above 0");
  if (given.declared.gpus > kMaxDeclaredGpus)
    return Invalid("--gpus is at most ", kMaxDeclaredGpus);
  pb::Machine machine = DetectMachine(given.declared);
  const std::string name = given.name.value_or(machine.name());
  if (name.empty() || name.size() > kMaxWorkerNameBytes || name[0] == '.' ||
      absl::StrContains(name, '/') || Printable(name) != name) {
    return Invalid("--name '", Printable(name), "' must be 1 to ", kMaxWorkerNameBytes,
                   " bytes of text, with no '/' and no '.' in front");
  }
  machine.set_name(name);
  machine.set_address(Printable(given.advertised.value_or(machine.address())));
  for (const std::string& label : given.labels) {
    const size_t equals = label.find('=');
    if (equals == 0 || equals == std::string::npos || Printable(label) != label) {
      return Invalid("--label '", Printable(label), "' must look like KEY=VALUE");
    }
    (*machine.mutable_labels())[label.substr(0, equals)] = label.substr(equals + 1);
  }
  return machine;
}

absl::StatusOr<WorkerOptions> MakeWorkerOptions(const WorkerCommandOptions& given) {
  WorkerOptions options;
  options.idle_timeout_ms = given.idle_timeout_ms;
  ASSIGN_OR_RETURN(options.machine, DescribeThisMachine(given));
  // A Slurm job's access file is removed when its run ends, so the last content is remembered.
  options.access = [client = given.client,
                    last = std::optional<Access>()]() mutable -> absl::StatusOr<Access> {
    absl::StatusOr<Access> access = ReadAccess(client);
    if (access.ok()) last = *access;
    return absl::IsNotFound(access.status()) && last ? *last : access;
  };
  options.description = absl::StrCat("worker ", options.machine.name());
  options.state_dir =
      JoinPath(AbsolutePath(given.work_dir.value_or(JoinPath(SeedbedHome(), "workers"))),
               options.machine.host(), options.machine.name());
  if (given.workspace) {
    options.machine.set_workspace(true);
    options.workspace = AbsolutePath(*given.workspace);
    RETURN_IF_ERROR(Annotate(MakeDirectories(options.workspace, 0700), "--workspace"));
    options.runs_dir =
        JoinPath(options.workspace, "runs", options.machine.host(), options.machine.name());
  }
  return options;
}

// Makes it a worker of --ssh, which has all its files in one folder.
absl::StatusOr<std::unique_ptr<Tunnel>> OpenTunnel(const WorkerCommandOptions& given,
                                                   WorkerOptions* options) {
  if (!given.work_dir) return Invalid("--tunnel needs --work-dir");
  const std::string visit = VisitName(BaseName(*given.tunnel), options->machine.name());
  ASSIGN_OR_RETURN(std::unique_ptr<Tunnel> tunnel, Tunnel::Listen(visit));
  options->access = tunnel->dialler().access;
  options->dial = tunnel->dialler().dial;
  options->description = "run " + *given.tunnel;
  options->state_dir = VisitDir(AbsolutePath(*given.work_dir), visit);
  options->runs_dir = JoinPath(options->state_dir, "runs");
  options->unheard_timeout_ms = kUnheardTimeoutMs;
  return tunnel;
}

// Turns signals into requests, until `done` is readable.
void RelaySignals(const SignalQueue& signals, const Fd& done, bool in_allocation, Worker* worker) {
  bool stopping = false;
  pollfd watched[] = {{signals.fd(), POLLIN, 0}, {done.get(), POLLIN, 0}};
  while (poll(watched, 2, -1) < 0 || watched[1].revents == 0) {
    const int signal = signals.Take();
    if (signal == SIGUSR2) {
      worker->Detach();
      LogInfo("exiting; tasks run on for the next worker of this name");
    } else if (signal == SIGUSR1) {
      worker->Leave("the worker was warned that its time is nearly up");
      LogInfo("stopping tasks, since time is nearly up");
    } else if (signal == SIGTERM && in_allocation) {
      // A second SIGTERM does not kill here, since Slurm often sends two.
      worker->LeaveWithJob("its Slurm job is ending");
      LogInfo("stopping tasks, since the Slurm job is ending");
    } else if (signal == SIGTERM || signal == SIGINT) {
      const bool again = std::exchange(stopping, true);
      worker->Leave("its worker was shut down",
                    again ? pb::Stop::MODE_KILL : pb::Stop::MODE_GRACEFUL);
      LogInfo(again ? "killing tasks" : "stopping tasks; a second signal kills them");
    }
  }
}

absl::StatusOr<int> RunWorkerCommand(const WorkerCommandOptions& given, const Args& args) {
  if (!args.operands().empty()) {
    return Invalid("seedbed worker takes only flags; name the coordinator with --access FILE");
  }
  RaiseDescriptorLimit();  // Each running task takes one.
  RETURN_IF_ERROR(CheckHeadroom(Footprint::kDaemon));
  ServeAsInitIfFirst();
  // SIGHUP is only dropped: a closed terminal stops no training.
  const SignalQueue signals({SIGTERM, SIGINT, SIGUSR1, SIGUSR2, SIGHUP});
  ASSIGN_OR_RETURN(ForkServer fork_server, ForkServer::Start());
  ASSIGN_OR_RETURN(WorkerOptions options, MakeWorkerOptions(given));
  std::unique_ptr<Tunnel> tunnel;
  if (given.tunnel) {
    ASSIGN_OR_RETURN(tunnel, OpenTunnel(given, &options));
  } else {
    // Not under --ssh, where nobody waits, and the seeds' files may take long to remove.
    options.on_done = [](const absl::Status& result) {
      ExitSoon(result.ok() ? 0 : kExitBadRequest);
    };
  }
  const std::string state_dir = options.state_dir;
  const pb::Machine machine = options.machine;
  ASSIGN_OR_RETURN(const std::unique_ptr<Worker> worker,
                   Worker::Create(std::move(fork_server), std::move(options)));
  LogInfo("worker ", machine.name(), " has ", DescribeResources(Capacity(machine)));
  if (!machine.warning().empty()) LogWarning(machine.warning());

  const Fd done(eventfd(0, EFD_CLOEXEC));
  std::thread relay(
      [&] { RelaySignals(signals, done, !machine.allocation().empty(), worker.get()); });
  const absl::Status result = worker->Run();
  eventfd_write(done.get(), 1);
  relay.join();
  if (tunnel != nullptr) EndVisit(state_dir, worker->IsSettled());
  RETURN_IF_ERROR(Annotate(result, "the coordinator refused this worker"));
  return 0;
}

}  // namespace

Subcommand WorkerCommand() {
  return {
      .name = "worker",
      .summary = "offer this machine to a coordinator",
      .usage = {"[flags]"},
      .description =
          "Joins the coordinator that the access file names, waiting for either if need be, and\n"
          "runs the seeds that it is given. CPUs, memory and GPUs are detected.\n\n"
          "SIGTERM, SIGINT or SIGUSR1 stops its seeds with their grace, and they restart\n"
          "elsewhere. SIGUSR2 exits and leaves them running for the next worker of its name.\n\n"
          "  seedbed worker\n"
          "  seedbed worker --access access.json --gpus 4 --label card=a100\n"
          "  seedbed worker --access guest.json --workspace /scratch/seedbed\n"
          "  srun seedbed worker --idle-timeout 5m\n",
      .handler = Handle(WorkerFlags, RunWorkerCommand),
      .is_daemon = true,
  };
}

}  // namespace seedbed
