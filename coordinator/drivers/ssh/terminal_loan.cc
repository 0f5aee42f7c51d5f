#include "coordinator/drivers/ssh/terminal_loan.h"

#include <fcntl.h>

#include <csignal>
#include <utility>

namespace seedbed::ssh {

std::unique_ptr<TerminalLoan> TerminalLoan::To(pid_t group) {
  static std::mutex loans;
  std::unique_lock turn(loans);
  Fd terminal(open("/dev/tty", O_RDWR | O_CLOEXEC));
  if (tcgetpgrp(terminal.get()) != getpgrp() || tcsetpgrp(terminal.get(), group) != 0)
    return nullptr;
  std::unique_ptr<TerminalLoan> loan(new TerminalLoan());
  loan->turn_ = std::move(turn);
  loan->terminal_ = std::move(terminal);
  return loan;
}

TerminalLoan::~TerminalLoan() {
  // From the background, taking the terminal would stop this process too.
  sigset_t stop;
  sigset_t before;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTTOU);
  pthread_sigmask(SIG_BLOCK, &stop, &before);
  tcsetpgrp(terminal_.get(), getpgrp());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace seedbed::ssh
