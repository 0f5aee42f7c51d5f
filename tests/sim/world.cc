#include "tests/sim/world.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/rundir/layout.h"
#include "coordinator/core/scheduler.h"
#include "tests/coordinator/core/specs.h"
#include "worker/core/worker_core.h"

namespace seedbed::sim {
namespace {

constexpr int64_t kTickMs = 50;
constexpr core::SchedulerOptions kOptions = {.worker_timeout_ms = 800};
constexpr int kFaultyTicks = 100;
constexpr int kMostTicks = 5000;

using Report = pb::AttemptReport;
template <typename T>
using ByKey = std::map<pb::AttemptKey, T, KeyOrder>;

// A keeper with its process tree.
struct Keeper {
  pb::Launch launch;
  // The worker instance that can hear it.
  std::string instance;
  int ticks_left = 0;
  pb::Outcome outcome = pb::OUTCOME_UNSPECIFIED;
  bool stopped = false;
};

struct Node {
  pb::Machine machine;
  std::string instance;
  std::optional<WorkerCore> worker;
  ByKey<pb::Launch> records;
  ByKey<Keeper> keepers;
  // What ended keepers left on the host for the worker to find.
  ByKey<Report> results;
  // Each end learns of a broken stream in its own time.
  bool cut = false;
  bool coordinator_has_stream = false;
  bool stream_is_stale = false;
  std::deque<pb::WorkerMessage> up;
  std::deque<pb::CoordinatorMessage> down;
};

struct StoredRun {
  std::shared_ptr<const Plan> plan;
  pb::RunRow row;
  std::map<int, pb::TaskRow> tasks;
};

class World {
 public:
  World(uint64_t seed, Sabotage sabotage) : random_(seed), sabotage_(sabotage) {
    for (const char* name : {"a", "b", "c"}) {
      Node& node = nodes_[name];
      node.machine = MakeMachine(name, 2 + Roll(2), 2);
      node.machine.set_allocation(name);
      node.instance = absl::StrCat(++instances_);
    }
    for (const char* id : {"p", "q", "r"})
      plans_.push_back(std::make_shared<const Plan>(RandomSpec(id)));
  }

  std::string Run() {
    for (int tick = 0; tick < kMostTicks && broken_.empty(); ++tick) {
      now_ms_ += kTickMs;
      faulty_ = tick < kFaultyTicks;
      if (faulty_ && OneIn(3)) InjectFault();
      for (auto& [name, node] : nodes_) {
        TickKeepers(node);
        TickWorker(node);
      }
      TickCoordinator();
      if (!faulty_ && AtRest()) return broken_.empty() ? CheckRecords() : broken_;
    }
    return broken_.empty() ? "it never came to rest:\n" + Describe() : broken_;
  }

 private:
  int Roll(int sides) { return static_cast<int>(random_() % sides); }
  bool OneIn(int n) { return Roll(n) == 0; }
  // Whether something that is due happens in this tick, rather than later.
  bool Promptly() { return !faulty_ || !OneIn(3); }

  void Require(bool promise, const char* what, const pb::AttemptKey& key) {
    if (!promise && broken_.empty())
      broken_ = absl::StrCat(what, ": ", KeyName(key), " at ", now_ms_, " ms");
  }

  pb::RunSpec RandomSpec(const char* id) {
    constexpr int64_t kGpuMillis[] = {0, 500, 1000, 2000};
    pb::RunSpec spec = MakeSpec({.id = id,
                                 .seeds = 1 + Roll(3),
                                 .cpu_millis = int64_t{1000} * (1 + Roll(2)),
                                 .gpu_millis = kGpuMillis[Roll(4)],
                                 .variants = 1 + Roll(2),
                                 .monitor = OneIn(2)});
    spec.mutable_failure()->set_max_retries(Roll(3));
    spec.mutable_failure()->set_keep_going(OneIn(2));
    spec.mutable_placement()->set_max_parallel(Roll(4));
    if (OneIn(4)) {
      spec.mutable_placement()->set_single_node(true);
    } else if (OneIn(4)) {
      spec.mutable_placement()->set_nodes(2);
    }
    return spec;
  }

