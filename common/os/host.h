// Ways in which a machine is set up that would harm a run.
#pragma once

#include <sys/types.h>

#include <string>

#include "absl/status/status.h"

namespace seedbed {

// An error that names the least kernel, if this one is too old.
absl::Status CheckKernel();

// In these, `root` is the folder that holds proc/, etc/ and the rest.

// What keeps file locks in the folder `real_path` from other machines that mount it, such as "NFS
// mounted with nolock"; empty if nothing is known to.
std::string WhyLocksAreLocal(const std::string& real_path, const std::string& root = "/");

// What systemd-logind does when a user's last login ends.
struct LogoutHarm {
  // RemoveIPC, which takes away the shared memory of running data loaders.
  bool removes_shared_memory = false;
  // KillUserProcesses, which ends what was started with --detach or nohup.
  bool kills_processes = false;
};
LogoutHarm HarmOfLogout(const std::string& user, uid_t uid, const std::string& root = "/");

}  // namespace seedbed
