#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/core/scheduler.h"
#include "tests/sim/mount.h"
#include "tests/sim/node.h"

namespace seedbed::sim {

// The real scheduler, with a made-up engine, database and drivers around it.
class Coordinator {
 public:
  struct StoredRun {
    RunView View() const;

    std::shared_ptr<const Plan> plan;
    pb::RunRow row;
    // By task id and `earlier_attempts`.
    std::map<std::pair<int, int>, pb::TaskRow> tasks;
  };

  Coordinator(Stage& stage, std::list<Node>& nodes)
      : stage_(stage), nodes_(nodes), mount_(stage, "coordinator") {}

  Mount& mount() { return mount_; }
  const StoredRun* FindRun(const std::string& id) const;

  // kUnavailable while it is down. The event counts only if the next Tick commits it.
  absl::Status Tell(core::Event event);
  // Returns whether what it was told is stored.
  bool Tick();
  void CrashSoon() { crash_ = true; }

  // See Stage::call_home.
  void OnHomeCall(const pb::Launch& launch, const std::string& instance,
                  std::function<void(const absl::Status&)> then);

  // What is unfinished in the database; empty when at rest.
  std::string Leftovers() const;

 private:
  absl::Status Admit(const pb::Launch& launch, const std::string& instance);
  void HearFrom(Node& node);
  void Drive(const StoredRun& run);
  void MoveAside(const StoredRun& run);
  // `change` is about to be stored.
  void CheckPause(const core::RunChange& change) const;
  void CheckLease(const core::LeaseCheck& check);
  // Notes the live parts that `event` declares to be over.
  void NoteVouching(const core::Event& event);
  void ExcuseIfBlind();
  void Send(const core::Effects& effects);
  void Crash();
  void Commit(core::Changes changes);
  core::Changes Load() const;

  Stage& stage_;
  std::list<Node>& nodes_;
  Mount mount_;
  std::optional<core::Scheduler> scheduler_;
  int lives_ = 0;
  bool crash_ = false;
  bool told_ = false;
  // The latest check of each lease that is not yet being made, and the answers not yet heard.
  std::map<pb::AttemptKey, core::LeaseCheck, KeyOrder> checks_;
  std::vector<core::LeaseChecked> answers_;
  std::vector<pb::AttemptKey> vouched_;
  int64_t blind_until_ms_ = 0;

  std::map<std::string, StoredRun> runs_;
  std::map<std::string, pb::WorkerRow> workers_;
};

}  // namespace seedbed::sim
