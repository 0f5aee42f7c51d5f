#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "coordinator/drivers/recorder.h"
#include "coordinator/engine/engine.h"
#include "coordinator/rpc/credentials.h"

namespace grpc {
class Channel;
class Server;
class ServerBuilder;
class Service;
}  // namespace grpc

namespace seedbed {

class WorkersService;

// What the services work on. All of it outlives them.
struct Backend {
  const Credentials& credentials;
  const PoolView& pool;
  Engine& engine;
  Recorder& recorder;
  // Calls come only through tunnels that the coordinator has made, and need no token.
  bool tunnelled = false;
};

// Serves the coordinator over gRPC: with TLS on HOST:PORT, or plain on unix:PATH.
class RpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const std::string& address,
                                                          const Backend& backend);
  // Listens nowhere, and has only what guests need.
  static absl::StatusOr<std::unique_ptr<RpcServer>> StartForTunnels(Backend backend);
  // Cancels the calls under way.
  ~RpcServer();

  // Serves the guest at the other end of a socket, and shuts that down when the guest is gone.
  void Adopt(Fd tunnel);

  // A channel that needs no socket.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  // The one chosen, if 0 was asked for.
  int port() const { return port_; }

 private:
  RpcServer();

  // Adds what every server has to `builder`, and starts it. False if that fails.
  bool BuildAndStart(const Backend& backend, grpc::ServerBuilder* builder);

  std::unique_ptr<WorkersService> workers_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace seedbed
