#include "tests/coordinator/drivers/real_slurm.h"

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// Saves a checkpoint when it is stopped, and exits 0 as if it had finished. Resumed, it finishes.
constexpr char kCheckpointingTrainer[] = R"(
[ "$1" = --resume ] && exec cp "$2" "$dir/resumed"
trap 'echo weights >"$dir/last.ckpt"; exit 0' INT TERM
ready
await never)";
constexpr char kResumeFlags[] =
    "--resume-args '--resume {checkpoint}' --checkpoint-pattern '*.ckpt' ";

TEST_F(RealSlurm, SixSeedsShareTwoGpusFromAnEmptyPool) {
  Trainer(R"(
mkdir "gpu-$CUDA_VISIBLE_DEVICES" || exit 9
ready
await go
echo "{\"loss\": $seed}" >"$dir/metrics.jsonl"
rmdir "gpu-$CUDA_VISIBLE_DEVICES")");
  const auto run = Start("--slurm=--gres=gpu:1 --max-workers 2 --seeds 1-6");
  ASSERT_TRUE(Ready(0) && Ready(1)) << run->Err();
  EXPECT_TRUE(box_.Has("gpu-0") && box_.Has("gpu-1"));
  EXPECT_TRUE(WaitsFor("it has the 2 Slurm jobs that it may"));
  box_.Write("go", "");

  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_THAT(Jobs(), IsEmpty());
  EXPECT_THAT(Jobs("%j", /*all=*/true),
              ElementsAre("seedbed-" + Record()["id"].as_string(), ::testing::_));
  const Json summary = box_.ReadJson("run/metrics/summary.json");
  EXPECT_EQ(summary["variants"].at(0)["metrics"]["loss"]["mean"].as_number(), 3.5);
  EXPECT_FALSE(box_.Has("run/.seedbed/slurm/access.json"));
}

TEST_F(RealSlurm, JobsAreSizedToTheSeeds) {
  Trainer("ready; await go");
  const auto run = Start("--slurm '-J mine' --seeds 1-3 -ng 0.5 -nc 2 --memory 300M --require a=b");
  ASSERT_TRUE(Ready(0) && Ready(1) && Ready(2)) << run->Err();
  const std::string job = "mine-" + Record()["id"].as_string() + " 4 600M gres:gpu:1";
  EXPECT_THAT(Jobs("%j %C %m %b", /*all=*/true), ElementsAre(job, job));
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(RealSlurm, CancelledAllocationsSeedFinishesInTheNext) {
  Trainer(kCheckpointingTrainer);
  const auto run = Start(absl::StrCat(kResumeFlags, "--slurm=--gres=gpu:1 --seeds 1"));
  ASSERT_TRUE(Ready(0)) << run->Err();
  ASSERT_THAT(box_.Run({"scancel", Jobs().at(0)}), ExitsWith(0));

  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Outcomes(0), "lost succeeded");
  EXPECT_EQ(box_.Read("run/train_0/resumed"), "weights\n");
  EXPECT_NE(Attempts(0).at(0)["worker"], Attempts(0).at(1)["worker"]);
}

TEST_F(RealSlurm, EndOfAllocationCountsAgainstMaxLostOnlyWithoutANewCheckpoint) {
  Trainer(R"(
trap '[ -e "$dir/last.ckpt" ] || echo weights >"$dir/last.ckpt"; exit 1' INT
ready
await never)");
  const auto run = Start(absl::StrCat(kResumeFlags, "--slurm '' --seeds 1 --max-lost 0"));
  for (const int attempt : {1, 2}) {
    ASSERT_TRUE(Ready(0, attempt)) << run->Err();
    ASSERT_THAT(box_.Run({"scancel", "--batch", "--signal=USR1", Jobs().back()}), ExitsWith(0));
  }
  EXPECT_THAT(run->Wait(), ExitsWith(1));
  EXPECT_EQ(Outcomes(0), "lost lost");
}

