// What a worker and its keepers do when a file system hangs or fills, or they are stopped.

#include <csignal>
#include <cstdio>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "common/rundir/fence.h"
#include "common/rundir/run_files.h"
#include "common/rundir/run_writer.h"
#include "tests/support/hung_mount.h"
#include "tests/worker/rig.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Writes nothing in the run directory.
constexpr char kAwaitGo[] = "echo $$ > pid; until [ -e go ]; do sleep 0.02; done";

bool IsFrozen(pid_t pid) {
  return absl::StrContains(ReadFile(absl::StrCat("/proc/", pid, "/status")).value_or(""),
                           "State:\tT");
}

class WorkerTrouble : public testing::Test {
 protected:
  // Returns the pid of its shell.
  pid_t Begin(const pb::Launch& task) {
    rig_.Start(task);
    EXPECT_TRUE(Eventually([&] { return absl::EndsWith(box_.Read("pid"), "\n"); }));
    return rig_.AwaitRunning(task).pid();
  }
  pb::Launch TaskIn(const std::string& dir, const std::string& script) {
    pb::Launch task = rig_.Task(script);
    task.set_run_dir(box_.Path(dir));
    EXPECT_OK(RunWriter(task.run_dir()).Mark(task.key().run_id()));
    return task;
  }
  void AwaitReason(const char* text) {
    rig_.Await([&](const pb::WorkerMessage& message) {
      return absl::StrContains(message.report().attempt().reason(), text);
    });
  }

  Sandbox box_;
  Rig rig_{&box_};
};

TEST_F(WorkerTrouble, AHungDirectoryIsNamedAndDelaysNoStop) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount mount(box_, "back", "mnt");
  rig_.Join();
  pb::Launch running = TaskIn("mnt/run", kAwaitGo);
  running.set_lease_interval_ms(500);
  running.mutable_stop()->set_stall_timeout_ms(600'000);
  const pb::Launch starting = TaskIn("mnt/other", "touch started");
  pb::Launch timed = TaskIn("mnt/third", "touch started");
  timed.mutable_stop()->set_timeout_ms(100);
  const pid_t pid = Begin(running);
  mount.Hang();
  AwaitReason("waiting for the file system");
  EXPECT_FALSE(IsFrozen(pid)) << "its worker is in touch";

  rig_.Start(starting);
  EXPECT_EQ(rig_.Run(timed).attempt().outcome(), pb::OUTCOME_TIMED_OUT);
  EXPECT_EQ(rig_.Run(rig_.Task("true")).attempt().outcome(), pb::OUTCOME_SUCCEEDED);
  for (const pb::Launch& task : {running, starting}) rig_.Stop(task, pb::Stop::MODE_KILL);
  EXPECT_EQ(rig_.AwaitEnd(starting).attempt().outcome(), pb::OUTCOME_CANCELLED);
  EXPECT_EQ(rig_.AwaitEnd(running).attempt().outcome(), pb::OUTCOME_CANCELLED);
  mount.Recover();
  EXPECT_TRUE(Eventually(
      [&] { return RunFiles(starting.run_dir()).ReadExitRecord(starting.key()).has_value(); }));
  EXPECT_FALSE(box_.Has("started"));
}

TEST_F(WorkerTrouble, ATrainerThatCanShowNoLifeIsFrozenUntilItsLeaseSpeaks) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount mount(box_, "back", "mnt");
  rig_.Join();
  pb::Launch task = TaskIn("mnt/run", "echo $$ > pid; exec sleep 1000");
  task.set_lease_interval_ms(50);
  const pid_t pid = Begin(task);
  rig_.worker().Signal(SIGSTOP);

  mount.Hang();
  ASSERT_TRUE(Eventually([&] { return IsFrozen(pid); }));
  mount.Recover();
  ASSERT_TRUE(Eventually([&] { return !IsFrozen(pid); }));
  EXPECT_TRUE(IsAlive(pid));

  mount.Hang();
  ASSERT_TRUE(Eventually([&] { return IsFrozen(pid); }));
  ASSERT_TRUE(Fence(box_.Path("back/run"), task.key()).Probe(/*revoke=*/true, {})->revoked);
  mount.Recover();
  EXPECT_TRUE(Eventually([&] { return !IsAlive(pid); }));
}

