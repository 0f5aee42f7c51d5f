// What a follower sleeps on: signals, and nudges from its other threads.
#pragma once

#include <csignal>
#include <cstdint>

#include "common/os/signals.h"

namespace seedbed::follow {

// While one exists, SIGINT, SIGTERM, SIGHUP (unless ignored, as under nohup) and SIGWINCH are
// queued for Wait(), whichever thread they reach. There may be only one at a time, and only the
// thread that made it may use it.
class Signals {
 public:
  Signals();
  ~Signals() { Release(); }

  // Queues that signal too.
  void Catch(int signal) { queue_.HoldInAllThreads(signal); }
  // Drops the queued signals, and gives each its former action back.
  void Release();

  // The next signal; or 0 after a Wake(), or after `timeout_ms` unless that is negative.
  int Wait(int64_t timeout_ms);

  // Does what an uncaught Ctrl-Z does, and returns once the process is continued.
  void Suspend();

  // Any thread may call this, at any time.
  static void Wake();

 private:
  SignalQueue queue_{SIGINT, SIGTERM};
};

inline bool AsksToEnd(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

}  // namespace seedbed::follow
