#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/core/scheduler.h"
#include "coordinator/engine/pool_view.h"
#include "coordinator/store/store.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {

// The real scheduler, store and pool, with the test playing the workers. Each step returns what
// the scheduler then did, as lines such as "start r/train_0 on a:0", and checks the scheduler's
// invariants. Tasks are named as in those lines.
class Scenario {
 public:
  using Lines = std::vector<std::string>;
  static constexpr int64_t kTimeoutMs = 80'000;

  explicit Scenario(core::SchedulerOptions options = {.worker_timeout_ms = kTimeoutMs});

  Lines Do(core::Event event);
  absl::Status Refusal(core::Event event) { return scheduler_->Apply(now_ms_, std::move(event)); }

  // A worker that lists those tasks as running.
  Lines Join(const pb::Machine& machine, const Lines& running = {},
             const std::string& instance = "i");
  Lines Join(const std::string& name, int cpus, int gpus = 0) {
    return Join(MakeMachine(name, cpus, gpus));
  }
  Lines Submit(const pb::RunSpec& spec);
  Lines Submit(const Sweep& sweep) { return Submit(MakeSpec(sweep)); }
  Lines Forget(const std::string& worker);
  Lines Cancel(const std::string& run, bool force = false);

  // What the worker of the task's latest start says of it. "r/train_0#1" is node rank 1.
  Lines Started(const std::string& task);
  Lines End(const std::string& task, pb::Outcome outcome,
            const std::function<void(pb::AttemptReport&)>& edit = nullptr);
  Lines Succeed(const std::string& task) { return End(task, pb::OUTCOME_SUCCEEDED); }
  Lines Refuse(const std::string& task);
  Lines Fail(const std::string& task) { return End(task, pb::OUTCOME_FAILED); }

  // Lets time pass, answering lease checks. The keepers of `renewing` tasks are alive.
  Lines Pass(int64_t ms, const Lines& renewing = {});
  // From now on lease checks are answered with that trouble; with "", as usual.
  void HideLeases(std::string trouble) { lease_trouble_ = std::move(trouble); }
  // From now on they can be read, but no revocation can be written.
  void FillDisk() { disk_is_full_ = true; }
  // From now on they are not answered at all.
  void HangLeases() { leases_hang_ = true; }
  // The coordinator starts again from its database.
  void Restart();

  const pb::Launch& LaunchOf(const std::string& task) const {
    return starts_.at(task).body.start();
  }
  pb::Run Record(const std::string& run = "r") const { return pool_.View(run).value().Record(); }
  bool any_revoked() const { return any_revoked_; }
  const PoolView& pool() const { return pool_; }
  // What the latest step stored, and all that is stored.
  const core::Changes& changes() const { return changes_; }
  core::Changes Stored() const { return store_->Load().value(); }

 private:
  Lines Flush();
  std::string NameOf(const pb::AttemptKey& key) const;

  const core::SchedulerOptions options_;
  int64_t now_ms_ = 1'000'000;
  const std::unique_ptr<Store> store_ = Store::Open("").value();
  PoolView pool_;
  std::optional<core::Scheduler> scheduler_;
  std::map<std::string, core::Message> starts_;
  std::vector<core::LeaseCheck> checks_;
  bool any_revoked_ = false;
  std::string lease_trouble_;
  bool disk_is_full_ = false;
  bool leases_hang_ = false;
  core::Changes changes_;
};

}  // namespace seedbed
