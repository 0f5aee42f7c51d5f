#include "common/os/signals.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "common/base/clock.h"

namespace seedbed {
namespace {

std::atomic<pid_t> taking_thread = 0;

// In a forked child there is no such thread, and the signal is dropped.
void PassToTakingThread(int signal) {
  const int saved_errno = errno;
  tgkill(getpid(), taking_thread, signal);
  errno = saved_errno;
}

}  // namespace

SignalQueue::SignalQueue(std::initializer_list<int> signals) {
  sigemptyset(&held_);
  pthread_sigmask(SIG_BLOCK, nullptr, &mask_before_);
  Hold(signals);
}

void SignalQueue::Hold(std::initializer_list<int> signals) {
  for (const int signal : signals) sigaddset(&held_, signal);
  pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  const int fd = signalfd(fd_.get(), &held_, SFD_CLOEXEC | SFD_NONBLOCK);
  if (!fd_) fd_.Reset(fd);
}

void SignalQueue::HoldInAllThreads(int signal) {
  Hold({signal});
  taking_thread = gettid();
  struct sigaction action = {};
  action.sa_handler = PassToTakingThread;
  action.sa_flags = SA_RESTART;
  struct sigaction before = {};
  sigaction(signal, &action, &before);
  actions_before_.try_emplace(signal, before);
}

int SignalQueue::Take(int64_t timeout_ms) const {
  const int64_t deadline_ms = timeout_ms < 0 ? kNever : SteadyMs() + timeout_ms;
  signalfd_siginfo info;
  for (pollfd waiting = {fd(), POLLIN, 0}; read(fd(), &info, sizeof(info)) <= 0;) {
    if (SteadyMs() >= deadline_ms) return 0;
    poll(&waiting, 1, MsUntil(deadline_ms));
  }
  return static_cast<int>(info.ssi_signo);
}

void SignalQueue::Release() {
  for (const auto& [signal, action] : actions_before_) sigaction(signal, &action, nullptr);
  actions_before_.clear();
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void ExitSoon(int status) {
  static volatile std::sig_atomic_t exit_status = 0;
  exit_status = status;
  std::signal(SIGALRM, [](int) { _exit(exit_status); });
  alarm(5);
}

bool IsSignalWaiting(int signal) {
  sigset_t waiting;
  return sigpending(&waiting) == 0 && sigismember(&waiting, signal) == 1;
}

}  // namespace seedbed
