#pragma once

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

#include "common/os/fd.h"

namespace seedbed {

// Blocks some signals, in this thread and those that it starts, and delivers them through a
// descriptor instead.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) sigaddset(&set, signal);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    fd_.Reset(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  // Readable while a signal is pending.
  int fd() const { return fd_.get(); }

  // The next pending signal, or 0.
  int Take() const {
    signalfd_siginfo info;
    return read(fd(), &info, sizeof(info)) > 0 ? static_cast<int>(info.ssi_signo) : 0;
  }

  // Waits for a signal, and takes it.
  void Await() const {
    for (pollfd pending = {fd(), POLLIN, 0}; Take() == 0;) poll(&pending, 1, -1);
  }

 private:
  Fd fd_;
};

}  // namespace seedbed
