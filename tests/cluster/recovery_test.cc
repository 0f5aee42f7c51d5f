// Each way that a part of a cluster can fail, with real processes.
#include <sys/resource.h>

#include <csignal>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "tests/cluster/lab.h"

namespace seedbed {
namespace {

using ::testing::SizeIs;
using ClusterRecovery = Lab;

TEST_F(ClusterRecovery, AFollowerFindsACoordinatorThatComesBackWithANewAddressAndKeys) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  Kill(coordinator_);
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "lost the coordinator"); }));
  StartCoordinator({"--advertise", "localhost", "--rotate-credentials"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "coordinator is back"); }));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsWith(130));
  EXPECT_EQ(Record()["state"], "cancelled");
}

TEST_F(ClusterRecovery, TheCoordinatorIsKilledAndRestarted) {
  StartCoordinator();
  StartWorker("a", {"--cpus", "2"});
  const auto run = StartRun({}, 2);
  Kill(coordinator_);
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "lost the coordinator"); }));
  StartCoordinator();
  ExpectUndisturbed(*run, 3);
}

TEST_F(ClusterRecovery, SeedsThatEndWhileBothDaemonsAreDownStayFinished) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  Kill(coordinator_);
  Kill(workers_["a"]);
  LetSeedsFinish();
  ASSERT_TRUE(Eventually([&] { return !IsAlive(Starts(0).at(0)); }));
  workers_["a"] = SpawnWorker("a", {});
  StartCoordinator();
  EXPECT_THAT(run->Wait(), ExitsSaying(0, ""));
  EXPECT_THAT(Starts(0), SizeIs(1));
}

TEST_F(ClusterRecovery, AWorkerIsKilledAndRestarted) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1,2"}, 1);
  Kill(workers_["a"]);
  ASSERT_TRUE(Eventually([&] { return WorkerState("a") == "disconnected"; }));
  StartWorker("a");
  ExpectUndisturbed(*run, 2);
}

TEST_F(ClusterRecovery, AWorkerIsUpgradedAndItsSuccessorCanStopTheSeed) {
  ASSERT_THAT(box_.Run({"cp", SeedbedPath(), "old"}), ExitsSaying(0, ""));
  StartCoordinator();
  const auto old = box_.StartProgram({"./old", "worker", "--name", "a", "--gpus", "0"});
  ASSERT_TRUE(Eventually([&] { return WorkerState("a") == "ready"; }));
  const auto run = StartRun({"--seeds", "1"}, 1);
  ASSERT_OK(RemoveTree(box_.Path("old")));
  old->Signal(SIGUSR2);
  EXPECT_THAT(old->Wait(), ExitsSaying(0, ""));
  StartWorker("a");
  EXPECT_TRUE(IsAlive(Starts(0).at(0)));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsSaying(130, ""));
  EXPECT_THAT(Starts(0), SizeIs(1));
  EXPECT_FALSE(IsAlive(Starts(0).at(0)));
}

TEST_F(ClusterRecovery, AWorkerThatIsShutDownHandsItsSeedBack) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  StartWorker("b");
  workers_["a"]->Signal(SIGTERM);
  EXPECT_THAT(workers_["a"]->Wait(), ExitsSaying(0, ""));
  LetSeedsFinish();
  ASSERT_THAT(run->Wait(), ExitsSaying(0, ""));
  EXPECT_EQ(Record()["tasks"].at(0)["attempts"].at(0)["outcome"], "lost");
  EXPECT_EQ(Record()["tasks"].at(0)["attempts"].at(1)["worker"], "b");
  EXPECT_TRUE(Eventually([&] { return WorkerState("a") == "stopped"; }));
}

TEST_F(ClusterRecovery, AKilledKeepersSeedRestartsAndItsSiblingGoesOn) {
  StartCoordinator();
  StartWorker("a", {"--cpus", "2"});
  const auto run = StartRun({"--seeds", "1,2"}, 2);
  kill(ParentOf(Starts(1).at(0)), SIGKILL);
  ASSERT_TRUE(Eventually([&] { return Starts(1).size() == 2; }));
  EXPECT_FALSE(IsAlive(Starts(1).at(0)));
  ExpectUndisturbed(*run, 1);
  EXPECT_EQ(Record()["tasks"].at(1)["attempts"].at(0)["outcome"], "lost");
}

TEST_F(ClusterRecovery, ANodeIsGoneForGood) {
  StartCoordinator({"--worker-timeout", "2"});
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1,2", "--no-monitor"}, 1);
  StartWorker("b");
  ASSERT_TRUE(Eventually([&] { return !Starts(1).empty(); }));
  const pid_t keeper = ParentOf(Starts(1).at(0));
  const pid_t fork_server = ParentOf(keeper);
  Kill(workers_["b"]);
  for (const pid_t pid : {fork_server, keeper, Starts(1).at(0)}) kill(pid, SIGKILL);
  ASSERT_TRUE(
      Eventually([&] { return Record()["tasks"].at(1)["attempts"].at(0)["outcome"] == "lost"; }));
  ExpectUndisturbed(*run, 1);
  EXPECT_EQ(Record()["tasks"].at(1)["attempts"].at(1)["worker"], "a");
}

TEST_F(ClusterRecovery, ASeedOutlivesAWorkerThatNeverReturns) {
  StartCoordinator({"--worker-timeout", "3"});
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  StartWorker("b");
  Kill(workers_["a"]);
  ASSERT_TRUE(Eventually([&] { return WorkerState("a") == "lost"; }));
  ExpectUndisturbed(*run, 1);
  EXPECT_EQ(Record()["tasks"].at(1)["state"], "succeeded")
      << "the monitor makes its last pass on b";
}

