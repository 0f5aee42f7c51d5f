// What a follower sleeps on: signals, and nudges from its other threads.
#pragma once

#include <csignal>
#include <cstdint>
#include <map>

#include "common/base/clock.h"

namespace seedbed::follow {

// While one exists, SIGINT, SIGTERM, SIGHUP (unless ignored, as under nohup) and SIGWINCH are
// queued for Wait(), whichever thread they reach. There may be only one at a time.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() { Release(); }

  // Queues that signal too.
  void Catch(int signal);
  // Gives every signal back its former action.
  void Release();

  // The next signal; or 0 after a Wake(), or after `timeout_ms` unless that is negative.
  int Wait(int64_t timeout_ms);

  // Does what an uncaught Ctrl-Z does, and returns once the process is continued.
  void Suspend();

  // Any thread may call this, at any time.
  static void Wake();

 private:
  std::map<int, struct sigaction> replaced_;
};

inline bool AsksToEnd(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

}  // namespace seedbed::follow
