#include "cli/client/local_socket.h"

#include <sys/stat.h>

#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/unix_socket.h"

namespace seedbed {
namespace {

// Named after the access file's content, so that one that names another address or certificate
// never leads here. Empty if the path is too long or odd for a socket's address.
std::string LocalSocketPath(const Access& access) {
  const size_t digest = std::hash<std::string>()(access.address + access.certificate);
  const std::string path = JoinPath(SeedbedHome(), "socket", absl::StrCat(absl::Hex(digest)));
  return IsSocketAddress(path) ? path : "";
}

}  // namespace

absl::StatusOr<std::string> PrepareLocalSocket(const Access& access) {
  const std::string path = LocalSocketPath(access);
  if (path.empty()) return Invalid("SEEDBED_HOME's path does not suit a socket");
  const std::string dir = DirName(path);
  RETURN_IF_ERROR(MakeDirectories(dir, 0700));
  struct stat info = {};
  if (lstat(dir.c_str(), &info) != 0 || info.st_uid != geteuid() || (info.st_mode & 077) != 0) {
    return Invalid(dir, " is not a private folder");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(dir));
  for (const std::string& name : names) {
    const std::string stale = JoinPath(dir, name);
    if (lstat(stale.c_str(), &info) == 0 && S_ISSOCK(info.st_mode)) unlink(stale.c_str());
  }
  return "unix:" + path;
}

Route NearestRoute(const Access& access) {
  const std::string path = LocalSocketPath(access);
  Fd socket = path.empty() ? Fd() : ConnectToOwnUser(UnixAddress(path));
  if (!socket) return Route{access};
  const pid_t pid = PeerOf(socket);
  return Route{access, std::make_shared<Fd>(std::move(socket)), pid};
}

std::optional<Route> FindListener(const Access& access) {
  const Fd socket =
      ConnectToOwnUser(UnixAddress(std::string(absl::StripPrefix(access.address, "unix:"))));
  if (!socket) return std::nullopt;
  return Route{.access = access, .pid = PeerOf(socket)};
}

}  // namespace seedbed
