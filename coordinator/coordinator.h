#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/rpc/access.h"
#include "common/run/lifetime.h"
#include "common/rundir/source_watch.h"
#include "coordinator/drivers/ssh/session.h"
#include "coordinator/engine/engine.h"
#include "coordinator/rpc/credentials.h"

namespace grpc {
class Channel;
}

namespace seedbed {

struct CoordinatorOptions {
  Lifetime lifetime = Lifetime::kEmbedded;
  // Where a standing coordinator keeps its state. An embedded one keeps none.
  std::string database;
  Credentials credentials;
  // See core::SchedulerOptions.
  int64_t worker_timeout_ms = 0;
  std::vector<Engine::Observer> observers;
  // For `{source.checkpoint}`. The trainers' layouts are the worker's knowledge.
  CheckpointLookup find_checkpoint = [](const std::string&, const std::string&) { return ""; };
};

// A whole coordinator: the same in the daemon and in an embedded host.
class Coordinator {
 public:
  // Takes up what the database holds, and starts its threads.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Start(CoordinatorOptions options);
  // Running tasks go on.
  ~Coordinator();

  // Serves gRPC on HOST:PORT or unix:PATH, and returns the port. May be called more than once.
  absl::StatusOr<int> Listen(const std::string& address);
  // For a worker in this process, after Listen on a Unix socket.
  std::shared_ptr<grpc::Channel> InProcessChannel() const;

  // Tells the Slurm jobs that it submits how to reach it. None is submitted before this.
  void Advertise(const Access& access);

  // Gets workers from the hosts of `spec.ssh`, and dismisses them when a run ends: so that must be
  // its only one. Call it once. `sessions` are those that are open already.
  absl::Status ServeHosts(const pb::RunSpec& spec, std::vector<ssh::Session> sessions);
  // For a run that was never submitted.
  void DismissHosts();

  // Whether that run's final record is yet to be written, as on a full disk.
  bool OwesRecord(const std::string& id);

  const PoolView& pool() const;
  Engine& engine();

 private:
  struct Parts;
  explicit Coordinator(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace seedbed
