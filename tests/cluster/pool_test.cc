// Setting a cluster up, and running on one.
#include "absl/strings/match.h"
#include "common/os/files.h"
#include "tests/cluster/lab.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ClusterPool = Lab;

TEST_F(ClusterPool, AWorkerWaitsForItsCoordinatorAndARunForItsWorker) {
  const auto early = SpawnWorker("a", {});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(early->Err(), "access.json"); }))
      << early->Err();
  StartCoordinator();
  ASSERT_TRUE(Eventually([&] { return WorkerState("a") == "ready"; }));
  const auto run = StartRun({"--require", "card=a100", "--memory", "1G"}, 0);
  ASSERT_TRUE(Eventually(
      [&] { return absl::StrContains(run->Err(), "no ready worker has those labels"); }));
  StartWorker("b", {"--label", "card=a100", "--cpus", "8", "--memory", "2G"});
  ASSERT_TRUE(Eventually(
      [&] { return absl::StrContains(Record()["waiting_for"].as_string(), "0 B of 2 GiB"); }));
  LetSeedsFinish();
  EXPECT_THAT(run->Wait(), ExitsSaying(0, ""));
  EXPECT_EQ(Record()["tasks"].at(2)["attempts"].at(0)["worker"], "b");
}

TEST_F(ClusterPool, ASecondCoordinatorAndATakenNameAreRefused) {
  StartCoordinator();
  StartWorker("a");
  EXPECT_THAT(box_.Seedbed({"coordinator"}), ExitsSaying(2, "another coordinator"));
  EXPECT_THAT(SpawnWorker("a", {"--work-dir", "other"})->Wait(), ExitsSaying(2, "another --name"));
  EXPECT_EQ(WorkerState("a"), "ready");
}

TEST_F(ClusterPool, ADeadCoordinatorIsAnErrorAndNeverALocalRun) {
  StartCoordinator();
  Kill(coordinator_);
  const ProcessResult result = box_.Seedbed(RunArgs({}));
  EXPECT_THAT(result, ExitsSaying(3, Home("access.json")));
  EXPECT_THAT(result.err, HasSubstr("--local"));
  EXPECT_FALSE(box_.Has("run"));
  LetSeedsFinish();
  EXPECT_THAT(box_.Seedbed(RunArgs({"--local"})), ExitsWith(0));
  EXPECT_THAT(box_.Seedbed({"status"}), ExitsSaying(3, "--local"));
  EXPECT_THAT(box_.Seedbed({"status", "--local"}).out, HasSubstr("succeeded"));
}

TEST_F(ClusterPool, CommandsOnTheCoordinatorsMachineNeedNoNetworkButStillTheToken) {
  StartCoordinator({"--advertise", "127.0.0.2"});  // Nothing listens there.
  EXPECT_THAT(box_.Seedbed({"workers"}), ExitsWith(0));
  EXPECT_THAT(box_.Run({"stat", "-c", "%a", Home("socket")}).out, HasSubstr("700"));
  Access access = ReadOwnAccess();
  access.token = "wrong";
  ASSERT_OK(WriteAccess(box_.Path("wrong.json"), access));
  EXPECT_THAT(box_.Seedbed({"workers", "--access", "wrong.json"}),
              ExitsSaying(3, "refused: the token"));

  box_.SetEnv("SEEDBED_ACCESS", Home("access.json"));
  box_.SetEnv("SEEDBED_HOME", box_.Path("elsewhere"));
  EXPECT_THAT(box_.Seedbed({"workers"}), ExitsSaying(3, "does not answer"));
}

TEST_F(ClusterPool, AHomeThatSuitsNoSocketIsLeftAloneAndServedOverTls) {
  for (const std::string& home : Words{"plain", "a,b", std::string(120, 'x')}) {
    box_.SetEnv("SEEDBED_HOME", box_.Path(home));
    if (home == "plain") box_.Write("plain/socket/notes.txt", "mine");
    StartCoordinator();
    EXPECT_THAT(box_.Seedbed({"workers"}), ExitsWith(0)) << home;
  }
  EXPECT_EQ(box_.Read("plain/socket/notes.txt"), "mine");
}

TEST_F(ClusterPool, AFailureOnALaterNodeNamesThatWorkerAndItsLog) {
  StartCoordinator();
  StartWorker("a");
  StartWorker("b");
  const ProcessResult result =
      box_.Seedbed({"run", "--run-dir", "run", "-s", "1", "--nodes", "2", "--", "sh", "-c",
                    "[ {node_rank} = 0 ] || { echo boom {seed} >&2; exit 3; }; sleep 600"});
  EXPECT_THAT(result, ExitsSaying(1, "(on b of a+b)"));
  EXPECT_THAT(result.err, HasSubstr("run/logs/train_0.node1.stderr.txt"));
  EXPECT_EQ(box_.Read("run/logs/train_0.node1.stderr.txt"), "boom 1\n");
  EXPECT_THAT(result.err, HasSubstr("[train_0 seed 1 node 1] boom 1\n"));
}

