#include "common/os/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/os/descriptors.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

constexpr size_t kMaxOutputBytes = size_t{256} << 20;

// One of a child's outputs.
struct Capture {
  absl::Status Open() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("make a pipe");
    ours.Reset(ends[0]);
    theirs.Reset(ends[1]);
    fcntl(ours.get(), F_SETFL, O_NONBLOCK);
    return absl::OkStatus();
  }

  // Takes a pipeful at most.
  void Read() {
    char buffer[64 << 10];
    const ssize_t count = read(ours.get(), buffer, sizeof(buffer));
    if (count == 0) ours.Reset();
    if (count > 0 && text.size() < kMaxOutputBytes) text.append(buffer, count);
  }

  Fd ours;
  Fd theirs;
  std::string text;
};

}  // namespace

absl::StatusOr<std::string> FindProgram(const std::string& name, const Environment& environment,
                                        const std::string& working_dir) {
  const auto runnable = [](const std::string& path) {
    return access(path.c_str(), X_OK) == 0 && !IsDirectory(path);
  };
  if (absl::StrContains(name, '/')) {
    std::string path = JoinPath(working_dir, name);
    if (runnable(path)) return path;
    if (!Exists(path)) return absl::NotFoundError(absl::StrCat("there is no program ", name));
    return Invalid(name, " is not executable; run chmod +x on it, or name its interpreter first");
  }
  const std::string search = GetEnv(environment, "PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const absl::string_view dir : absl::StrSplit(search, ':')) {
    if (std::string path = JoinPath(working_dir, dir, name); runnable(path)) return path;
  }
  return absl::NotFoundError(absl::StrCat("there is no program '", name, "' on PATH"));
}

std::vector<char*> ExecList(const std::vector<std::string>& strings) {
  std::vector<char*> list;
  list.reserve(strings.size() + 1);
  for (const std::string& string : strings) list.push_back(const_cast<char*>(string.c_str()));
  list.push_back(nullptr);
  return list;
}

absl::StatusOr<pid_t> Spawn(const ProcessSpec& spec, int in, int out, int err) {
  const Environment environment = spec.environment ? *spec.environment : CurrentEnvironment();
  ASSIGN_OR_RETURN(std::string program, FindProgram(spec.args[0], environment, spec.working_dir));
  if (program[0] != '/') program = JoinPath(AbsolutePath("."), program);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  Fd null;
  int target = 0;
  for (const int fd : {in, out, err}) {
    if (fd < 0 && !null) null.Reset(OpenNull());
    posix_spawn_file_actions_adddup2(&actions, fd < 0 ? null.get() : fd, target++);
  }
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, target);
#endif
  if (!spec.working_dir.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, spec.working_dir.c_str());
  }
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  errno = posix_spawn(&pid, program.c_str(), &actions, &attributes, ExecList(spec.args).data(),
                      ExecList(environment).data());
  if (errno != 0) return ErrnoError("start", spec.args[0]);
  return pid;
}

int ShellExitCode(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

absl::StatusOr<ProcessResult> RunProcess(const ProcessSpec& spec, int64_t timeout_ms,
                                         absl::string_view input) {
  const Fd in(memfd_create("input", MFD_CLOEXEC));
  RETURN_IF_ERROR(WriteAll(in.get(), input, "a program's input"));
  lseek(in.get(), 0, SEEK_SET);
  Capture out;
  Capture err;
  RETURN_IF_ERROR(out.Open());
  RETURN_IF_ERROR(err.Open());
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(spec, in.get(), out.theirs.get(), err.theirs.get()));
  out.theirs.Reset();
  err.theirs.Reset();

  // The process's end counts, not its pipes': it may leave a daemon that holds them.
  for (const int64_t deadline = SteadyMs() + timeout_ms; SteadyMs() < deadline;) {
    pollfd pipes[] = {{out.ours.get(), POLLIN, 0}, {err.ours.get(), POLLIN, 0}};
    poll(pipes, 2, out.ours || err.ours ? 50 : 1);
    int status = 0;
    const bool ended = waitpid(pid, &status, WNOHANG) == pid;
    out.Read();
    err.Read();
    if (ended)
      return ProcessResult{ShellExitCode(status), std::move(out.text), std::move(err.text)};
  }
  kill(-pid, SIGKILL);
  std::thread([pid] { waitpid(pid, nullptr, 0); }).detach();  // It may be stuck in a driver.
  return absl::DeadlineExceededError(
      absl::StrCat(spec.args[0], " did not finish within ", FormatDurationMs(timeout_ms)));
}

}  // namespace seedbed
