#include "cli/client/embedded_server.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "cli/client/live_hosts.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/waiting.h"
#include "common/os/descriptors.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/limits.h"
#include "common/os/unix_socket.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

// A new folder of mode 0700, with a path short and plain enough for a socket's address.
absl::StatusOr<std::string> MakeSocketDir(const std::string& run_dir) {
  for (const std::string& parent : {GetEnv("TMPDIR").value_or(""), std::string("/tmp"),
                                    std::string("/dev/shm"), JoinPath(run_dir, kPrivateFolder)}) {
    std::string dir = JoinPath(parent, "seedbed-XXXXXX");
    if (IsSocketAddress(JoinPath(dir, "socket")) && mkdtemp(dir.data()) != nullptr) return dir;
  }
  return ErrnoError("make a folder for the run's socket in", "TMPDIR, /tmp or /dev/shm");
}

// Lets go of the submitter's terminal, pipes and signal handlers.
void BecomeDaemon(const std::string& log_path, std::vector<int> kept) {
  setsid();
  prctl(PR_SET_NAME, "seedbed-host");
  for (const int signal : {SIGINT, SIGTERM, SIGWINCH}) {
    std::signal(signal, SIG_IGN);  // Drops one that came for the submitter's process group.
    std::signal(signal, SIG_DFL);
  }
  std::signal(SIGHUP, SIG_IGN);
  DropStandardStreams();
  const int log = open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (log >= 0) dup2(log, STDERR_FILENO);
  StartBackgroundLog();
  CloseDescriptorsExcept(std::move(kept));
}

absl::Status AwaitHost(int parent_pipe, const std::string& log_path) {
  const Waiting waiting("the run's host process to start");
  std::string said;
  for (char byte = 0; said.empty() || said[0] != kHostIsReady;) {
    const ssize_t count = read(parent_pipe, &byte, 1);
    if (count == 1) said += byte;
    if (count == 0 || (count < 0 && errno != EINTR)) {
      return absl::InternalError(said.empty() ? "the run's host process died as it started: " +
                                                    ReadFile(log_path).value_or("")
                                              : said);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EmbeddedServer> StartEmbeddedServer(const pb::RunSpec& spec, EmbeddedWorkers workers,
                                                   Fd claim, ClaimNote note) {
  ASSIGN_OR_RETURN(const std::string socket_dir, MakeSocketDir(spec.dir()));
  absl::Cleanup remove_socket = [&] { RemoveTree(socket_dir).IgnoreError(); };
  const std::string* advertised = std::get_if<std::string>(&workers);
  const SshWorkers* hosts = std::get_if<SshWorkers>(&workers);
  ASSIGN_OR_RETURN(const Credentials credentials,
                   advertised == nullptr ? Credentials::Plain() : Credentials::Generate());
  const Access access{.address = "unix:" + JoinPath(socket_dir, "socket"),
                      .token = credentials.token};
  const std::string log_path = EmbeddedLogPath(spec.dir());
  RETURN_IF_ERROR(WriteAccess(EmbeddedAccessPath(spec.dir()), access));
  ASSIGN_OR_RETURN(auto ends, SocketPair(SOCK_STREAM));
  auto& [ours, theirs] = ends;

  const WaitAnnouncer announcer = SetWaitAnnouncer(nullptr);
  const pid_t pid = fork();
  if (pid != 0) SetWaitAnnouncer(announcer);
  if (pid < 0) return ErrnoError("start the run's host process");
  if (pid == 0) {
    std::vector<int> kept = {theirs.get(), claim.get()};
    for (size_t at = 0; hosts != nullptr && at < hosts->sessions.size(); ++at) {
      std::ranges::copy(hosts->sessions[at].descriptors(), std::back_inserter(kept));
    }
    BecomeDaemon(log_path, std::move(kept));
    // Keeps ClearAwayKilledHost, and systemd's cleaning of /tmp, away from a live run's socket.
    flock(open(socket_dir.c_str(), O_RDONLY | O_CLOEXEC), LOCK_SH);
    // Each running task takes one. A Slurm job would inherit the limit from sbatch.
    if (advertised == nullptr) RaiseDescriptorLimit();
    const bool served = RunHostProcess(spec, access, credentials, std::move(workers),
                                       std::move(theirs), std::move(claim), std::move(note));
    std::move(remove_socket).Invoke();
    EndBackgroundLog();
    _exit(served ? 0 : 1);
  }
  theirs.Reset();
  claim.Reset();
  // Made before the wait, so that gRPC's start-up here overlaps the host's.
  auto client =
      std::make_shared<Client>(Route{.access = access, .pid = pid}, EmbeddedAccessPath(spec.dir()));
  RETURN_IF_ERROR(AwaitHost(ours.get(), log_path));
  std::move(remove_socket).Cancel();
  return EmbeddedServer{std::move(client), std::move(ours)};
}

}  // namespace seedbed
