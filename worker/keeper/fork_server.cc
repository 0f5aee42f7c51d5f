#include "worker/keeper/fork_server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "common/os/descriptors.h"
#include "common/os/signals.h"
#include "common/os/unix_socket.h"
#include "worker/core/worker_core.h"
#include "worker/keeper/channel.h"
#include "worker/keeper/keeper.h"
#include "worker/keeper/procfs.h"

namespace seedbed {
namespace {

// A request is one byte that carries a keeper's socket, and perhaps its listener.
struct ForkRequest {
  ForkRequest() = default;
  ForkRequest(const ForkRequest&) = delete;
  ForkRequest& operator=(const ForkRequest&) = delete;

  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))] = {};
  msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
};

bool SendForkRequest(const Fd& server, const Fd& socket, const Fd& listener) {
  const int fds[] = {socket.get(), listener.get()};
  const size_t size = (listener ? 2 : 1) * sizeof(int);
  ForkRequest request;
  request.message.msg_controllen = CMSG_SPACE(size);
  cmsghdr* header = CMSG_FIRSTHDR(&request.message);
  header->cmsg_len = CMSG_LEN(size);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), fds, size);
  return TEMP_FAILURE_RETRY(sendmsg(server.get(), &request.message, MSG_NOSIGNAL)) > 0;
}

// Cuts every tie to the worker: its terminal, signals, descriptors and working directory.
void LeaveWorker(int requests_fd, int held_fd) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  // Not through glibc, which will not touch the two signals that its posix_spawn leaves ignored.
  const struct sigaction by_default = {};
  for (int signal = 1; signal < NSIG; ++signal) {
    syscall(SYS_rt_sigaction, signal, &by_default, nullptr, NSIG / 8);
  }
  setsid();
  prctl(PR_SET_NAME, "seedbed-forks");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  DropStandardStreams();
  CloseDescriptorsExcept({requests_fd, held_fd});
  if (held_fd >= 0) fcntl(held_fd, F_SETFD, FD_CLOEXEC);
  [[maybe_unused]] const int ignored = chdir("/");
}

// The server's side.
class Forker {
 public:
  explicit Forker(Fd requests) : requests_(std::move(requests)) {}

  void Serve() {
    while (requests_ || !keepers_.empty() || !bereaved_.empty()) {
      pollfd watched[] = {{requests_.get(), POLLIN, 0}, {child_signals_->fd(), POLLIN, 0}};
      poll(watched, 2, -1);
      if (watched[0].revents != 0) OnRequest();
      if (watched[1].revents != 0 && child_signals_->Take() != 0) OnChildrenEnded();
    }
  }

 private:
  void OnRequest() {
    ForkRequest request;
    if (recvmsg(requests_.get(), &request.message, MSG_CMSG_CLOEXEC) <= 0) {
      requests_.Reset();
      return;
    }
    const cmsghdr* header = CMSG_FIRSTHDR(&request.message);
    if (header == nullptr) return;
    int fds[] = {-1, -1};
    std::memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    Fd socket(fds[0]);
    Fd listener(fds[1]);
    const pid_t pid = fork();
    if (pid == 0) {
      requests_.Reset();
      child_signals_.reset();
      keepers_.clear();
      bereaved_.clear();
      RunKeeper(std::move(socket), std::move(listener));
    }
    if (pid > 0) {
      keepers_[pid] = std::move(socket);
      return;
    }
    KeeperChannel(std::move(socket)).Send(Shortage(ErrnoError("start a keeper")));
  }

  void OnChildrenEnded() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      if (WIFSTOPPED(status)) {
        // A stopped keeper could neither stop its trainer nor renew its lease.
        if (keepers_.contains(pid)) kill(pid, SIGCONT);
        continue;
      }
      auto keeper = keepers_.extract(pid);
      if (keeper && status != 0) bereaved_.push_back(std::move(keeper.mapped()));
    }
    if (!bereaved_.empty() && !KillOrphans()) bereaved_.clear();
  }

  // Returns whether there were any. We hear of their deaths, and then look again.
  bool KillOrphans() const {
    std::vector<pid_t> orphans = ChildrenOf(getpid());
    std::erase_if(orphans, [&](pid_t pid) { return keepers_.contains(pid); });
    for (const pid_t orphan : orphans) KillFamily(orphan);
    return !orphans.empty();
  }

  Fd requests_;
  std::optional<SignalQueue> child_signals_ = SignalQueue({SIGCHLD});
  // Our copy of a keeper's socket keeps the worker from seeing it close too early.
  std::map<pid_t, Fd> keepers_;
  // The sockets of killed keepers, while processes of theirs may remain.
  std::vector<Fd> bereaved_;
};

}  // namespace

absl::StatusOr<ForkServer> ForkServer::Start(int held_fd) {
  ForkServer server(held_fd);
  RETURN_IF_ERROR(server.Launch());
  return server;
}

absl::Status ForkServer::Launch() {
  ASSIGN_OR_RETURN(auto ends, SocketPair(SOCK_SEQPACKET));
  const pid_t pid = fork();
  if (pid < 0) return ErrnoError("start the fork server");
  if (pid == 0) {
    LeaveWorker(ends.second.get(), held_fd_);
    Forker(std::move(ends.second)).Serve();
    _exit(0);
  }
  pid_ = pid;
  requests_ = std::move(ends.first);
  return absl::OkStatus();
}

bool ForkServer::ContinueIfStopped() const {
  siginfo_t stop = {};
  if (pid_ == 0 || waitid(P_PID, pid_, &stop, WSTOPPED | WNOHANG) != 0) return false;
  return stop.si_pid != 0 && kill(pid_, SIGCONT) == 0;
}

absl::StatusOr<Fd> ForkServer::ForkKeeper(const Fd& listener) {
  ContinueIfStopped();
  ASSIGN_OR_RETURN(auto ends, SocketPair(SOCK_STREAM));
  if (SendForkRequest(requests_, ends.second, listener)) return std::move(ends.first);
  if (errno == EPIPE || errno == ECONNRESET) {
    // By now there are threads. The copy is bigger but sound, since keepers neither log nor use
    // gRPC, and so need no lock but malloc's, which fork looks after.
    waitpid(pid_, nullptr, 0);
    RETURN_IF_ERROR(Launch());
    if (SendForkRequest(requests_, ends.second, listener)) return std::move(ends.first);
  }
  return ErrnoError("reach the fork server");
}

void ForkServer::Join() {
  requests_.Reset();
  int status = 0;
  while (pid_ > 0 && TEMP_FAILURE_RETRY(waitpid(pid_, &status, WUNTRACED)) > 0 &&
         WIFSTOPPED(status)) {
    kill(pid_, SIGCONT);
  }
  pid_ = 0;
}

}  // namespace seedbed
