#include "cli/terminal/signals.h"

#include <poll.h>
#include <sys/eventfd.h>

namespace seedbed::follow {
namespace {

// Wake()'s descriptor is never closed, since a stalled writer may use it at any moment.
int NudgeFd() {
  static const int kFd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  return kFd;
}

}  // namespace

Signals::Signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGWINCH}) Catch(signal);
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) Catch(SIGHUP);
}

void Signals::Release() {
  while (queue_.Take() != 0) continue;
  queue_.Release();
}

int Signals::Wait(int64_t timeout_ms) {
  pollfd watched[] = {{queue_.fd(), POLLIN, 0}, {NudgeFd(), POLLIN, 0}};
  poll(watched, 2, static_cast<int>(timeout_ms));
  if (watched[0].revents != 0) return queue_.Take();
  eventfd_t nudges = 0;
  if (watched[1].revents != 0) eventfd_read(NudgeFd(), &nudges);
  return 0;
}

void Signals::Suspend() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  std::signal(SIGTSTP, SIG_DFL);
  raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);  // The process stops here.
  Catch(SIGTSTP);
}

void Signals::Wake() { eventfd_write(NudgeFd(), 1); }

}  // namespace seedbed::follow
