#include "worker/daemon/init.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/os/subprocess.h"

namespace seedbed {

void ServeAsInitIfFirst() {
  if (getpid() != 1) return;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = fork();
  if (child <= 0) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return;
  }
  while (true) {
    siginfo_t info;
    const int signal = sigwaitinfo(&all, &info);
    // What the terminal sends, it sends to the child too.
    if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) _exit(ShellExitCode(status));
    }
  }
}

}  // namespace seedbed
