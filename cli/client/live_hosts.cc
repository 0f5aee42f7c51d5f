#include "cli/client/live_hosts.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/client/local_socket.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// No path holds it.
constexpr absl::string_view kFieldSeparator("\0", 1);

std::string HostsDir() { return JoinPath(SeedbedHome(), "hosts"); }

struct HostEntry {
  Access access;
  std::string dir;
  std::string real_dir;
  // Empty if an earlier release wrote the entry.
  std::string machine;
};

std::optional<HostEntry> ReadHostEntry(const std::string& run_id) {
  // A name with either is a path, or a file that is still being written.
  if (run_id.find_first_of("/.") != std::string::npos) return std::nullopt;
  const std::vector<std::string> fields =
      absl::StrSplit(ReadFile(HostEntryPath(run_id)).value_or(""), kFieldSeparator);
  if (fields.size() < 4) return std::nullopt;
  return HostEntry{.access = {.address = fields[0], .token = fields[1]},
                   .dir = fields[2],
                   .real_dir = fields[3],
                   .machine = fields.size() > 4 ? fields[4] : ""};
}

}  // namespace

std::string HostEntryPath(const std::string& run_id) { return JoinPath(HostsDir(), run_id); }

absl::Status RegisterHost(const std::string& run_id, const std::string& dir, const Access& access) {
  RETURN_IF_ERROR(MakeDirectories(HostsDir(), 0700));
  return WriteFileAtomically(
      HostEntryPath(run_id),
      absl::StrJoin({access.address, access.token, dir, RealPath(dir), HostName()},
                    kFieldSeparator),
      {.mode = 0600});
}

void UnregisterHost(const std::string& run_id) { unlink(HostEntryPath(run_id).c_str()); }

void ClearAwayKilledHost(const std::string& run_id) {
  const std::optional<HostEntry> entry = ReadHostEntry(run_id);
  // The folder may be shared with other machines, whose locks on it do not show here.
  if (!entry || entry->machine != HostName()) return;
  const std::string socket(absl::StripPrefix(entry->access.address, "unix:"));
  const absl::StatusOr<Fd> folder = OpenFile(DirName(socket), O_RDONLY | O_DIRECTORY);
  if (!folder.ok() || flock(folder->get(), LOCK_EX | LOCK_NB) != 0) return;
  UnregisterHost(run_id);
  unlink(socket.c_str());
  rmdir(DirName(socket).c_str());
}

std::optional<LiveHost> FindLiveHost(const std::string& run_id) {
  const std::optional<HostEntry> entry = ReadHostEntry(run_id);
  if (!entry) return std::nullopt;
  if (std::optional<Route> route = FindListener(entry->access)) {
    return LiveHost{run_id, entry->dir, entry->real_dir, *std::move(route)};
  }
  ClearAwayKilledHost(run_id);
  return std::nullopt;
}

std::vector<LiveHost> ListLiveHosts() {
  std::vector<LiveHost> hosts;
  for (const std::string& id : ListDirectory(HostsDir()).value_or(std::vector<std::string>())) {
    if (std::optional<LiveHost> host = FindLiveHost(id)) hosts.push_back(*std::move(host));
  }
  return hosts;
}

absl::Status PathIsTaken(const std::string& dir, const std::string& run_id) {
  return Invalid("run ", run_id, " is still going, and writes to ", dir,
                 "; use another directory, or end it first with: seedbed cancel ", run_id);
}

absl::Status CheckNoHostWritesTo(const std::string& dir) {
  for (const LiveHost& host : ListLiveHosts()) {
    if (host.real_dir == RealPath(dir)) return PathIsTaken(dir, host.run_id);
  }
  return absl::OkStatus();
}

}  // namespace seedbed
