// What the last release wrote, or left running, goes on under this program.

#include <csignal>

#include "absl/strings/match.h"
#include "common/os/files.h"
#include "tests/released/released.h"
#include "tests/support/later_json.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

class Upgrade : public Released {
 protected:
  // How many attempts each seed of run/ has had.
  std::vector<size_t> AttemptCounts() const {
    const Json record = Record();
    std::vector<size_t> counts;
    for (const Json& task : record["tasks"].as_array()) {
      if (task["kind"] == "train") counts.push_back(task["attempts"].as_array().size());
    }
    return counts;
  }

  // The release's worker `a` starts that many seeds, and leaves them to a worker of this program.
  std::unique_ptr<Process> UpgradeWorkerUnder(const Words& run_flags, int running) {
    UseCurrent();
    StartCoordinator();
    UseRelease();
    StartWorker("a", {"--cpus", "2"});
    UseCurrent();
    std::unique_ptr<Process> run = StartRun(run_flags, running);
    workers_["a"]->Signal(SIGUSR2);
    EXPECT_THAT(workers_["a"]->Wait(), ExitsWith(0));
    StartWorker("a", {"--cpus", "2"});
    return run;
  }
};

TEST_F(Upgrade, ARunDirectoryGivesItsRecordLogsAndReportAndResumes) {
  ASSERT_THAT(Seedbed(SweepArgs("run", {"--max-retries", "1"})), ExitsWith(1));
  const Json record = Ask({"status", "run", "--json"});
  const Json report = Ask({"report", "run", "--json"});
  const std::string log = Seedbed({"logs", "run", "size=2/train_2"}).out;
  ASSERT_THAT(log, ::testing::HasSubstr("start 3"));

  UseCurrent();
  ExpectHoldsAllOf(Ask({"status", "last", "--json"}), record, "status");
  ExpectHoldsAllOf(Ask({"report", "run", "--json"}), report, "report");
  EXPECT_EQ(Seedbed({"logs", "run", "size=2/train_2"}).out, log);
  box_.Write("fixed", "");
  ASSERT_THAT(Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_THAT(AttemptCounts(), ElementsAre(1, 1, 1, 1, 1, 3));
}

TEST_F(Upgrade, ARunDirectoryResumesFromItsExitRecordsAlone) {
  ASSERT_THAT(Seedbed(SweepArgs("run")), ExitsWith(1));
  ASSERT_OK(RemoveTree(box_.Path("run/run.json")));
  UseCurrent();
  box_.Write("fixed", "");
  ASSERT_THAT(Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_THAT(AttemptCounts(), ElementsAre(1, 1, 1, 1, 1, 2));
}

TEST_F(Upgrade, ALiveLocalRunCanBeFollowedToItsEnd) {
  box_.Write("train.sh", box_.Read("train.sh").insert(sizeof("#!/bin/sh"), "echo training\n"));
  ASSERT_THAT(StartRun({"--seeds", "1", "--detach"}, 1)->Wait(), ExitsWith(0));
  UseCurrent();
  const auto attach = Start({"attach", "run"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(attach->Out(), "training"); }));
  ExpectUndisturbed(*attach, 1);
}

TEST_F(Upgrade, ALiveLocalRunSaysThatItIsTooOldToChange) {
  const auto run = StartRun({"--seeds", "1"}, 1);
  UseCurrent();
  for (const Words& change :
       {Words{"pause", "run"}, Words{"resume", "run", "--dry-run", "--add-seeds", "2"}}) {
    EXPECT_THAT(Seedbed(change), ExitsSaying(2, "too old to change it")) << change[0];
  }
  ExpectUndisturbed(*run, 1);
}

TEST_F(Upgrade, ARunCanBeFollowedUpButTheReleaseDoesNotResumeTheFollowUp) {
  box_.Write("fixed", "");
  ASSERT_THAT(Seedbed(SweepArgs("run")), ExitsWith(0));
  UseCurrent();
  ASSERT_THAT(Seedbed({"run", "--run-dir", "eval", "--each", "run", "--", "ls", "{source.dir}"}),
              ExitsWith(0));
  UseRelease();
  EXPECT_THAT(Seedbed({"resume", "eval", "--add-seeds", "9"}), ExitsSaying(2, "a newer seedbed"));
}

TEST_F(Upgrade, ADatabaseGivesItsRunsAndWorkersAndItsQueueGoesOn) {
  StartCoordinator();
  StartWorker("a", {"--cpus", "2", "--label", "rack=a"});
  ASSERT_THAT(Seedbed(SweepArgs("ended")), ExitsWith(1));
  ASSERT_THAT(Seedbed({"workers", "drain", "a"}), ExitsWith(0));
  ASSERT_THAT(Seedbed(SweepArgs("run", {"--detach"})), ExitsWith(0));
  const Json ended = Ask({"status", "ended", "--json"});
  const Json queued = Ask({"status", "run", "--json"});
  const Json machine = Ask({"workers", "--json"})["workers"].at(0)["machine"];
  Kill(workers_["a"]);
  Kill(coordinator_);
  // So that only the database can answer.
  ASSERT_OK(RemoveTree(box_.Path("ended")));

  UseCurrent();
  StartCoordinator();
  ExpectHoldsAllOf(Ask({"status", ended["id"].as_string(), "--json"}), ended, "ended");
  ExpectHoldsAllOf(Ask({"status", queued["id"].as_string(), "--json"}), queued, "queued");
  ExpectHoldsAllOf(Ask({"workers", "--json"})["workers"].at(0)["machine"], machine, "machine");
  StartWorker("a", {"--cpus", "2"});
  EXPECT_EQ(WorkerState("a"), "draining");
  box_.Write("fixed", "");
  ASSERT_THAT(Seedbed({"workers", "undrain", "a"}), ExitsWith(0));
  EXPECT_THAT(Seedbed({"wait", "run"}), ExitsWith(0));
  EXPECT_THAT(AttemptCounts(), ElementsAre(1, 1, 1, 1, 1, 1));
}

TEST_F(Upgrade, TheCoordinatorIsUpgradedUnderAnOldClientAndWorker) {
  StartCoordinator();
  StartWorker("a", {"--cpus", "2"});
  const auto run = StartRun({}, 2);
  Kill(coordinator_);
  UseCurrent();
  StartCoordinator();
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "coordinator is back"); }));
  ExpectUndisturbed(*run, 3);
}

