#include "common/os/unix_socket.h"

#include <fcntl.h>

#include <cstddef>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace seedbed {
namespace {

Fd IfOwnUser(Fd socket) {
  ucred peer = {};
  socklen_t size = sizeof(peer);
  const bool known = getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return known && peer.uid == geteuid() ? std::move(socket) : Fd();
}

}  // namespace

absl::StatusOr<std::pair<Fd, Fd>> SocketPair(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) return ErrnoError("make a socket");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

UnixAddress::UnixAddress(const std::string& path)
    : size_(offsetof(sockaddr_un, sun_path) +
            path.copy(address_.sun_path, sizeof(address_.sun_path))) {}

Fd UnixSocket() { return Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

void SetBlocking(const Fd& socket, bool blocking) {
  const int flags = fcntl(socket.get(), F_GETFL);
  fcntl(socket.get(), F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

Fd ConnectToOwnUser(const UnixAddress& address) {
  Fd socket = UnixSocket();
  if (connect(socket.get(), address.get(), address.size()) != 0) return {};
  return IfOwnUser(std::move(socket));
}

Fd AcceptOwnUser(const Fd& listener) {
  return IfOwnUser(Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

pid_t PeerOf(const Fd& socket) {
  ucred peer = {};
  socklen_t size = sizeof(peer);
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

bool IsSocketAddress(const std::string& path) {
  return absl::StartsWith(path, "/") && path.size() < sizeof(sockaddr_un::sun_path) &&
         ShellQuote(path) == path && path.find_first_of("%,") == std::string::npos;
}

}  // namespace seedbed