  void InjectFault() {
    Node& node = std::next(nodes_.begin(), Roll(3))->second;
    const int fault = Roll(16);
    if (fault < 3) {
      crash_coordinator_ = true;
    } else if (fault < 6) {
      node.cut = !node.cut;
    } else if (fault < 8) {
      HangUp(node);
    } else if (fault < 11) {
      KillWorker(node);
      if (OneIn(4)) LoseRecords(node);
    } else if (fault == 11) {
      KillWorker(node);
      node.keepers.clear();
      LoseRecords(node);
      node.cut = true;
      if (OneIn(2)) Tell(core::AllocationEnded{node.machine.allocation()});
    } else if (fault == 12 && !node.keepers.empty()) {
      Keeper& keeper = node.keepers.begin()->second;
      keeper.ticks_left = 0;
      keeper.outcome = pb::OUTCOME_LOST;
    } else if (fault == 13 && node.worker) {
      Perform(node, node.worker->HandBack("shut down", pb::Stop::MODE_GRACEFUL));
    } else if (fault == 14) {
      core::WorkerManaged forget;
      forget.request.set_name(node.machine.name());
      forget.request.set_action(pb::ManageWorkerRequest::ACTION_FORGET);
      Tell(forget);
    } else if (OneIn(2)) {
      core::CancelRequested cancel;
      cancel.request.set_run(plans_[Roll(3)]->spec.id());
      cancel.request.set_force(OneIn(2));
      if (OneIn(2)) cancel.request.set_task(Roll(4));
      Tell(cancel);
    }
  }

  void HangUp(Node& node) {
    if (node.worker) node.worker->OnDisconnected();
    node.stream_is_stale = true;
    node.up.clear();
    node.down.clear();
  }

  void KillWorker(Node& node) {
    HangUp(node);
    node.worker.reset();
  }

  void LoseRecords(Node& node) {
    node.records.clear();
    node.results.clear();
    node.instance = absl::StrCat(++instances_);
  }

  void StartKeeper(Node& node, const pb::Launch& launch) {
    const pb::AttemptKey& key = launch.key();
    Keeper keeper{launch, node.instance, 1 + Roll(25),
                  OneIn(8) ? pb::OUTCOME_FAILED : pb::OUTCOME_SUCCEEDED};
    if (launch.kind() == pb::KIND_MONITOR && keeper.outcome == pb::OUTCOME_SUCCEEDED)
      keeper.ticks_left = 2 * kMostTicks;
    if (revoked_.contains(key)) {
      keeper.outcome = pb::OUTCOME_LOST;
      return EndKeeper(node, keeper);
    }
    Require(started_.insert(key).second, "one key was started twice", key);
    Require(launch.kind() == pb::KIND_MONITOR || !succeeded_.contains({key.run_id(), key.task()}),
            "a seed that had succeeded ran again", key);
    for (const auto& [name, other] : nodes_) {
      for (const auto& [live, unused] : other.keepers) {
        Require(live.run_id() != key.run_id() || live.task() != key.task() ||
                    live.placement() == key.placement(),
                "a task had two live attempts", key);
      }
    }
    node.keepers[key] = keeper;
    CheckSlots(node, key);
  }

  void CheckSlots(const Node& node, const pb::AttemptKey& newest) {
    int64_t cpu_millis = 0;
    std::map<std::string, int64_t> gpu_millis;
    for (const auto& [key, keeper] : node.keepers) {
      const pb::Resources& held = keeper.launch.resources();
      Require((cpu_millis += held.cpu_millis()) <= node.machine.cpu_millis(),
              "a CPU was held twice", newest);
      for (const std::string& gpu : keeper.launch.gpus()) {
        Require((gpu_millis[gpu] += held.gpu_millis() / keeper.launch.gpus_size()) <= 1000,
                "a GPU was held twice", newest);
      }
    }
  }

