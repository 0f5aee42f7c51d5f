// `seedbed doctor`: what would keep runs from working on this machine, and how to mend it.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "cli/client/connection.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/version.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/host.h"
#include "common/os/subprocess.h"
#include "common/os/volume.h"
#include "common/run/resources.h"
#include "common/run/warnings.h"
#include "worker/hardware/detect.h"
#include "worker/hardware/gpu_lock.h"

namespace seedbed {
namespace {

constexpr int64_t kProbeTimeoutMs = 30'000;
constexpr int64_t kRoomyBytes = int64_t{1} << 30;

struct DoctorOptions : QueryOptions {
  std::string python;
};

// clang-format off
FlagTable DoctorFlags(DoctorOptions* options) {
  return FlagTable{
      {"python", as::kText, "PROGRAM", "the interpreter to check (default {default})", &options->python, {.fallback = "python"}},
      {"json", as::kSwitch, "", "print the findings as JSON", &options->json},
  } + ConnectionFlags(&options->client);
}
// clang-format on

int64_t FreeBytes(const struct statfs& volume) {
  return static_cast<int64_t>(volume.f_bavail) * volume.f_bsize;
}

// Tries in `dir` what a run needs: a file written whole, and a lock.
absl::Status TryFolder(const std::string& dir) {
  const std::string probe = JoinPath(dir, ".seedbed-doctor-" + RandomId());
  RETURN_IF_ERROR(WriteFileAtomically(probe, "probe"));
  absl::Status locked = LockFile(probe).status();
  unlink(probe.c_str());
  return locked;
}

// A program's output, or why it gave none.
absl::StatusOr<std::string> Probe(const std::vector<std::string>& args) {
  ASSIGN_OR_RETURN(const ProcessResult result, RunProcess({args}, kProbeTimeoutMs));
  if (result.exit_code == 0) return std::string(absl::StripAsciiWhitespace(result.out));
  return Invalid(args[0], " exited with status ", result.exit_code, ": ",
                 absl::StripAsciiWhitespace(result.err.substr(0, 300)));
}

// Without one, Slurm's commands search the network for a controller.
bool HasSlurmConfiguration(const std::string& sinfo) {
  if (!GetEnv("SLURM_CONF_SERVER").value_or("").empty()) return true;
  if (const std::optional<std::string> named = GetEnv("SLURM_CONF")) return Exists(*named);
  std::error_code ignored;
  const std::string prefix = std::filesystem::canonical(sinfo, ignored).parent_path().parent_path();
  const std::string dirs[] = {"/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf",
                              JoinPath(prefix, "etc")};
  return std::ranges::any_of(dirs, [](auto& dir) { return Exists(JoinPath(dir, "slurm.conf")); });
}

class Checkup {
 public:
  Checkup(const DoctorOptions& options, const std::string& dir) {
    CheckMachine();
    CheckLimits();
    CheckLogout();
    CheckHome();
    CheckCoordinator(options.client);
    CheckSlurm();
    CheckDirectory(dir);
    CheckPython(options.python);
  }

  bool failed() const { return std::ranges::count(findings_, "problem", &Finding::level) > 0; }

  std::string Text() const {
    std::string text;
    for (const auto& [level, topic, found, fix] : findings_) {
      absl::StrAppendFormat(&text, "%-8s %-12s %s\n", level, topic, Printable(found));
      if (!fix.empty()) absl::StrAppendFormat(&text, "%22sfix: %s\n", "", Printable(fix));
    }
    return text;
  }

  Json AsJson() const {
    Json::Array checks;
    for (const auto& [level, topic, found, fix] : findings_) {
      checks.emplace_back(
          Json::Object{{"topic", topic}, {"level", level}, {"found", found}, {"fix", fix}});
    }
    return Json::Object{{"version", Version()}, {"checks", std::move(checks)}};
  }

 private:
  struct Finding {
    std::string level, topic, found, fix;
  };

  void Fine(const char* topic, std::string found) {
    findings_.push_back({"ok", topic, std::move(found)});
  }
  void Warn(const char* topic, absl::string_view found, std::string fix) {
    findings_.push_back({"warning", topic, std::string(found), std::move(fix)});
  }
  void Fail(const char* topic, absl::string_view found, std::string fix) {
    findings_.push_back({"problem", topic, std::string(found), std::move(fix)});
  }

  void CheckMachine() {
    const pb::Machine machine = DetectMachine({});
    const std::string job =
        machine.allocation().empty() ? "" : "Slurm job " + machine.allocation() + " on ";
    Fine("machine",
         absl::StrCat(job, machine.host(), " has ", DescribeResources(Capacity(machine))));
    if (!Exists("/proc/self/exe")) {
      Warn("machine",
           "there is no /proc, so a process that leaves its seed's process group cannot be stopped",
           "mount -t proc proc /proc");
    }
    CheckGpus(machine);
  }