TEST_F(ClusterRecovery, ForgettingAWorkerEndsItsSeedBeforeThatRestarts) {
  StartCoordinator({"--worker-timeout", "8"});
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  StartWorker("b");
  EXPECT_THAT(box_.Seedbed({"workers", "forget", "a"}), ExitsSaying(2, "stop it first"));
  Kill(workers_["a"]);
  ASSERT_TRUE(Eventually([&] { return box_.Seedbed({"workers", "forget", "a"}).exit_code == 0; }));
  ASSERT_TRUE(Eventually([&] { return Starts(0).size() == 2; }));
  EXPECT_FALSE(IsAlive(Starts(0).at(0)));
  EXPECT_TRUE(Eventually([&] { return WorkerState("a").empty(); }));
}

TEST_F(ClusterRecovery, TheClientIsKilledAndAnotherMachineAttaches) {
  StartCoordinator();
  StartWorker("a");
  auto run = StartRun({"--seeds", "1,2"}, 1);
  Kill(run);
  const auto attach =
      box_.StartProgram({"env", "SEEDBED_HOME=" + box_.Path("elsewhere"), SeedbedPath(), "attach",
                         "last", "--access", Home("access.json")});
  ExpectUndisturbed(*attach, 2);
}

TEST_F(ClusterRecovery, ADatabaseThatCannotBeWrittenRefusesRunsAndStopsNoTrainer) {
  // Its log goes through a pipe, which the limit on files does not touch.
  StartCoordinator({}, {"bash", "-c", R"(exec "$@" 2> >(cat >&2))", "-"});
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1,2"}, 1);
  rlimit limit = {0, RLIM_INFINITY};
  ASSERT_EQ(prlimit(coordinator_->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  EXPECT_THAT(box_.Seedbed({"run", "--run-dir", "more", "--", "echo", "{seed}"}),
              ExitsSaying(2, "cannot store anything"));
  EXPECT_FALSE(box_.Has("more"));
  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(coordinator_->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  ExpectUndisturbed(*run, 2);
}

TEST_F(ClusterRecovery, OnFinishRunsOnceThoughTheDatabaseFailsAfterIt) {
  StartCoordinator({}, {"bash", "-c", R"(exec "$@" 2> >(cat >&2))", "-"});
  StartWorker("a");
  LetSeedsFinish();
  const std::string hook =
      absl::StrCat("echo >> calls; prlimit --fsize=1:unlimited --pid ", coordinator_->pid());
  const auto run = StartRun({"--seeds", "1", "--on-finish", hook}, 1);
  ASSERT_TRUE(
      Eventually([&] { return absl::StrContains(coordinator_->Err(), "nothing new starts"); }));
  const rlimit none = {RLIM_INFINITY, RLIM_INFINITY};
  ASSERT_EQ(prlimit(coordinator_->pid(), RLIMIT_FSIZE, &none, nullptr), 0);
  EXPECT_THAT(run->Wait(), ExitsSaying(0, ""));
  EXPECT_EQ(box_.Read("calls"), "\n");
}

TEST_F(ClusterRecovery, ResumeBelievesTheClusterWhereTheDirectoryMissedTheEnd) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  const std::string stale = box_.Read("run/run.json");
  ExpectUndisturbed(*run, 1);
  box_.Write("run/run.json", stale);
  ASSERT_OK(RemoveTree(box_.Path("run/.seedbed/attempts")));
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(0, "nothing to resume"));
}

TEST_F(ClusterRecovery, ResumeRefusesARunThatALostDatabaseLeftRunning) {
  StartCoordinator();
  StartWorker("a");
  auto run = StartRun({"--seeds", "1", "--detach"}, 1);
  run->Wait();
  Kill(coordinator_);
  for (const char* name : {"coordinator.db", "coordinator.db-wal"})
    ASSERT_OK(RemoveTree(Home(name)));
  StartCoordinator();
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(2, "has not ended on its cluster"));
  EXPECT_TRUE(IsAlive(Starts(0).at(0)));
}

TEST_F(ClusterRecovery, ASoakOfKillsLosesNoResult) {
  constexpr int kSeeds = 500;
  constexpr int kKills = 200;
  // Seed i may end once kill i * kKills / kSeeds has been dealt, so the kills span the run.
  box_.Write("train.sh", absl::StrCat("#!/bin/sh\necho $$ >> starts.$1\nuntil [ -e kill.$(($1 * ",
                                      kKills, " / ", kSeeds, ")) ]; do sleep 0.05; done\n"));
  const Words names = {"a", "b", "c"};
  StartCoordinator();
  for (const std::string& name : names) StartWorker(name, {"--cpus", "4"});
  const auto run =
      StartRun({"--seeds", absl::StrCat("1-", kSeeds), "--quiet", "--max-lost", "200"}, 1);
  std::mt19937 random(7);
  for (int kill = 0; kill < kKills; ++kill) {
    ASSERT_TRUE(Eventually([&] { return !Starts(kill * kSeeds / kKills).empty(); }))
        << coordinator_->Err();
    box_.Write(absl::StrCat("kill.", kill), "");
    if (const size_t victim = random() % 4; victim == names.size()) {
      Kill(coordinator_);
      StartCoordinator();
    } else {
      Kill(workers_[names[victim]]);
      workers_[names[victim]] = SpawnWorker(names[victim], {"--cpus", "4"});
    }
  }
  ASSERT_THAT(run->Wait(), ExitsSaying(0, ""));
  EXPECT_EQ(Record()["counts"]["succeeded"], kSeeds);
  for (int index = 0; index < kSeeds; ++index) EXPECT_THAT(Starts(index), SizeIs(1)) << index;
}

}  // namespace
}  // namespace seedbed
