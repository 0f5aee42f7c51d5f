#include "cli/terminal/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>

namespace seedbed::follow {
namespace {

// Never closed, since a handler or a stalled writer may use it at any moment.
int event_pipe[2] = {-1, -1};
// At most one nudge is in the pipe, so that nudges cannot crowd out a signal.
std::atomic<bool> nudged = false;
// A forked child shares the pipe, and its signals are not ours.
pid_t listener = 0;

void QueueEvent(int signal) {
  const int saved_errno = errno;
  const auto byte = static_cast<char>(signal);
  if (getpid() == listener && write(event_pipe[1], &byte, 1) < 0) nudged = false;
  errno = saved_errno;
}

}  // namespace

Signals::Signals() {
  if (listener == 0 && pipe2(event_pipe, O_CLOEXEC | O_NONBLOCK) != 0) std::abort();
  listener = getpid();
  for (const int signal : {SIGINT, SIGTERM, SIGWINCH}) Catch(signal);
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) Catch(SIGHUP);
}

void Signals::Release() {
  for (const auto& [signal, action] : replaced_) sigaction(signal, &action, nullptr);
  replaced_.clear();
}

void Signals::Catch(int signal) {
  struct sigaction action = {};
  action.sa_handler = QueueEvent;
  action.sa_flags = SA_RESTART;
  struct sigaction previous = {};
  sigaction(signal, &action, &previous);
  replaced_.try_emplace(signal, previous);
  // A parent may have left it blocked.
  sigaddset(&action.sa_mask, signal);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

int Signals::Wait(int64_t timeout_ms) {
  pollfd readable = {.fd = event_pipe[0], .events = POLLIN};
  char signal = 0;
  if (poll(&readable, 1, static_cast<int>(timeout_ms)) == 0) return 0;
  if (read(event_pipe[0], &signal, 1) == 1 && signal == 0) nudged = false;
  return signal;
}

void Signals::Suspend() {
  std::signal(SIGTSTP, SIG_DFL);
  raise(SIGTSTP);
  Catch(SIGTSTP);
}

void Signals::Wake() {
  if (!nudged.exchange(true)) QueueEvent(0);
}

}  // namespace seedbed::follow
