// A worker's connections to its keepers.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/os/fd.h"
#include "common/run/lifetime.h"
#include "seedbed/v1/keeper.pb.h"
#include "worker/core/worker_core.h"
#include "worker/keeper/channel.h"
#include "worker/keeper/fork_server.h"

namespace seedbed {

// Nothing but Wait and Join blocks. Calls must not overlap, except for Wait and Wake.
class Keepers {
 public:
  // Standing keepers outlive this process, and a worker of the same `instance` can adopt them.
  Keepers(ForkServer fork_server, Lifetime lifetime, std::string instance);

  // Orders wait until the keeper has been started.
  void Send(const pb::AttemptKey& key, const pb::KeeperOrder& order);
  // Dropped unless the keeper is there and keeping up.
  void Offer(const pb::AttemptKey& key, const pb::KeeperOrder& order);
  // Tells all of them whether the worker is joined to its coordinator. That it is must be said
  // again at each interval of their leases.
  void SayInTouch(bool in_touch);
  bool ContinueForkServer() const { return fork_server_.ContinueIfStopped(); }

  absl::Status Start(const pb::AttemptKey& key);
  // False if a predecessor's keeper is no longer there.
  bool Adopt(const pb::AttemptKey& key);
  // Tells it that its end is stored, and hangs up.
  void Release(const pb::AttemptKey& key);

  // The sockets that have news; perhaps none, at that SteadyMs or after Wake.
  std::vector<int> Wait(int64_t deadline_ms) const;
  void Wake() const;

  struct News {
    std::vector<pb::AttemptReport> reports;
    // Keepers that went without a final report.
    std::vector<pb::AttemptKey> vanished;
  };
  News Read(const std::vector<int>& sockets);

  // Waits until all that we started have exited.
  void Join();

 private:
  std::string NameOf(const pb::AttemptKey& key) const;
  void Attach(const pb::AttemptKey& key, Fd socket);
  void Unwatch(int socket);
  void Watch(const KeeperChannel& channel, int operation) const;

  ForkServer fork_server_;
  const Lifetime lifetime_;
  const std::string instance_;
  const Fd epoll_;
  const Fd wake_;
  std::map<pb::AttemptKey, KeeperChannel, KeyOrder> channels_;
  // Those that are yet to give their final report.
  std::map<int, pb::AttemptKey> watched_;
  // Embedded keepers that have ended their attempt, and will take another.
  std::vector<Fd> spare_;
};

// Speaks for a keeper that has vanished: its exit record if it left one, else that the attempt is
// lost. Kills what remains of it first. May hang on NFS.
pb::AttemptReport ReportOfVanished(const pb::Launch& record, const std::string& worker);

}  // namespace seedbed