  void CheckGpus(const pb::Machine& machine) {
    if (!machine.warning().empty()) {
      Warn("GPUs", machine.warning(),
           machine.gpus().empty()
               ? "if there are GPUs to use, get their driver working, or declare them with "
                 "--local-gpus"
               : "seeds use only the GPUs below; CUDA_VISIBLE_DEVICES chooses others");
    }
    std::set<std::string> models;
    for (const pb::Gpu& gpu : machine.gpus()) {
      std::string found = absl::StrCat(gpu.name(), gpu.model().empty() ? "" : ": ", gpu.model());
      if (gpu.memory_bytes() > 0) {
        absl::StrAppend(&found, ", ", FormatBytes(gpu.free_memory_bytes()), " of ",
                        FormatBytes(gpu.memory_bytes()), " free");
      }
      if (gpu.memory_bytes() == 0)
        found += "; its memory is unknown, so --gpu-memory is not checked";
      if (gpu.exclusive()) found += "; it admits one process, so seeds cannot share it";
      if (!gpu.model().empty()) models.insert(gpu.model());
      const std::string holder = OtherGpuHolder(gpu, "doctor");
      Fine("GPUs", holder.empty() ? found : absl::StrCat(found, "; held by ", holder));
    }
    if (models.size() > 1) {
      Warn("GPUs", "they are of different models, which can change a seed's result",
           "keep a run to one model with --gpu-memory, or UUIDs in CUDA_VISIBLE_DEVICES");
    }
  }

  void CheckLogout() {
    const LogoutHarm harm = HarmOfLogout(GetEnv("USER").value_or(""), getuid());
    if (harm.removes_shared_memory) {
      Warn("logout",
           "systemd deletes your files in /dev/shm when you log out (RemoveIPC), and data loaders "
           "die of that",
           "loginctl enable-linger");
    }
    if (harm.kills_processes) {
      Warn("logout",
           "systemd ends your processes when you log out (KillUserProcesses), also with --detach "
           "or nohup",
           "loginctl enable-linger, and start seedbed under `systemd-run --user --scope`");
    }
  }

  void CheckLockReach(const char* topic, const std::string& dir, std::string fix) {
    std::error_code ignored;
    const std::string why = WhyLocksAreLocal(std::filesystem::canonical(dir, ignored));
    if (why.empty()) return;
    Warn(topic, absl::StrCat("other machines do not see file locks in ", dir, ": it is on ", why),
         std::move(fix));
  }

  void CheckLimits() {
    const size_t before = findings_.size();
    rlimit limit = {};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < 4096) {
      Warn("limits", absl::StrCat(limit.rlim_cur, " open files are few for PyTorch's data loaders"),
           limit.rlim_max >= 4096 ? absl::StrCat("ulimit -n ", limit.rlim_max)
                                  : "have the hard limit on open files raised to 4096 or more");
    }
    if (getrlimit(RLIMIT_NPROC, &limit) == 0 && limit.rlim_cur < 1024) {
      Warn("limits",
           absl::StrCat(limit.rlim_cur, " processes and threads are few for several seeds"),
           "raise ulimit -u to 1024 or more");
    }
    if (getrlimit(RLIMIT_CPU, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      Warn("limits", absl::StrCat("a process is killed after ", limit.rlim_cur, " s of CPU time"),
           "ulimit -t unlimited, or train elsewhere, as with --slurm");
    }
    if (struct statfs shm = {}; statfs("/dev/shm", &shm) == 0 && FreeBytes(shm) < kRoomyBytes) {
      Warn(
          "limits",
          "/dev/shm has " + FormatBytes(FreeBytes(shm)) + " free; data loaders die when it is full",
          "clear it, or give the container a larger --shm-size");
    }
    if (findings_.size() == before) Fine("limits", "enough open files, processes and /dev/shm");
  }

  void CheckHome() {
    const std::string home = SeedbedHome();
    std::string existing = home;
    while (!Exists(existing) && existing != DirName(existing)) existing = DirName(existing);
    const absl::Status usable = TryFolder(existing);
    CheckLockReach("state", existing,
                   "start a coordinator with this SEEDBED_HOME on only one machine");
    if (usable.ok()) return Fine("state", "kept in " + home);
    Fail("state", usable.message(), "set SEEDBED_HOME to a folder of yours that takes file locks");
  }

