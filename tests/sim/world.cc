#include "tests/sim/world.h"

#include <algorithm>
#include <list>

#include "tests/sim/coordinator.h"
#include "tests/sim/node.h"
#include "tests/sim/researcher.h"
#include "tests/sim/stage.h"

namespace seedbed::sim {
namespace {

constexpr int64_t kFaultsEndMs = 120 * kTickMs;
constexpr int64_t kLongestMs = 5000 * kTickMs;

// Moves time on, and brings the faults.
class World {
 public:
  World(uint64_t seed, Sabotage sabotage, bool traced)
      : stage_{std::mt19937_64(seed), sabotage, traced, [this] { Tick(); }},
        ticks_between_faults_(2 + stage_.Roll(5)) {
    for (const char* name : {"a", "b", "c"}) nodes_.emplace_back(stage_, name, false);
    if (stage_.OneIn(2)) {
      for (const char* name : {"v", "w"}) nodes_.emplace_back(stage_, name, /*has_workspace=*/true);
    }
    stage_.call_home = std::bind_front(&Coordinator::OnHomeCall, &coordinator_);
    researchers_.emplace_back(stage_, coordinator_, "p");
    researchers_.emplace_back(stage_, coordinator_, "q");
    if (stage_.OneIn(3)) researchers_.emplace_back(stage_, coordinator_, "r");
  }

  std::string Run() {
    while (stage_.judge.verdict().empty() && !AtRest()) {
      if (stage_.now_ms > kLongestMs) return "it never came to rest:\n" + Leftovers();
      Tick();
    }
    return stage_.judge.verdict();
  }

 private:
  using Manage = pb::ManageWorkerRequest;

  void Tick() {
    stage_.now_ms += kTickMs;
    stage_.faulty = stage_.now_ms < kFaultsEndMs;
    if (stage_.faulty && stage_.OneIn(ticks_between_faults_)) InjectFault();
    if (stage_.faulty && stage_.OneIn(8)) Any(researchers_).Steer();
    for (Node& node : nodes_) node.Tick();
    for (Researcher& researcher : researchers_) researcher.Tick();
    if (!stage_.faulty && stage_.OneIn(8))
      Order(Manage::ACTION_UNDRAIN, Any(nodes_), /*traced=*/false);
    if (coordinator_.Tick()) {
      for (Researcher& researcher : researchers_) researcher.OnStored();
    }
    // Last, since a call that hangs comes back here.
    for (Node& node : nodes_) node.mount().Tick();
    coordinator_.mount().Tick();
  }

  template <typename T>
  T& Any(std::list<T>& all) {
    return *std::next(all.begin(), stage_.Roll(static_cast<int>(all.size())));
  }

  void Order(Manage::Action action, const Node& node, bool traced = true) {
    core::WorkerManaged event;
    event.request.set_name(node.name());
    event.request.set_action(action);
    if (traced) TRACE(stage_, "orders ", event.request.ShortDebugString());
    coordinator_.Tell(std::move(event)).IgnoreError();
  }

  void InjectFault() {
    Node& node = Any(nodes_);
    int roll = stage_.Roll(100);
    const auto percent = [&](int chance) { return (roll -= chance) < 0; };
    if (percent(9)) {
      coordinator_.CrashSoon();
    } else if (percent(15)) {
      node.link().cut = !node.link().cut;
      TRACE(stage_, node.name(),
            node.link().cut ? ": the network is cut" : ": the network is back");
    } else if (percent(6)) {
      node.HangUp();
    } else if (percent(10)) {
      node.KillWorker();
      if (stage_.OneIn(4)) node.LoseRecords();
    } else if (percent(4)) {
      TRACE(stage_, node.name(), ": loses power");
      node.PowerOff();
      if (stage_.OneIn(2)) coordinator_.Tell(core::AllocationEnded{node.name()}).IgnoreError();
    } else if (percent(3)) {
      node.ShutWorkerDown();
    } else if (percent(3)) {
      node.KillKeeper();
    } else if (percent(6)) {
      node.SuspendKeeper();
    } else if (percent(3)) {
      node.FillWorkDir();
    } else if (percent(16)) {
      node.mount().Break();
    } else if (percent(10)) {
      coordinator_.mount().Break();
    } else if (percent(5)) {
      Order(Manage::ACTION_FORGET, node);
    } else if (percent(5)) {
      Order(stage_.OneIn(2) ? Manage::ACTION_DRAIN : Manage::ACTION_UNDRAIN, node);
    } else if (percent(4)) {
      const std::optional<int> task =
          stage_.OneIn(2) ? std::optional(stage_.Roll(4)) : std::nullopt;
      Researcher& researcher = Any(researchers_);
      researcher.Cancel(/*force=*/stage_.OneIn(2), task);
    } else if (stage_.OneIn(3)) {
      Any(researchers_).DeleteDirectory();
    }
  }

  bool AtRest() const {
    return std::ranges::all_of(researchers_, &Researcher::done) && Leftovers().empty();
  }

  std::string Leftovers() const {
    std::string text = coordinator_.Leftovers();
    for (const Node& node : nodes_) text += node.Leftovers();
    return text;
  }

  Stage stage_;
  const int ticks_between_faults_;
  std::list<Node> nodes_;
  Coordinator coordinator_{stage_, nodes_};
  std::list<Researcher> researchers_;
};

}  // namespace

std::string Simulate(uint64_t seed, Sabotage sabotage) {
  return World(seed, sabotage, /*traced=*/false).Run();
}

void PrintTrace(uint64_t seed, Sabotage sabotage) { World(seed, sabotage, /*traced=*/true).Run(); }

}  // namespace seedbed::sim