  void StopKeeper(Node& node, const pb::Stop& stop, pb::Outcome outcome) {
    const auto it = node.keepers.find(stop.key());
    if (it == node.keepers.end()) return;
    Keeper& keeper = it->second;
    if (!std::exchange(keeper.stopped, true)) keeper.outcome = outcome;
    keeper.ticks_left =
        std::min(keeper.ticks_left, stop.mode() == pb::Stop::MODE_KILL ? 0 : Roll(6));
  }

  void EndKeeper(Node& node, const Keeper& keeper) {
    const pb::AttemptKey& key = keeper.launch.key();
    exit_records_[key] = core::EndedReport(key, keeper.outcome, "");
    if (keeper.instance == node.instance) node.results[key] = exit_records_[key];
    if (keeper.outcome == pb::OUTCOME_SUCCEEDED &&
        ++parts_succeeded_[{key.run_id(), key.task(), key.placement()}] == keeper.launch.nodes()) {
      succeeded_.emplace(key.run_id(), key.task());
    }
  }

  void TickKeepers(Node& node) {
    for (auto it = node.keepers.begin(); it != node.keepers.end();) {
      Keeper& keeper = it->second;
      if (now_ms_ % keeper.launch.lease_interval_ms() == 0) {
        if (sabotage_ != Sabotage::kNoRenewal) ++leases_[it->first];
        if (revoked_.contains(it->first)) {
          keeper.ticks_left = 0;
          keeper.outcome = pb::OUTCOME_LOST;
        }
      }
      if (keeper.ticks_left-- > 0) {
        ++it;
        continue;
      }
      EndKeeper(node, keeper);
      it = node.keepers.erase(it);
    }
  }

  void ReportRunning(Node& node, const pb::Launch& launch) {
    if (!node.keepers.contains(launch.key())) return;
    Report report = AcceptedReport(launch, node.machine.name());
    report.set_phase(Report::PHASE_RUNNING);
    Perform(node, node.worker->OnReport(report));
  }

  void Perform(Node& node, const WorkerEffects& effects) {
    for (const pb::Launch& launch : effects.start) {
      if (sabotage_ != Sabotage::kRecordLate || !OneIn(4))
        node.records[launch.key()] = RecordOf(launch);
      StartKeeper(node, launch);
    }
    for (const pb::Stop& stop : effects.stop) {
      StopKeeper(
          node, stop,
          stop.mode() == pb::Stop::MODE_FINISH ? pb::OUTCOME_SUCCEEDED : pb::OUTCOME_CANCELLED);
    }
    for (const pb::Stop& stop : effects.hand_back) StopKeeper(node, stop, pb::OUTCOME_LOST);
    for (const pb::AttemptKey& key : effects.forget) {
      node.records.erase(key);
      node.results.erase(key);
    }
    for (const pb::WorkerMessage& message : effects.send) {
      node.up.insert(node.up.end(), faulty_ && !message.has_hello() && OneIn(10) ? 2 : 1, message);
    }
    for (const pb::Launch& launch : effects.start) ReportRunning(node, launch);
  }

  void TickWorker(Node& node) {
    if (!faulty_) node.cut = false;
    if (node.worker && node.worker->leaving() && node.worker->all_acknowledged()) KillWorker(node);
    if (!node.worker) {
      if (faulty_ && !OneIn(8)) return;
      node.worker.emplace(node.instance, node.machine);
      for (const auto& [key, record] : node.records) node.worker->Admit(record);
      for (const auto& [key, record] : node.records) ReportRunning(node, record);
    }
    for (const auto& [key, result] : ByKey<Report>(node.results)) {
      if (node.worker->Find(key) != nullptr && Promptly())
        Perform(node, node.worker->OnReport(result));
    }
    if (node.cut) {
      if (OneIn(4)) HangUp(node);
      return;
    }
    if (!node.worker->connected() && scheduler_ && Promptly())
      Perform(node, node.worker->OnConnected());
    for (; !node.down.empty() && Promptly(); node.down.pop_front()) {
      Perform(node, node.worker->OnMessage(node.down.front()));
    }
  }

