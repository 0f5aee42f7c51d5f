#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/drivers/recorder.h"
#include "coordinator/engine/engine.h"
#include "coordinator/rpc/credentials.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace seedbed {

// What the services work on. All of it outlives them.
struct Backend {
  const Credentials& credentials;
  const PoolView& pool;
  Engine& engine;
  Recorder& recorder;
};

// Serves the coordinator over gRPC: with TLS on HOST:PORT, or plain on unix:PATH.
class RpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const std::string& address,
                                                          const Backend& backend);
  // Cancels the calls under way.
  ~RpcServer();

  // A channel that needs no socket.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  // The one chosen, if 0 was asked for.
  int port() const { return port_; }

 private:
  RpcServer();

  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace seedbed
