#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/proto_json.h"
#include "tests/support/sandbox.h"
#include "worker/core/worker_core.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Transcript = std::vector<std::string>;

std::string Say(const pb::AttemptReport& report) {
  const pb::Attempt& attempt = report.attempt();
  return absl::StrCat(report.key().task(), " ", EnumWord(report.phase()),
                      attempt.reason().empty() ? "" : ": ", attempt.reason());
}

Transcript Say(const WorkerEffects& effects) {
  Transcript lines;
  const auto add = [&](const auto&... parts) { lines.push_back(absl::StrCat(parts...)); };
  for (const auto& launch : effects.start) add("start ", launch.key().task());
  for (const auto& stop : effects.stop) add("stop ", stop.key().task(), " ", EnumWord(stop.mode()));
  for (const auto& stop : effects.hand_back) add("hand back ", stop.key().task());
  for (const auto& key : effects.forget) add("forget ", key.task());
  for (const pb::WorkerMessage& message : effects.send) {
    if (message.has_hello()) add("hello");
    for (const auto& report : message.hello().attempts()) add("with ", Say(report));
    if (message.has_report()) add(Say(message.report()));
    if (message.has_machine()) add("machine");
    if (message.has_goodbye()) add("goodbye");
  }
  return lines;
}

class WorkerCoreTest : public testing::Test {
 protected:
  WorkerCoreTest() { EXPECT_THAT(Say(core_.OnConnected()), ElementsAre("hello")); }

  static pb::Machine TwoCpusOneGpu() {
    pb::Machine machine;
    machine.set_cpu_millis(2000);
    machine.set_memory_bytes(1 << 30);
    machine.add_gpus()->set_name("0");
    return machine;
  }
  static pb::Launch Seed(int task, int cpu_millis = 1000, int gpu_millis = 0) {
    pb::Launch launch;
    launch.mutable_key()->set_task(task);
    launch.mutable_resources()->set_cpu_millis(cpu_millis);
    launch.mutable_resources()->set_gpu_millis(gpu_millis);
    if (gpu_millis > 0) launch.add_gpus("0");
    return launch;
  }
  Transcript Start(const pb::Launch& launch) {
    pb::CoordinatorMessage message;
    *message.mutable_start() = launch;
    return Say(core_.OnMessage(message));
  }
  Transcript Stop(int task, pb::Stop::Mode mode = pb::Stop::MODE_GRACEFUL) {
    pb::CoordinatorMessage message;
    message.mutable_stop()->mutable_key()->set_task(task);
    message.mutable_stop()->set_mode(mode);
    return Say(core_.OnMessage(message));
  }
  Transcript Acknowledge(int task) {
    pb::CoordinatorMessage message;
    message.mutable_acknowledge()->set_task(task);
    return Say(core_.OnMessage(message));
  }
  Transcript End(int task) {
    pb::AttemptReport report = AcceptedReport(Seed(task), "w");
    report.set_phase(pb::AttemptReport::PHASE_ENDED);
    return Say(core_.OnReport(report));
  }

  WorkerCore core_{"instance", TwoCpusOneGpu()};
};

TEST_F(WorkerCoreTest, StartsOnceAndKeepsTheResultUntilAcknowledged) {
  EXPECT_THAT(Start(Seed(1)), ElementsAre("start 1"));
  EXPECT_THAT(Start(Seed(1)), ElementsAre("1 accepted"));
  EXPECT_THAT(Acknowledge(1), IsEmpty());
  core_.OnDisconnected();
  EXPECT_THAT(End(1), IsEmpty());
  EXPECT_THAT(Say(core_.OnConnected()), ElementsAre("hello", "with 1 ended"));
  EXPECT_THAT(Start(Seed(1)), ElementsAre("1 ended"));
  EXPECT_THAT(End(1), IsEmpty());
  EXPECT_THAT(Acknowledge(1), ElementsAre("forget 1"));
  EXPECT_THAT(Acknowledge(1), IsEmpty());
  EXPECT_TRUE(core_.all_acknowledged());
  EXPECT_EQ(core_.Free().Total().cpu_millis(), core_.machine().cpu_millis());
}