TEST_F(RealSlurm, KilledJobsSeedDoesNotWaitOutTheWorkerTimeout) {
  Trainer("[ $SEEDBED_ATTEMPT = 2 ] && exit; ready; await never");
  const auto run = Start("--slurm '' --seeds 1");
  ASSERT_TRUE(Ready(0)) << run->Err();
  ASSERT_THAT(box_.Run({"scancel", "--full", "--signal=KILL", Jobs().at(0)}), ExitsWith(0));
  ASSERT_TRUE(Eventually([&] { return Outcomes(0) == "lost succeeded"; })) << run->Err();
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(RealSlurm, CtrlCLeavesNoJobAndResumeGoesBackToSlurm) {
  Trainer("ready; await go");
  const auto run = Start("--slurm=--gres=gpu:1 --seeds 1-4");
  ASSERT_TRUE(Ready(0) && Ready(1)) << run->Err();
  EXPECT_TRUE(WaitsFor("2 Slurm jobs are pending (")) << run->Err();
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsWith(130));
  EXPECT_THAT(Jobs(), IsEmpty());

  box_.Write("go", "");
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--max-workers", "1"}), ExitsWith(0));
  EXPECT_EQ(Outcomes(0), "cancelled succeeded");
  EXPECT_THAT(Jobs("%i", /*all=*/true), SizeIs(5));
  EXPECT_THAT(Jobs(), IsEmpty());
}

TEST_F(RealSlurm, PendingJobShowsSlurmsReasonAndGoesWithAKilledSubmitter) {
  Trainer("");
  box_.SetEnv("SQUEUE_PARTITION", "pair");
  const auto run = Start("--slurm '-c 64' --seeds 1");
  box_.SetEnv("SQUEUE_PARTITION", "main");
  EXPECT_TRUE(WaitsFor(" is pending (PartitionConfig)")) << run->Err();
  run->Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return Jobs().empty(); }));
}

TEST_F(RealSlurm, RefusedSbatchIsExplained) {
  Trainer("");
  ProcessResult result = Run("--slurm '-p nowhere'");
  EXPECT_THAT(result, ExitsWith(2));
  EXPECT_THAT(result.err,
              HasSubstr("sbatch refused the job: invalid partition specified: nowhere"));
  EXPECT_FALSE(box_.Has("run"));

  result = Run("--slurm --gres=gpu:3");
  EXPECT_THAT(result, ExitsWith(1));
  EXPECT_THAT(result.err, HasSubstr("Requested node configuration is not available"));
  EXPECT_THAT(Jobs(), IsEmpty());
}

TEST_F(RealSlurm, WorkersThatCannotJoinEndTheRunWithTheirLog) {
  Trainer("");
  // Nothing routes this address in the test's network namespace.
  const ProcessResult result = Run("--slurm '' --seeds 1 --advertise 192.0.2.1 --idle-timeout 1");
  EXPECT_THAT(result, ExitsWith(1));
  EXPECT_THAT(Record()["reason"].as_string(), HasSubstr("before it ran a seed"));
  EXPECT_THAT(Record()["reason"].as_string(), HasSubstr("192.0.2.1"));
  EXPECT_THAT(Jobs("%i", /*all=*/true), SizeIs(3));
}

TEST_F(RealSlurm, IdleJobLeavesAndTheMonitorStillSeesTheLastSeed) {
  Trainer(R"(ready; await go-$seed; echo "{\"loss\": $seed}" >"$dir/metrics.jsonl")");
  const auto run = Start("--slurm '' --seeds 1,2 --idle-timeout 3");
  ASSERT_TRUE(Ready(0) && Ready(1)) << run->Err();
  box_.Write("go-1", "");  // The monitor is beside the seed that started first.
  EXPECT_TRUE(Eventually([&] { return Jobs().size() == 1; }));
  box_.Write("go-2", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Record()["tasks"].at(2)["state"], "succeeded");
  const Json summary = box_.ReadJson("run/metrics/summary.json");
  EXPECT_EQ(summary["variants"].at(0)["metrics"]["loss"]["n"], 2);
}

TEST_F(RealSlurm, MonitorsLastPassMayOutlastTheIdleTimeout) {
  Trainer("await armed");
  box_.Write("monitor.sh", "trap 'sleep 4; exit 0' INT; touch armed; while :; do sleep 0.1; done");
  EXPECT_THAT(Run("--slurm '' --seeds 1 --idle-timeout 3 --monitor-cmd 'exec sh monitor.sh'"),
              ExitsWith(0));
  EXPECT_EQ(Outcomes(1), "succeeded");
}

TEST_F(RealSlurm, RestartedCoordinatorFindsItsJobsAgain) {
  Trainer("ready; await go");
  std::unique_ptr<Process> coordinator = StartCoordinator();
  const auto run = Start("--slurm=--gres=gpu:2 --seeds 1-4");
  ASSERT_TRUE(Ready(0) && Ready(1)) << run->Err();
  ASSERT_TRUE(WaitsFor(" is pending"));
  coordinator.reset();
  coordinator = StartCoordinator();
  box_.Write("go", "");

  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Outcomes(0), "succeeded");
  EXPECT_THAT(Jobs("%i", /*all=*/true), SizeIs(2));
  EXPECT_THAT(Jobs(), IsEmpty());
}

