#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "common/base/executor.h"
#include "common/rpc/access.h"
#include "coordinator/engine/engine.h"

namespace seedbed::slurm {

// Gets workers from Slurm for the runs that ask for it. It stores nothing: each turn compares the
// pool with the jobs that bear the run's name. Thread-safe.
class Allocator {
 public:
  Allocator(const PoolView& pool, Engine& engine);

  // An Engine::Observer.
  void Observe(const core::Effects& effects);

  // How jobs reach this coordinator. None is submitted before this is called.
  void Advertise(const Access& access);

  // Cancels the jobs of a run that has ended, and waits some seconds for them to go. One whose
  // worker has another run's seed is left to finish that. The run must have been observed.
  void Release(const RunView& run);

 private:
  struct Account;

  void Wake(const std::string& id, int64_t delay_ms);
  std::shared_ptr<Account> Find(const std::string& id);
  void Update(const std::string& id);
  // Does the next thing that is due. Returns how long to wait before the one after.
  int64_t Step(Account& account, const Access& access);

  const PoolView& pool_;
  Engine& engine_;
  // Looked up at the start, since an upgrade may replace the file.
  const std::string program_;

  std::mutex mutex_;
  std::optional<Access> access_;
  // By run, until it is finalized.
  std::map<std::string, std::shared_ptr<Account>> accounts_;
  KeyedExecutor executor_;
};

}  // namespace seedbed::slurm