  bool Tell(core::Event event) {
    return scheduler_ && scheduler_->Apply(now_ms_, std::move(event)).ok();
  }

  void HearFrom(Node& node) {
    const std::string& name = node.machine.name();
    if (node.stream_is_stale && node.coordinator_has_stream && Promptly()) {
      node.coordinator_has_stream = false;
      Tell(core::WorkerDisconnected{name});
    }
    while (!node.cut && !node.up.empty() && Promptly()) {
      const pb::WorkerMessage message = std::move(node.up.front());
      node.up.pop_front();
      if (!message.has_hello()) {
        Tell(core::WorkerSaid{name, message});
      } else if (Tell(core::WorkerJoined{message.hello()})) {
        node.coordinator_has_stream = true;
        node.stream_is_stale = false;
      } else {
        KillWorker(node);
      }
    }
  }

  void CheckLease(const core::LeaseCheck& check) {
    if (check.revoke) revoked_.insert(check.key);
    core::LeaseChecked answer{check.key, absl::StrCat(leases_[check.key]), check.revoke};
    if (exit_records_.contains(check.key) && sabotage_ != Sabotage::kIgnoreExitRecords) {
      answer.exit_record = exit_records_[check.key];
    }
    Tell(answer);
  }

  void TickCoordinator() {
    if (!scheduler_) {
      if (faulty_ && !OneIn(5)) return;
      scheduler_.emplace(now_ms_, kOptions, Load());
    }
    for (const auto& plan : plans_) {
      const auto stored = runs_.find(plan->spec.id());
      if (stored == runs_.end() ? OneIn(10) : faulty_ && OneIn(50)) Tell(core::Submitted{plan});
      if (stored != runs_.end() && HasEnded(stored->second.row.state()) &&
          !stored->second.row.finalized()) {
        Tell(core::Finalized{plan->spec.id(), 0});
      }
    }
    for (auto& [name, node] : nodes_) HearFrom(node);
    for (; !checks_.empty() && Promptly(); checks_.pop_front()) CheckLease(checks_.front());

    const core::Effects effects = scheduler_->Flush(now_ms_);
    scheduler_->CheckInvariants();
    const bool crash = std::exchange(crash_coordinator_, false);
    const bool committed = !crash || OneIn(2);
    if (committed) Commit(effects.changes);
    if (committed || sabotage_ == Sabotage::kSendBeforeCommit) Send(effects);
    if (crash) CrashCoordinator();
  }

  void Send(const core::Effects& effects) {
    for (const core::Message& message : effects.messages) {
      Node& node = nodes_.at(message.worker);
      if (node.stream_is_stale) continue;
      node.down.insert(node.down.end(), faulty_ && OneIn(10) ? 2 : 1, message.body);
    }
    checks_.insert(checks_.end(), effects.lease_checks.begin(), effects.lease_checks.end());
  }

  void CrashCoordinator() {
    scheduler_.reset();
    checks_.clear();
    for (auto& [name, node] : nodes_) {
      // Some of what it sent was on its way.
      for (; !node.cut && !node.down.empty() && Promptly(); node.down.pop_front()) {
        Perform(node, node.worker->OnMessage(node.down.front()));
      }
      HangUp(node);
      node.coordinator_has_stream = false;
    }
  }

  void Commit(const core::Changes& changes) {
    for (const std::string& name : changes.dropped_workers) workers_.erase(name);
    for (const pb::WorkerRow& row : changes.workers) workers_[row.worker().name()] = row;
    for (const core::RunChange& change : changes.runs) {
      StoredRun& run = runs_[change.plan->spec.id()];
      run.plan = change.plan;
      run.row = change.row;
      for (const pb::TaskRow& task : change.tasks) run.tasks[task.id()] = task;
    }
  }

