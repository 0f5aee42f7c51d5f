#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/os/fd.h"

namespace seedbed {

// Two joined Unix sockets of that SOCK_ type, both close-on-exec.
absl::StatusOr<std::pair<Fd, Fd>> SocketPair(int type);

// A path, or after a zero byte an abstract name. What does not fit is cut off.
class UnixAddress {
 public:
  explicit UnixAddress(const std::string& path);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_ = {.sun_family = AF_UNIX};
  socklen_t size_;
};

// A stream socket that does not block, and is close-on-exec.
Fd UnixSocket();

void SetBlocking(const Fd& socket, bool blocking);

// Neither blocks. Both give no descriptor unless the other end is our own user's.
Fd ConnectToOwnUser(const UnixAddress& address);
Fd AcceptOwnUser(const Fd& listener);

// The process at the other end; 0 if there is none, or it is in another PID namespace.
pid_t PeerOf(const Fd& socket);

// Whether `path` is absolute, short enough for the kernel, and plain enough to follow `unix:`.
bool IsSocketAddress(const std::string& path);

}  // namespace seedbed