TEST_F(ClusterPool, LogsShowsEveryNodeOfASeed) {
  StartCoordinator();
  StartWorker("a");
  StartWorker("b");
  ASSERT_THAT(box_.Seedbed({"run", "-s", "7", "--nodes", "2", "--", "sh", "-c",
                            "echo early {seed}; echo late on {node_rank}"}),
              ExitsWith(0));
  EXPECT_EQ(box_.Seedbed({"logs", "last", "--tail", "1"}).out,
            "[train_0 seed 7 node 0] late on 0\n[train_0 seed 7 node 1] late on 1\n");

  const ProcessResult exec =
      box_.Seedbed({"exec", "--nodes", "2", "--", "printf", "on {node_rank}"});
  EXPECT_EQ(exec.out, "on 0");
  EXPECT_THAT(exec.err, HasSubstr("node 1] on 1\n"));
}

TEST_F(ClusterPool, ADrainedWorkerGetsNothingUntilItIsUndrained) {
  StartCoordinator();
  StartWorker("a");
  EXPECT_THAT(box_.Seedbed({"workers", "drain", "a"}).out, HasSubstr("draining"));
  EXPECT_THAT(box_.Seedbed({"workers", "drain", "z"}), ExitsSaying(2, "no worker 'z'"));
  const auto run = StartRun({}, 0);  // It gets no GPU, since the drained worker has none.
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "draining or set aside"); }));
  LetSeedsFinish();
  box_.Seedbed({"workers", "undrain", "a"});
  EXPECT_THAT(run->Wait(), ExitsSaying(0, ""));
}

TEST_F(ClusterPool, ABrokenWorkerIsSetAsideAndEatsNoSeed) {
  StartCoordinator();
  StartWorker("bad", {"--cpus", "1"}, {"env", "HOSTNAME=bad"});
  StartWorker("good");
  LetSeedsFinish();
  const Words flags = {"--seeds", "1-20", "--setup",
                       R"([ "$HOSTNAME" != bad ] || { echo no driver; exit 1; })"};
  ASSERT_THAT(box_.Seedbed(RunArgs(flags)), ExitsSaying(0, ""));
  EXPECT_EQ(WorkerState("bad"), "set_aside");
  EXPECT_THAT(box_.Seedbed({"workers"}).out, HasSubstr("--setup"));
}

TEST_F(ClusterPool, ResumeRefusesALiveRunAndFinishesACancelledOne) {
  StartCoordinator();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1,2"}, 1);
  ASSERT_TRUE(Eventually([&] { return box_.Seedbed({"status", "run"}).exit_code == 0; }));
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(2, "still going"));
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--local"}), ExitsSaying(2, ""));
  box_.Seedbed({"cancel", "run"});
  EXPECT_THAT(run->Wait(), ExitsSaying(1, "cancelled"));
  LetSeedsFinish();
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(0, ""));
  EXPECT_EQ(Record()["counts"]["succeeded"], 2);
}

TEST_F(ClusterPool, AFailedOnFinishIsShownAndChangesNoExitStatus) {
  LetSeedsFinish();
  EXPECT_THAT(box_.Seedbed(RunArgs({"--on-finish", "exit 7"})),
              ExitsSaying(0, "--on-finish exited with status 7"));
}

TEST_F(ClusterPool, AnInheritedSecretReachesTheTrainerAndIsKeptNowhere) {
  StartCoordinator();
  StartWorker("a");
  box_.SetEnv("API_KEY", "hunter2hunter2");
  box_.SetEnv("SSH_AUTH_SOCK", "/mine");
  box_.Write("train.sh", "#!/bin/sh\n[ ${#API_KEY} = 14 ] && [ \"$SSH_AUTH_SOCK\" != /mine ]\n");
  const ProcessResult result = box_.Seedbed(RunArgs({"--json"}));
  ASSERT_THAT(result, ExitsSaying(0, ""));
  // The folder above holds the run, SEEDBED_HOME, and what every process printed.
  EXPECT_THAT(box_.Run({"grep", "-rl", "-D", "skip", "hunter2hunter2", ".."}).out, "");
  EXPECT_THAT(box_.Seedbed({"status", "--json"}).out, Not(HasSubstr("hunter2")));
}

TEST_F(ClusterPool, AWaitNamesTheDrainedWorkerThatWouldDo) {
  StartCoordinator();
  StartWorker("small", {"--cpus", "1"});
  StartWorker("big", {"--cpus", "8"});
  ASSERT_THAT(box_.Seedbed({"workers", "drain", "big"}), ExitsWith(0));
  const auto run = box_.Start({"run", "-s", "1", "-nc", "8", "--", "echo", "{seed}"});
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(run->Err(), "big would do, but is draining"); }));
  ASSERT_THAT(box_.Seedbed({"workers", "undrain", "big"}), ExitsWith(0));
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

}  // namespace
}  // namespace seedbed
