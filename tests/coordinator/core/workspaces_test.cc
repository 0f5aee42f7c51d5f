// Workers that do not see the run directory.
#include "common/base/version.h"
#include "tests/coordinator/core/scenario.h"

namespace seedbed {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

pb::Machine Guest(const std::string& name) {
  pb::Machine machine = MakeMachine(name, 1, 0);
  machine.set_workspace(true);
  machine.set_guest(true);
  return machine;
}

pb::RunSpec Travelling(int seeds, bool monitor = false) {
  pb::RunSpec spec = MakeSpec({.seeds = seeds, .gpu_millis = 0, .monitor = monitor});
  spec.mutable_snapshot();
  return spec;
}

TEST(WorkspacesTest, ARunWithNoSnapshotWaitsForAWorkerThatSeesIt) {
  Scenario s;
  s.Join(Guest("w"));
  EXPECT_THAT(s.Submit({.seeds = 1, .gpu_millis = 0}), IsEmpty());
  EXPECT_THAT(s.Record().waiting_for(), HasSubstr("w does not see the run directory"));
  EXPECT_THAT(s.Join("a", 1), ElementsAre("start r/train_0 on a"));
}

TEST(WorkspacesTest, SlotsAreFreeWhileFilesTravelEvenAfterARestart) {
  Scenario s;
  s.Join(Guest("w"));
  EXPECT_THAT(s.Submit(Travelling(2)), ElementsAre("start r/train_0 on w"));
  core::WorkerSaid said{"w"};
  pb::AttemptReport& report = *said.message.mutable_report();
  *report.mutable_key() = s.LaunchOf("r/train_0").key();
  report.set_phase(pb::AttemptReport::PHASE_RUNNING);
  report.set_delivering(true);
  EXPECT_THAT(s.Do(said), ElementsAre("start r/train_1 on w"));
  s.Restart();
  s.Pass(1);
  EXPECT_EQ(s.Record().counts().running(), 2);
  EXPECT_EQ(s.pool().Workers().at(0).used().cpu_millis(), 1000);
}

TEST(WorkspacesTest, ASilentSeedIsGivenUpOnlyOnceItCanStartElsewhere) {
  Scenario s;
  s.Join(Guest("w"));
  s.Submit(Travelling(1));
  s.Started("r/train_0");
  s.Do(core::WorkerDisconnected{"w"});
  EXPECT_THAT(s.Pass(10 * Scenario::kTimeoutMs), IsEmpty());
  EXPECT_FALSE(s.any_revoked());
  EXPECT_THAT(s.Record().waiting_for(), HasSubstr("worker w is silent"));
  s.Join(Guest("v"));
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs / 2), IsEmpty());
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs), Contains("start r/train_0 on v"));
}

TEST(WorkspacesTest, AGuestGetsNoMonitorAndOnlyTheVariablesThatAreNamed) {
  Scenario s;
  pb::Machine home = MakeMachine("home", 8, 0);
  home.set_monitors_only(true);
  s.Join(home);
  s.Join(Guest("w"));
  pb::RunSpec spec = Travelling(2, /*monitor=*/true);
  spec.mutable_variants(0)->mutable_train()->add_passed_env("KEY");
  EXPECT_THAT(
      s.Do(core::Submitted{std::make_shared<const Plan>(spec), {"KEY=1", "KEYS=2", "PATH=/"}}),
      ElementsAre("start r/train_0 on w", "start r/metrics on home"));
  EXPECT_THAT(s.LaunchOf("r/train_0").environment(), ElementsAre("KEY=1"));
}

TEST(WorkspacesTest, AGuestCannotTakeTheNameOfASilentWorkerThatHasTasks) {
  Scenario s;
  s.Join("a", 1);
  s.Submit(Travelling(1));
  s.Do(core::WorkerDisconnected{"a"});
  core::WorkerJoined joined;
  joined.hello.set_protocol(kWorkerProtocol);
  joined.hello.set_instance("other");
  *joined.hello.mutable_machine() = Guest("a");
  EXPECT_TRUE(absl::IsAlreadyExists(s.Refusal(joined)));
}

}  // namespace
}  // namespace seedbed
