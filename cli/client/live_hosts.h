// The embedded hosts that this user has alive: a file for each in SEEDBED_HOME/hosts, named by its
// run's id. Through it a host is reached with no call on its run directory, which may have gone or
// may hang. Nothing here starts a thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/client/client.h"

namespace seedbed {

struct LiveHost {
  std::string run_id;
  // As it was submitted; and with its links followed.
  std::string dir;
  std::string real_dir;
  Route route;
};

// For the host itself, while it listens at `access`.
absl::Status RegisterHost(const std::string& run_id, const std::string& dir, const Access& access);
void UnregisterHost(const std::string& run_id);

// If that run's host was on this machine and has been killed, removes its file and its socket's
// folder. A host must hold a shared flock on that folder for as long as it is registered.
void ClearAwayKilledHost(const std::string& run_id);

// These clear away hosts that were killed, and pass over those on other machines.
std::optional<LiveHost> FindLiveHost(const std::string& run_id);
std::vector<LiveHost> ListLiveHosts();

// An error if a live host's run was submitted in `dir`. Its trainers go on writing to that path,
// even if the directory has been deleted or moved.
absl::Status CheckNoHostWritesTo(const std::string& dir);
// That error, for any live run.
absl::Status PathIsTaken(const std::string& dir, const std::string& run_id);

// For messages.
std::string HostEntryPath(const std::string& run_id);

}  // namespace seedbed
