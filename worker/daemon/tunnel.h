// Under --ssh a worker cannot dial. It waits for `seedbed tunnel`, which ssh starts on its machine
// for each connection, and which joins a socket to that connection.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "common/rpc/dialler.h"

namespace seedbed {

// Gives no descriptor unless a worker of our own user's listens at `name`.
Fd ConnectToTunnel(const std::string& name);

// The worker's end. A new connection ends the one before, which may have died unnoticed.
class Tunnel {
 public:
  // Starts a thread. kAlreadyExists if another worker has that name.
  static absl::StatusOr<std::unique_ptr<Tunnel>> Listen(const std::string& name);
  // Hangs up.
  ~Tunnel();

  // Valid while this is.
  Dialler dialler();

 private:
  explicit Tunnel(Fd listener);
  void KeepAccepting();

  const Fd listener_;
  const Fd closing_;
  std::mutex mutex_;
  Fd socket_;
  std::shared_ptr<grpc::Channel> channel_;
  std::thread thread_;
};

}  // namespace seedbed