TEST_F(WorkerCoreTest, RemembersAStopThatOvertookItsStart) {
  EXPECT_THAT(Stop(1), ElementsAre("1 ended"));
  EXPECT_THAT(Start(Seed(1)), ElementsAre("1 ended"));
  EXPECT_EQ(core_.live(), 0);
}

TEST_F(WorkerCoreTest, PassesOnOnlyStopsThatAreMoreUrgent) {
  Start(Seed(1));
  EXPECT_THAT(Stop(1, pb::Stop::MODE_FINISH), ElementsAre("stop 1 finish"));
  EXPECT_THAT(Stop(1), ElementsAre("stop 1 graceful"));
  EXPECT_THAT(Stop(1), IsEmpty());
  EXPECT_THAT(Stop(1, pb::Stop::MODE_KILL), ElementsAre("stop 1 kill"));
  EXPECT_THAT(Stop(1), IsEmpty());
}

TEST_F(WorkerCoreTest, FreesSlotsOnlyAtTheEndAndNeverCountsMonitors) {
  Start(Seed(1, 1500));
  Stop(1);
  EXPECT_THAT(Start(Seed(2)), ElementsAre("2 refused: needs 1 CPUs, and 0.5 are free"));
  pb::Launch monitor = Seed(3);
  monitor.set_kind(pb::KIND_MONITOR);
  EXPECT_THAT(Start(monitor), ElementsAre("start 3"));
  End(1);
  EXPECT_THAT(Start(Seed(2)), ElementsAre("2 refused: needs 1 CPUs, and 0.5 are free"));
  EXPECT_THAT(Start(Seed(4, 2000)), ElementsAre("start 4"));
}

TEST_F(WorkerCoreTest, SharesAGpuUpToItsWholeUnlessAnotherPoolHasIt) {
  EXPECT_THAT(Start(Seed(1, 0, 600)), ElementsAre("start 1"));
  EXPECT_THAT(Start(Seed(2, 0, 400)), ElementsAre("start 2"));
  EXPECT_THAT(Start(Seed(3, 0, 1)), ElementsAre(testing::StartsWith("3 refused")));
  End(1);
  End(2);
  pb::Machine machine = TwoCpusOneGpu();
  machine.mutable_gpus(0)->set_locked_by("ada's run");
  EXPECT_THAT(Say(core_.OnMachine(machine)), ElementsAre("machine"));
  EXPECT_THAT(Start(Seed(4, 0, 1000)), ElementsAre("4 refused: GPU 0 is held by ada's run"));
}

TEST_F(WorkerCoreTest, ARestoredAttemptHoldsItsSlots) {
  core_.OnDisconnected();
  core_.Admit(Seed(1, 2000));
  EXPECT_THAT(Say(core_.OnConnected()), ElementsAre("hello", "with 1 accepted"));
  EXPECT_THAT(Start(Seed(2)), ElementsAre(testing::StartsWith("2 refused")));
  EXPECT_THAT(Stop(1), ElementsAre("stop 1 graceful"));
}

TEST_F(WorkerCoreTest, LeavingSaysGoodbyeOnEveryStreamAndTakesNothingMore) {
  Start(Seed(1));
  Start(Seed(2));
  Stop(2);
  EXPECT_THAT(Say(core_.HandBack("bye", pb::Stop::MODE_GRACEFUL)),
              ElementsAre("hand back 1", "goodbye"));
  End(1);
  EXPECT_THAT(Start(Seed(3)), ElementsAre("3 refused: bye"));
  EXPECT_THAT(Say(core_.HandBack("bye", pb::Stop::MODE_KILL)), ElementsAre("hand back 2"));
  EXPECT_EQ(Say(core_.OnConnected()).back(), "goodbye");
}

}  // namespace
}  // namespace seedbed