  void CheckCoordinator(const ClientOptions& client) {
    // Over the network even on the coordinator's own machine, since workers must come that way.
    const absl::StatusOr<std::shared_ptr<Client>> cluster =
        FindCluster(client, Transport::kNetwork);
    if (cluster.ok() && *cluster == nullptr)
      return Fine("coordinator", "none; each run brings its own");
    const std::string path = AccessPath(client);
    if (struct stat file = {}; stat(path.c_str(), &file) == 0 && (file.st_mode & S_IROTH) != 0) {
      Warn("coordinator", "anybody who can read " + path + " can run commands in its pool",
           "chmod 600 " + ShellQuote(path));
    }
    const absl::StatusOr<pb::PoolStatus> pool =
        cluster.ok() ? (*cluster)->GetStatus() : cluster.status();
    if (!pool.ok()) {
      return Fail("coordinator", pool.status().message(),
                  "start `seedbed coordinator`, copy its access.json anew, or remove " + path);
    }
    int ready = 0;
    for (const pb::Worker& worker : pool->workers()) {
      if (worker.state() != pb::WORKER_STATE_READY) continue;
      ++ready;
      others_need_files_ |= worker.machine().host() != HostName();
      if (const std::string warning = WarningOf(worker.machine()); !warning.empty()) {
        Warn("coordinator", warning, "run `seedbed doctor` there");
      }
      if (worker.machine().version() == pool->version()) continue;
      Warn("coordinator", worker.name() + " runs seedbed " + worker.machine().version(),
           "upgrade it to the coordinator's, " + pool->version());
    }
    const std::string found = absl::StrCat("answers, with ", Count(ready, "ready worker"));
    if (ready > 0) return Fine("coordinator", found);
    Warn("coordinator", found, "start `seedbed worker` on each machine, or run with --slurm");
  }

  void CheckSlurm() {
    const absl::StatusOr<std::string> sinfo = FindProgram("sinfo", CurrentEnvironment());
    if (!sinfo.ok()) return Fine("Slurm", "not on this machine");
    if (!HasSlurmConfiguration(*sinfo)) {
      return Fine("Slurm", "installed, but with no configuration here, so it was not asked");
    }
    const absl::StatusOr<std::string> partitions = Probe({"sinfo", "--noheader", "--format=%P"});
    if (!partitions.ok()) {
      return Warn("Slurm", partitions.status().message(), "--slurm needs a working sinfo");
    }
    others_need_files_ = true;
    Fine("Slurm", "has the partitions " + *partitions);
    if (!LocalFileSystemName(ExecutablePath()).empty()) {
      Warn("Slurm", "jobs run " + ExecutablePath() + ", which is on this machine's own disk",
           "unless every node has it there, copy seedbed to your home and run that");
    }
  }

  void CheckDirectory(const std::string& dir) {
    struct statfs volume = {};
    const absl::Status usable =
        statfs(dir.c_str(), &volume) == 0 ? TryFolder(dir) : ErrnoError("use", dir);
    if (!usable.ok()) {
      return Fail(
          "directory", usable.message(),
          "give --run-dir a place where you can write and lock files (Lustre: mount with flock)");
    }
    const std::string found = dir + " has " + FormatBytes(FreeBytes(volume)) + " free";
    const std::string local = LocalFileSystemName(dir);
    if (FreeBytes(volume) < kRoomyBytes) {
      Warn("directory", found, "make room for the checkpoints, or use --run-dir");
    } else {
      Fine("directory", found + ", and takes file locks");
    }
    CheckLockReach("directory", dir,
                   "have it mounted with cluster-wide locks, or resume a run only where it ran");
    if (others_need_files_ && !local.empty()) {
      Warn("directory",
           "it is on this machine's own disk (" + local + "), and other machines must see it",
           "unless it is exported to them at this path, work on a shared file system");
    }
  }

  void CheckPython(const std::string& python) {
    const absl::StatusOr<std::string> found =
        Probe({python, "-c",
               "import importlib.util, sys\n"
               "torch = 'with' if importlib.util.find_spec('torch') else 'without'\n"
               "print(sys.executable, 'is', sys.version.split()[0] + ',', torch, 'PyTorch')"});
    if (found.ok()) return Fine("Python", *found);
    const bool has_other = python == "python" && FindProgram("python3", CurrentEnvironment()).ok();
    Warn("Python", found.status().message(),
         absl::StrCat("if your trainer needs it, activate its environment",
                      has_other ? ", or name python3 (for Hydra: --python python3)" : ""));
  }

  std::vector<Finding> findings_;
  bool others_need_files_ = false;
};

absl::StatusOr<int> DoctorMain(const DoctorOptions& options, const Args& args) {
  if (args.positional().size() > 1) return Invalid("name one directory, or none for this one");
  const Checkup checkup(options,
                        AbsolutePath(args.positional().empty() ? "." : args.positional()[0]));
  PrintResult(options.json ? JsonText(checkup.AsJson()) : checkup.Text());
  return checkup.failed() ? kExitFailed : 0;
}

}  // namespace

Subcommand DoctorCommand() {
  return {
      .name = "doctor",
      .summary = "check this machine, and say what to fix",
      .usage = {"[DIR] [flags]"},
      .description =
          R"(Checks the GPUs, limits, the coordinator, Slurm, Python, and the directory that runs will
be kept in. Exits with 1 on a problem, and with 0 if there are at most warnings.

  seedbed doctor
  srun --gres=gpu:1 seedbed doctor /scratch/runs
)",
      .handler = Handle(DoctorFlags, DoctorMain),
  };
}

}  // namespace seedbed