TEST_F(Upgrade, AnOldCoordinatorRefusesAStoppingRuleThatItWouldTakeForAnother) {
  StartCoordinator();
  StartWorker("a", {"--cpus", "2"});
  UseCurrent();
  for (Words flags : {Words{"--until-best", "--margin", "1"}, Words{"--until-decided", "--paired"},
                      Words{"--until-decided", "--test", "ranks"}}) {
    const std::string dir = "run" + flags[1];
    flags.insert(flags.end(), {"--max-seeds", "9", "-k", "score"});
    EXPECT_THAT(Seedbed(SweepArgs(dir, flags)).err, ::testing::HasSubstr("a newer seedbed"));
  }
}

TEST_F(Upgrade, AnOldClientSubmitsReadsAndResumes) {
  UseCurrent();
  StartCoordinator();
  StartWorker("a", {"--cpus", "2"});
  UseRelease();
  ASSERT_THAT(Seedbed(SweepArgs("run")), ExitsWith(1));
  EXPECT_EQ(Ask({"status", "--json"})["runs"].at(0)["counts"]["succeeded"], Json(5));
  box_.Write("fixed", "");
  ASSERT_THAT(Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_THAT(AttemptCounts(), ElementsAre(1, 1, 1, 1, 1, 2));
  EXPECT_EQ(Record()["tasks"].at(5)["attempts"].at(1)["worker"], "a");
}

TEST_F(Upgrade, AnOldClientCancelsASeedOnAnOldWorker) {
  UseCurrent();
  StartCoordinator();
  UseRelease();
  StartWorker("a");
  const auto run = StartRun({"--seeds", "1"}, 1);
  ASSERT_THAT(Seedbed({"cancel", "run"}), ExitsWith(0));
  EXPECT_THAT(run->Wait(), ExitsWith(1));
  EXPECT_EQ(Record()["tasks"].at(0)["attempts"].at(0)["outcome"], "cancelled");
  EXPECT_FALSE(IsAlive(Starts(0).at(0)));
}

TEST_F(Upgrade, AnOldWorkerRunsTheSeedsAndMonitorsOfANewClient) {
  UseCurrent();
  StartCoordinator();
  UseRelease();
  StartWorker("a", {"--cpus", "2"});
  UseCurrent();
  ASSERT_THAT(Seedbed(SweepArgs("run")), ExitsWith(1));
  EXPECT_EQ(Record()["counts"]["succeeded"], Json(5));
  EXPECT_EQ(Record()["tasks"].at(5)["attempts"].at(0)["exit_code"], Json(7));
  EXPECT_EQ(Record()["tasks"].at(6)["state"], "succeeded");
  EXPECT_TRUE(box_.Has("run/size-1/metrics/summary.json"));
}

TEST_F(Upgrade, AnOldWorkerGetsNoSeedWithAFlagThatItWouldPassOver) {
  UseCurrent();
  StartCoordinator();
  UseRelease();
  StartWorker("old", {"--cpus", "2"});
  UseCurrent();
  const auto run = Start({"run", "--run-dir", "run", "--seeds", "0-3", "--activate",
                          "export LAB=on", "--", "sh", "-c", "test -n \"$LAB\" # {seed}"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "too old for a setting"); }))
      << run->Err();
  StartWorker("new", {"--cpus", "1"});
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(Upgrade, TheReleaseDoesNotResumeARunThatGainedSuchAFlagWhileLive) {
  UseCurrent();
  ASSERT_THAT(Seedbed({"run", "--detach", "--run-dir", "run", "--seeds", "0", "--", "sh", "-c",
                       "exec sleep 600 # {seed}"}),
              ExitsWith(0));
  ASSERT_THAT(Seedbed({"resume", "run", "--detach", "--activate", "true"}), ExitsWith(0));
  ASSERT_THAT(Seedbed({"cancel", "run"}), ExitsWith(0));
  UseRelease();
  EXPECT_THAT(Seedbed({"resume", "run"}), ExitsSaying(2, "a newer seedbed"));
}

