#pragma once

#include <csignal>
#include <cstdint>
#include <initializer_list>
#include <map>

#include "common/os/fd.h"

namespace seedbed {

// The one way to hold signals: they are blocked, in this thread and in those that it starts, and
// wait until they are taken. They stay held, even after destruction, unless Release is called.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> signals);

  // For a process that already has other threads, which do not block the signal: holds it too, and
  // has those threads pass it on to the calling one, which alone may take it.
  void HoldInAllThreads(int signal);

  // Readable while a signal is waiting.
  int fd() const { return fd_.get(); }

  // The next signal; 0 if none comes within `timeout_ms`. A negative timeout is for ever.
  int Take(int64_t timeout_ms = 0) const;

  // Lets the signals act as they did before. One that has not been taken does so now.
  void Release();

 private:
  void Hold(std::initializer_list<int> signals);

  sigset_t held_ = {};
  sigset_t mask_before_ = {};
  std::map<int, struct sigaction> actions_before_;
  Fd fd_;
};

// For a daemon that is leaving, but whose threads may hang in file calls: ends the process with
// that status in a few seconds, unless it has ended by then.
void ExitSoon(int status);

// Whether `signal` has come, and is being held.
bool IsSignalWaiting(int signal);

}  // namespace seedbed
