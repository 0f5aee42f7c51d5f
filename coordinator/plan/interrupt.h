// Lets Ctrl-C undo a half-made run directory.
#pragma once

#include <csignal>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/os/signals.h"

namespace seedbed::plan {

// Runs `work` with SIGINT and SIGTERM held. One that came takes effect when `work` has returned.
inline absl::Status WithInterruptsHeld(absl::FunctionRef<absl::Status()> work) {
  SignalQueue interrupts({SIGINT, SIGTERM});
  absl::Status status = work();
  interrupts.Release();
  return status;
}

// kCancelled if such a signal is waiting. Long work asks between its steps.
inline absl::Status CheckNotInterrupted() {
  if (!IsSignalWaiting(SIGINT) && !IsSignalWaiting(SIGTERM)) return absl::OkStatus();
  return absl::CancelledError("interrupted; nothing was started");
}

}  // namespace seedbed::plan
