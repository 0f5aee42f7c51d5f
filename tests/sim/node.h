#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/sim/actor.h"
#include "tests/sim/mount.h"
#include "worker/core/worker_core.h"

namespace seedbed::sim {

// The stream between a worker and the coordinator. The worker is the first to learn that it broke.
struct Link {
  bool cut = false;
  bool coordinator_has_stream = false;
  bool stream_is_stale = false;
  std::deque<pb::WorkerMessage> up;
  std::deque<pb::CoordinatorMessage> down;
};

// A machine with its worker, its keepers and its view of the files.
class Node {
 public:
  Node(Stage& stage, const std::string& name, bool has_workspace);

  const std::string& name() const { return machine_.name(); }
  Link& link() { return link_; }
  Mount& mount() { return mount_; }

  void Tick();
  // Lets the worker read some of what it has been sent.
  void Receive();

  // Faults.
  void HangUp();
  void KillWorker();
  void LoseRecords();
  void ShutWorkerDown();
  void PowerOff();
  void SuspendKeeper();
  void KillKeeper();
  // While its --work-dir is full, the worker refuses every task.
  void FillWorkDir() { work_dir_full_until_ms_ = stage_.now_ms + stage_.Roll(40) * kTickMs; }

  // What it still runs or remembers; empty when at rest.
  std::string Leftovers() const;

 private:
  struct Record {
    pb::Launch launch;
    // What the present worker has heard from the keeper.
    pb::AttemptReport::Phase heard = pb::AttemptReport::PHASE_ACCEPTED;
    bool heard_delivering = false;
  };

  Actor* FindKeeper(const pb::AttemptKey& key);
  Actor* AnyKeeper();
  void TickWorker();
  void HearKeeper(Record& record);
  void Perform(const WorkerEffects& effects);
  void Start(const pb::Launch& launch);

  Stage& stage_;
  const pb::Machine machine_;
  Mount mount_;
  Link link_;
  std::string instance_ = "i";
  std::optional<WorkerCore> worker_;
  // The coordinator has answered on the present stream.
  bool welcomed_ = false;
  std::map<pb::AttemptKey, Record, KeyOrder> records_;
  int64_t work_dir_full_until_ms_ = 0;
  std::vector<std::shared_ptr<Actor>> keepers_;
};

}  // namespace seedbed::sim