  core::Changes Load() const {
    core::Changes all;
    for (const auto& [name, row] : workers_) all.workers.push_back(row);
    for (const auto& [id, run] : runs_) {
      all.runs.push_back({.plan = run.plan, .row = run.row});
      for (const auto& [task, row] : run.tasks) all.runs.back().tasks.push_back(row);
    }
    return all;
  }

  bool AtRest() const {
    const auto all = [](const auto& map, auto holds) {
      return std::all_of(map.begin(), map.end(),
                         [&](const auto& entry) { return holds(entry.second); });
    };
    return runs_.size() == plans_.size() &&
           all(runs_, [](const StoredRun& run) { return run.row.finalized(); }) &&
           all(workers_, [](const pb::WorkerRow& row) { return row.worker().holders().empty(); }) &&
           all(nodes_,
               [](const Node& node) { return node.keepers.empty() && node.records.empty(); });
  }

  std::string Describe() const {
    std::string text = absl::StrCat(runs_.size(), " runs were submitted\n");
    for (const auto& [name, row] : workers_) {
      if (!row.worker().holders().empty()) absl::StrAppend(&text, row.ShortDebugString(), "\n");
    }
    for (const auto& [id, run] : runs_) {
      if (run.row.finalized()) continue;
      absl::StrAppend(&text, id, ": ", run.row.ShortDebugString(), "\n");
      for (const auto& [task, row] : run.tasks) {
        if (!HasEnded(row.state())) absl::StrAppend(&text, row.ShortDebugString(), "\n");
      }
    }
    for (const auto& [name, node] : nodes_) {
      for (const auto& [key, keeper] : node.keepers)
        absl::StrAppend(&text, name, " runs ", KeyName(key), "\n");
      for (const auto& [key, record] : node.records)
        absl::StrAppend(&text, name, " keeps ", KeyName(key), "\n");
    }
    return text;
  }

  std::string CheckRecords() const {
    for (const auto& [id, run] : runs_) {
      int done = 0;
      for (int task = run.plan->roster.first_seed(); task < run.plan->roster.size(); ++task) {
        const bool recorded =
            run.tasks.contains(task) && run.tasks.at(task).state() == pb::STATE_SUCCEEDED;
        if (recorded != succeeded_.contains({id, task}))
          return absl::StrCat("the record of ", id, " is wrong about task ", task);
        done += recorded;
      }
      if ((done == run.plan->roster.seed_count()) != (run.row.state() == pb::STATE_SUCCEEDED)) {
        return absl::StrCat("the state of ", id, " does not tell the truth");
      }
    }
    return "";
  }

  std::mt19937_64 random_;
  const Sabotage sabotage_;
  int64_t now_ms_ = 0;
  bool faulty_ = true;
  std::string broken_;

  std::vector<std::shared_ptr<const Plan>> plans_;
  std::map<std::string, Node> nodes_;
  int instances_ = 0;

  // The coordinator, and its database.
  std::optional<core::Scheduler> scheduler_;
  std::deque<core::LeaseCheck> checks_;
  bool crash_coordinator_ = false;
  std::map<std::string, StoredRun> runs_;
  std::map<std::string, pb::WorkerRow> workers_;

  // The shared file system.
  ByKey<int> leases_;
  std::set<pb::AttemptKey, KeyOrder> revoked_;
  ByKey<Report> exit_records_;

  // What really happened.
  std::set<pb::AttemptKey, KeyOrder> started_;
  std::map<std::tuple<std::string, int, int>, int> parts_succeeded_;
  std::set<std::pair<std::string, int>> succeeded_;
};

}  // namespace

std::string Simulate(uint64_t seed, Sabotage sabotage) { return World(seed, sabotage).Run(); }

}  // namespace seedbed::sim
