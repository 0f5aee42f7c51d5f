#include "coordinator/coordinator.h"

#include <mutex>
#include <vector>

#include "common/base/check.h"
#include "common/base/status.h"
#include "coordinator/drivers/lease_checker.h"
#include "coordinator/drivers/recorder.h"
#include "coordinator/drivers/slurm/allocator.h"
#include "coordinator/drivers/source_driver.h"
#include "coordinator/drivers/ssh/driver.h"
#include "coordinator/drivers/stopping/stopping_driver.h"
#include "coordinator/rpc/server.h"

namespace seedbed {

// Each part uses only those declared before it, so they are destroyed in a safe order.
struct Coordinator::Parts {
  Parts(CoordinatorOptions given, std::unique_ptr<Store> store)
      : options(std::move(given)),
        engine({.worker_timeout_ms = options.worker_timeout_ms}, std::move(store), pool) {}

  Backend backend() { return {options.credentials, pool, engine, recorder}; }

  void Release(const RunView& run) {
    allocator.Release(run);
    DismissHosts();
  }

  void DismissHosts() {
    const std::lock_guard lock(ssh_mutex);
    if (ssh_driver != nullptr) ssh_driver->Dismiss();
  }

  const CoordinatorOptions options;
  PoolView pool;
  Engine engine;
  slurm::Allocator allocator{pool, engine};
  // Set once, while the recorder's threads may be looking.
  std::mutex ssh_mutex;
  std::unique_ptr<ssh::Driver> ssh_driver;
  Recorder recorder{pool, engine, std::bind_front(&Parts::Release, this)};
  StoppingDriver stopping_driver{pool, engine};
  LeaseChecker lease_checker{engine};
  SourceDriver source_driver{pool, engine, options.find_checkpoint};
  std::vector<std::unique_ptr<RpcServer>> servers;
};

Coordinator::Coordinator(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Start(CoordinatorOptions options) {
  std::unique_ptr<Store> store;
  if (options.lifetime == Lifetime::kStanding) {
    CHECK(!options.database.empty());
    ASSIGN_OR_RETURN(store, Store::Open(options.database));
  }
  auto parts = std::make_unique<Parts>(std::move(options), std::move(store));
  RETURN_IF_ERROR(parts->recorder.Start());
  std::vector<Engine::Observer> observers = parts->options.observers;
  observers.emplace_back(std::bind_front(&slurm::Allocator::Observe, &parts->allocator));
  observers.emplace_back(std::bind_front(&Recorder::Observe, &parts->recorder));
  observers.emplace_back(std::bind_front(&StoppingDriver::Observe, &parts->stopping_driver));
  observers.emplace_back(std::bind_front(&LeaseChecker::Observe, &parts->lease_checker));
  observers.emplace_back(std::bind_front(&SourceDriver::Observe, &parts->source_driver));
  RETURN_IF_ERROR(parts->engine.Start(std::move(observers)));
  return std::unique_ptr<Coordinator>(new Coordinator(std::move(parts)));
}

Coordinator::~Coordinator() {
  parts_->engine.Stop();
  parts_->pool.Close();
  // It uses a server, which is destroyed sooner.
  const std::lock_guard lock(parts_->ssh_mutex);
  parts_->ssh_driver.reset();
}

absl::StatusOr<int> Coordinator::Listen(const std::string& address) {
  ASSIGN_OR_RETURN(std::unique_ptr<RpcServer> server, RpcServer::Start(address, parts_->backend()));
  return parts_->servers.emplace_back(std::move(server))->port();
}

std::shared_ptr<grpc::Channel> Coordinator::InProcessChannel() const {
  return parts_->servers.front()->InProcessChannel();
}

void Coordinator::Advertise(const Access& access) { parts_->allocator.Advertise(access); }

absl::Status Coordinator::ServeHosts(const pb::RunSpec& spec, std::vector<ssh::Session> sessions) {
  ASSIGN_OR_RETURN(std::unique_ptr<RpcServer> server,
                   RpcServer::StartForTunnels(parts_->backend()));
  RpcServer* const tunnels = parts_->servers.emplace_back(std::move(server)).get();
  const std::lock_guard lock(parts_->ssh_mutex);
  parts_->ssh_driver = std::make_unique<ssh::Driver>(parts_->engine, spec, std::move(sessions),
                                                     std::bind_front(&RpcServer::Adopt, tunnels));
  return absl::OkStatus();
}

void Coordinator::DismissHosts() { parts_->DismissHosts(); }

bool Coordinator::OwesRecord(const std::string& id) { return parts_->recorder.Owes(id); }

const PoolView& Coordinator::pool() const { return parts_->pool; }

Engine& Coordinator::engine() { return parts_->engine; }

}  // namespace seedbed