TEST_F(RealSlurm, ResumeWaitsForTheJobsOfAKilledHost) {
  Trainer("ready; await go");
  ASSERT_THAT(Run("--slurm '' --seeds 1,2 --max-workers 1 --idle-timeout 3 --detach"),
              ExitsWith(0));
  ASSERT_TRUE(Ready(0));
  ASSERT_TRUE(Eventually([&] { return Outcomes(0).empty() && Attempts(0).at(0).is_object(); }));
  for (const pid_t pid : box_.Processes()) {
    if (ReadFile(absl::StrCat("/proc/", pid, "/comm")).value_or("") != "seedbed-host\n") continue;
    kill(pid, SIGKILL);
    ASSERT_TRUE(Eventually([&] { return !IsLocked(box_.Path("run/.seedbed/lock")); }));
  }
  const ProcessResult early = box_.Seedbed({"resume", "run"});
  EXPECT_THAT(early, ExitsWith(2));
  EXPECT_THAT(early.err, HasSubstr("Slurm job " + Jobs().at(0) + " of run"));

  box_.Write("go", "");
  ASSERT_TRUE(Eventually([&] { return Jobs().empty(); }));
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_EQ(Outcomes(0), "succeeded");
  EXPECT_EQ(Outcomes(1), "succeeded");
}

TEST_F(RealSlurm, SeedThatSpansNodesGetsThemInOneJob) {
  Trainer(R"(echo $SLURMD_NODENAME >"$dir/$SLURMD_NODENAME")");
  EXPECT_THAT(Run("--slurm '-p pair -c 2' --nodes 2 --num-cpus 2 --seeds 1"), ExitsWith(0));
  EXPECT_TRUE(box_.Has("run/train_0/n1") && box_.Has("run/train_0/n2"));
  EXPECT_THAT(Jobs("%D", /*all=*/true), ElementsAre("2"));
}

TEST_F(RealSlurm, RunInsideAJobUsesJustThatAllocation) {
  Trainer(R"(echo "$SLURM_JOB_ID $CUDA_VISIBLE_DEVICES" >"$dir/where")");
  const std::unique_ptr<Process> coordinator = StartCoordinator();
  // Another job has GPU 0.
  ASSERT_THAT(box_.Run({"sbatch", "--gres=gpu:1", "--wrap=sleep 600"}), ExitsWith(0));
  const std::string command = ShellQuote(SeedbedPath()) + " " + ShellJoin(RunArgs("--seeds 1,2"));
  EXPECT_THAT(box_.Run({"sbatch", "--wait", "--gres=gpu:1", "--wrap=" + command}), ExitsWith(0))
      << box_.Read("slurm-2.out");
  EXPECT_EQ(box_.Read("run/train_0/where"), "2 1\n");
  EXPECT_EQ(box_.Read("run/train_1/where"), "2 1\n");
}

TEST_F(RealSlurm, DeployedScriptMakesAPoolOfItsNodes) {
  Trainer(R"(ready; await run/train_0/ready-1; await run/train_1/ready-1)");
  box_.SetEnv("PATH", DirName(SeedbedPath()) + ":" + GetEnv("PATH").value_or(""));
  std::vector<std::string> args = {"sbatch",
                                   "--wait",
                                   "--partition=pair",
                                   "--gres=none",
                                   "--cpus-per-task=1",
                                   SourcePath("deploy/slurm/pool.sbatch")};
  const std::vector<std::string> run = RunArgs("--seeds 1,2");
  args.insert(args.end(), run.begin(), run.end());
  EXPECT_THAT(box_.Run(args), ExitsWith(0)) << box_.Read("slurm-1.out");
  EXPECT_NE(Attempts(0).at(0)["worker"], Attempts(1).at(0)["worker"]);
}

// Takes over a minute: --gtest_also_run_disabled_tests runs it.
TEST_F(RealSlurm, DISABLED_SeedOutlastsARealTimeLimit) {
  Trainer(kCheckpointingTrainer);
  EXPECT_THAT(Run(absl::StrCat(kResumeFlags, "--slurm '-t 1' --seeds 1 --max-lost 0 --grace 5")),
              ExitsWith(0));
  EXPECT_EQ(Outcomes(0), "lost succeeded");
  EXPECT_THAT(Attempts(0).at(0)["reason"].as_string(), HasSubstr("time limit"));
  EXPECT_EQ(Jobs("%T", /*all=*/true).at(0), "COMPLETED");
}

}  // namespace
}  // namespace seedbed