TEST_F(Upgrade, TheReleaseDoesNotResumeARunWithAFlagThatItWouldPassOver) {
  for (Words flags : {Words{"--activate", "true"}, Words{"--chdir", "{dir}"}, Words{"--pin"},
                      Words{"--step-key", "epoch"}, Words{"--after", "run--pin"}}) {
    const std::string dir = "run" + flags[0];
    flags.insert(flags.begin(), {"run", "--run-dir", dir, "--seeds", "0"});
    flags.insert(flags.end(), {"--", "true", "{seed}"});
    UseCurrent();
    ASSERT_THAT(Seedbed(flags), ExitsWith(0));
    UseRelease();
    EXPECT_THAT(Seedbed({"resume", dir, "--add-seeds", "9"}), ExitsSaying(2, "a newer seedbed"));
  }
}

TEST_F(Upgrade, ANewWorkerAdoptsOldKeepersAndReportsTheirEnds) {
  const auto run = UpgradeWorkerUnder({}, 2);
  ExpectUndisturbed(*run, 3);
}

// A lease could only kill it, so the trap shows that the stop came through the worker.
TEST_F(Upgrade, ANewWorkerStopsTheSeedOfAnOldKeeper) {
  box_.Write("train.sh", R"(#!/bin/sh
trap 'touch stopped; exit' TERM
echo $$ >> starts.$1
while :; do sleep 0.05; done
)");
  const auto run = UpgradeWorkerUnder({"--seeds", "1", "--stop-signal", "TERM"}, 1);
  EXPECT_TRUE(IsAlive(Starts(0).at(0)));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsWith(130));
  EXPECT_TRUE(box_.Has("stopped"));
  EXPECT_THAT(Starts(0), SizeIs(1));
}

}  // namespace
}  // namespace seedbed
