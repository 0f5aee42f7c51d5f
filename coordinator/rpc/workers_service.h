#pragma once

#include <memory>

#include "coordinator/rpc/server.h"

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace seedbed {

// Joins workers' streams to the engine. One thread serves them all, however many there are.
class WorkersService {
 public:
  // Adds itself to `builder`, and must outlive the server that is built.
  static std::unique_ptr<WorkersService> Create(const Backend& backend,
                                                grpc::ServerBuilder* builder);
  virtual ~WorkersService() = default;

  // For when that server has started, and when it has been shut down.
  virtual void Start() = 0;
  virtual void Stop() = 0;
};

}  // namespace seedbed
