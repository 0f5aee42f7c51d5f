// `seedbed tunnel`: the far end of coordinator/drivers/ssh/session.h.
#include "worker/daemon/tunnel.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/flags/subcommand.h"
#include "common/base/clock.h"
#include "common/code/digest.h"
#include "common/os/files.h"
#include "common/os/host.h"
#include "common/os/program.h"
#include "common/os/subprocess.h"
#include "common/os/unix_socket.h"
#include "seedbed/v1/home.pb.h"
#include "worker/hardware/detect.h"
#include "worker/workspace/housekeeping.h"

namespace seedbed {
namespace {

constexpr int64_t kWorkerStartMs = 30'000;

struct TunnelOptions {
  std::string workspace;
};

FlagTable TunnelFlags(TunnelOptions* options) {
  return {{"workspace", as::kNonEmpty, "DIR", "where its worker keeps code and seeds' files",
           &options->workspace}};
}

absl::Status Answer(const std::string& mark, const std::string& words) {
  return WriteAll(STDOUT_FILENO, absl::StrCat("\n", mark, " ", words, "\n"), "standard output");
}

pb::Machine DescribeHost() {
  pb::Machine machine = DetectMachine({});
  if (HarmOfLogout(GetEnv("USER").value_or(""), getuid()).kills_processes) {
    machine.clear_warning_is_routine();
    machine.set_warning(
        "systemd ends its seeds if the link is cut; run 'loginctl enable-linger' there");
  }
  return machine;
}

// Absent if the other end hangs up, as after a dry run.
std::optional<pb::Invitation> ReadInvitation() {
  std::string line;
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n';) line += byte;
  std::string bytes;
  pb::Invitation invitation;
  const bool whole = absl::Base64Unescape(line, &bytes) && invitation.ParseFromString(bytes);
  return whole && !invitation.run_id().empty() ? std::optional(invitation) : std::nullopt;
}

std::vector<std::string> WorkerLine(const std::string& workspace,
                                    const pb::Invitation& invitation) {
  std::vector<std::string> line = {OwnProgram(),        "worker",   "--name",
                                   invitation.worker(), "--tunnel", invitation.run_id()};
  const bool sees_home =
      DigestOfFile(invitation.proof_path()).value_or("none") == invitation.proof_digest();
  line.insert(line.end(), {"--work-dir", workspace});
  if (!sees_home) line.insert(line.end(), {"--workspace", workspace});
  // Other hosts are likelier to reach it as ssh did than by its own name.
  const std::vector<std::string> ends = absl::StrSplit(GetEnv("SSH_CONNECTION").value_or(""), ' ');
  if (ends.size() == 4 && absl::StrContains(ends[2], '.') && !ends[2].starts_with("127.")) {
    line.insert(line.end(), {"--advertise", ends[2]});
  }
  return line;
}

// Starts it unless an earlier connection has.
absl::StatusOr<Fd> ReachWorker(const std::string& workspace, const pb::Invitation& invitation) {
  const std::string visit = VisitName(invitation.run_id(), invitation.worker());
  if (Fd socket = ConnectToTunnel(visit)) return socket;
  RETURN_IF_ERROR(MakeDirectories(VisitDir(workspace, visit), 0700));
  const std::string log_path = JoinPath(VisitDir(workspace, visit), "worker.log");
  ASSIGN_OR_RETURN(const Fd log, OpenFile(log_path, O_WRONLY | O_CREAT | O_TRUNC));
  ASSIGN_OR_RETURN(const pid_t pid, Spawn({WorkerLine(workspace, invitation)}, -1, -1, log.get()));
  for (const int64_t deadline_ms = SteadyMs() + kWorkerStartMs; SteadyMs() < deadline_ms;) {
    const bool exited = waitpid(pid, nullptr, WNOHANG) == pid;
    if (Fd socket = ConnectToTunnel(visit)) return socket;
    if (exited) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return Invalid("the worker did not start: ", ReadFile(log_path).value_or(""));
}

// Either direction's end is the end of both.
[[noreturn]] void RelayUntilClosed(int from, int to) {
  std::vector<char> buffer(256 << 10);
  while (true) {
    const ssize_t count = read(from, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0 || !WriteAll(to, absl::string_view(buffer.data(), count), "").ok()) _exit(0);
  }
}

absl::StatusOr<int> RunTunnel(const TunnelOptions& given, const Args& args) {
  if (args.positional().size() != 1 || given.workspace.empty()) {
    return Invalid("seedbed tunnel is for --ssh to start; see 'seedbed run --help'");
  }
  const std::string& mark = args.positional()[0];
  const std::string workspace = AbsolutePath(given.workspace);
  RETURN_IF_ERROR(
      Answer(mark, "machine " + absl::Base64Escape(DescribeHost().SerializeAsString())));
  TidyWorkspace(workspace);
  const std::optional<pb::Invitation> invitation = ReadInvitation();
  if (!invitation) return 0;
  ASSIGN_OR_RETURN(const Fd worker, ReachWorker(workspace, *invitation));
  SetBlocking(worker, true);
  RETURN_IF_ERROR(Answer(mark, "joined"));
  std::thread(RelayUntilClosed, STDIN_FILENO, worker.get()).detach();
  RelayUntilClosed(worker.get(), STDOUT_FILENO);
}

}  // namespace

Subcommand TunnelCommand() {
  return {
      .name = "tunnel",
      .summary = "what --ssh runs on a host",
      .usage = {"--workspace DIR MARK"},
      .description =
          "Starts a worker for one run, unless it has one here, and joins it to standard input "
          "and\n"
          "output. It is not for people to start: this does, on each host.\n\n"
          "  seedbed run --ssh gpu1,gpu2 -- python train.py --seed {seed} --out {dir}\n",
      .handler = Handle(TunnelFlags, RunTunnel),
      .is_daemon = true,
  };
}

}  // namespace seedbed