TEST_F(WorkerTrouble, AHungWorkDirHandsSeedsBackUntilItRecovers) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount mount(box_, "back", "mnt");
  rig_.Join({"--cpus", "2", "--gpus", "0", "--work-dir", box_.Path("mnt")});
  mount.Hang();
  const pb::AttemptReport refusal = rig_.Run(rig_.Task("touch started"));
  EXPECT_EQ(refusal.phase(), pb::AttemptReport::PHASE_REFUSED);
  EXPECT_THAT(refusal.attempt().reason(), HasSubstr("--work-dir"));
  mount.Recover();
  EXPECT_TRUE(Eventually(
      [&] { return rig_.Run(rig_.Task("true")).attempt().outcome() == pb::OUTCOME_SUCCEEDED; }));
  EXPECT_FALSE(box_.Has("started"));

  mount.Hang();
  rig_.Run(rig_.Task("true"));
  rig_.worker().Signal(SIGUSR2);
  EXPECT_EQ(rig_.worker().Wait().exit_code, 0);
  mount.Recover();
}

TEST_F(WorkerTrouble, AResultInAMovedDirectoryWaitsForTheNextWorkerAndWarns) {
  rig_.Join();
  const pb::Launch task = rig_.Task(kAwaitGo);
  Begin(task);
  rig_.worker().Signal(SIGKILL);
  ASSERT_EQ(std::rename(task.run_dir().c_str(), box_.Path("moved").c_str()), 0);
  box_.Write("go", "");
  ASSERT_TRUE(Eventually(
      [&] { return RunFiles(box_.Path("moved")).ReadExitRecord(task.key()).has_value(); }));
  rig_.Join();
  const pb::Attempt end = rig_.AwaitEnd(task).attempt();
  EXPECT_EQ(end.outcome(), pb::OUTCOME_SUCCEEDED);
  EXPECT_THAT(end.warnings(), ElementsAre(HasSubstr("may be cut short")));
}

TEST_F(WorkerTrouble, AWorkDirThatCannotBeWrittenFailsNoSeed) {
  rig_.Join({"--gpus", "0", "--work-dir", box_.Path("work")});
  ASSERT_OK(RemoveTree(box_.Path("work")));
  box_.Write("work", "a file in its place");
  const pb::AttemptReport refusal = rig_.Run(rig_.Task("true"));
  EXPECT_EQ(refusal.phase(), pb::AttemptReport::PHASE_REFUSED);
  EXPECT_THAT(refusal.attempt().reason(), HasSubstr("--work-dir"));
}

TEST_F(WorkerTrouble, ATrainerIsKilledOnceItsPathLeadsToAnotherRun) {
  rig_.Join();
  pb::Launch task = rig_.Task(kAwaitGo);
  task.set_lease_interval_ms(20);
  Begin(task);
  ASSERT_OK(RunWriter(task.run_dir()).Mark("another1"));
  const pb::Attempt end = rig_.AwaitEnd(task).attempt();
  EXPECT_EQ(end.outcome(), pb::OUTCOME_LOST);
  EXPECT_THAT(end.reason(), HasSubstr("now belongs to run another1"));
}

TEST_F(WorkerTrouble, AStoppedKeeperAndForkServerAreContinued) {
  rig_.Join();
  const pb::Launch task = rig_.Task(kAwaitGo);
  const pid_t keeper = ParentOf(Begin(task));
  const pid_t server = ParentOf(keeper);
  kill(server, SIGSTOP);
  kill(keeper, SIGSTOP);
  rig_.Stop(task, pb::Stop::MODE_KILL);
  EXPECT_EQ(rig_.AwaitEnd(task).attempt().outcome(), pb::OUTCOME_CANCELLED);
  EXPECT_FALSE(IsFrozen(server));
}

TEST_F(WorkerTrouble, AStrayWithNoParentSessionOrEnvironmentIsStillFound) {
  rig_.Join();
  const pb::Launch task =
      rig_.Task(absl::StrCat("(setsid env -i /bin/sleep 1000 >&- 2>&- & echo $! > stray); "
                             "until grep -q sleep /proc/$(cat stray)/comm; do sleep 0.02; done; ",
                             kAwaitGo));
  const pid_t keeper = ParentOf(Begin(task));
  const pid_t server = ParentOf(keeper);
  kill(server, SIGKILL);
  ASSERT_TRUE(Eventually([&] { return !IsAlive(server); }));
  kill(keeper, SIGKILL);
  EXPECT_EQ(rig_.AwaitEnd(task).attempt().outcome(), pb::OUTCOME_LOST);
  EXPECT_FALSE(IsAlive(std::stoi(box_.Read("stray"))));
}

TEST_F(WorkerTrouble, KillingWhatACommandLeftRunningIsSaid) {
  rig_.Join();
  const pb::Launch careless =
      rig_.Task("sleep 1000 & until grep -q sleep /proc/$!/comm; do sleep 0.02; done");
  EXPECT_THAT(rig_.Run(careless).attempt().warnings(),
              ElementsAre(HasSubstr("left sleep running")));
  EXPECT_THAT(rig_.Run(rig_.Task("true & wait")).attempt().warnings(), IsEmpty());
}

}  // namespace
}  // namespace seedbed
