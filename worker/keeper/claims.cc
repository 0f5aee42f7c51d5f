#include "worker/keeper/claims.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/os/unix_socket.h"

namespace seedbed {
namespace {

// Below torch's default of 29500, Kubernetes's node ports, and those that the kernel gives to
// outgoing connections.
constexpr int kFirstPort = 20000;
constexpr int kPortCount = 9000;

UnixAddress AbstractAddress(const std::string& name) {
  return UnixAddress('\0' + ("seedbed/" + name));
}

bool IsPortInUse(int port) {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(port)};
  return probe && bind(probe.get(), reinterpret_cast<const sockaddr*>(&any), sizeof(any)) != 0 &&
         errno == EADDRINUSE;
}

}  // namespace

absl::StatusOr<Fd> ClaimName(const std::string& name) {
  Fd claim = UnixSocket();
  const UnixAddress address = AbstractAddress(name);
  if (claim && bind(claim.get(), address.get(), address.size()) == 0) return claim;
  if (errno == EADDRINUSE) errno = EEXIST;
  return ErrnoError("make the socket", name);
}

absl::StatusOr<Fd> ListenAtName(const std::string& name) {
  ASSIGN_OR_RETURN(Fd listener, ClaimName(name));
  if (listen(listener.get(), SOMAXCONN) != 0) return ErrnoError("listen at", name);
  return listener;
}

Fd ConnectToName(const std::string& name) { return ConnectToOwnUser(AbstractAddress(name)); }

absl::StatusOr<PortClaim> ClaimPort() {
  const int64_t anywhere = SteadyMs() + int64_t{getpid()} * 7919;
  for (int tried = 0; tried < kPortCount; ++tried) {
    const int port = kFirstPort + static_cast<int>((anywhere + tried) % kPortCount);
    absl::StatusOr<Fd> claim = ClaimName(absl::StrCat("port/", port));
    if (absl::IsAlreadyExists(claim.status())) continue;
    if (!claim.ok()) return claim.status();
    if (!IsPortInUse(port)) return PortClaim{port, *std::move(claim)};
  }
  return absl::ResourceExhaustedError(absl::StrCat("every port from ", kFirstPort, " to ",
                                                   kFirstPort + kPortCount - 1, " is taken"));
}

}  // namespace seedbed
