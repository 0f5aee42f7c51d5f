#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>

#include "common/os/fd.h"

namespace seedbed::ssh {

// Lends this process's terminal to a process group that the kernel has stopped for touching it, as
// a shell's `fg` would. So each ssh runs in the background, out of Ctrl-C's reach, and only one
// that has something to ask comes forward. Loans wait for each other.
class TerminalLoan {
 public:
  // Null unless this process is in the foreground of a terminal.
  static std::unique_ptr<TerminalLoan> To(pid_t group);
  ~TerminalLoan();

  int terminal() const { return terminal_.get(); }

 private:
  TerminalLoan() = default;

  std::unique_lock<std::mutex> turn_;
  Fd terminal_;
};

}  // namespace seedbed::ssh
