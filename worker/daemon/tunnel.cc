#include "worker/daemon/tunnel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <utility>

#include "common/base/status.h"
#include "common/os/unix_socket.h"
#include "common/rpc/channel.h"
#include "worker/keeper/claims.h"

namespace seedbed {

Fd ConnectToTunnel(const std::string& name) { return ConnectToName("tunnel/" + name); }

absl::StatusOr<std::unique_ptr<Tunnel>> Tunnel::Listen(const std::string& name) {
  ASSIGN_OR_RETURN(Fd listener, ListenAtName("tunnel/" + name));
  return std::unique_ptr<Tunnel>(new Tunnel(std::move(listener)));
}

Tunnel::Tunnel(Fd listener)
    : listener_(std::move(listener)),
      closing_(eventfd(0, EFD_CLOEXEC)),
      thread_([this] { KeepAccepting(); }) {}

Tunnel::~Tunnel() {
  eventfd_write(closing_.get(), 1);
  thread_.join();
  shutdown(socket_.get(), SHUT_RDWR);
}

Dialler Tunnel::dialler() {
  return {.access = [this]() -> absl::StatusOr<Access> {
            const std::lock_guard lock(mutex_);
            if (channel_ == nullptr) return absl::UnavailableError("ssh has not connected yet");
            return Access{.address = "the other end of ssh"};
          },
          .dial =
              [this](const Access& /*access*/) {
                const std::lock_guard lock(mutex_);
                return channel_;
              }};
}

void Tunnel::KeepAccepting() {
  pollfd watched[] = {{listener_.get(), POLLIN, 0}, {closing_.get(), POLLIN, 0}};
  while (poll(watched, 2, -1) < 0 || watched[1].revents == 0) {
    Fd socket = AcceptOwnUser(listener_);
    Fd copy(socket ? fcntl(socket.get(), F_DUPFD_CLOEXEC, 0) : -1);
    if (!copy) continue;
    const std::lock_guard lock(mutex_);
    shutdown(socket_.get(), SHUT_RDWR);
    socket_ = std::move(socket);
    channel_ = ChannelOverTunnel(std::move(copy));
  }
}

}  // namespace seedbed
