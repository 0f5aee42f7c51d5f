// `seedbed resume`, after each way in which a run can end.
#include <csignal>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/os/files.h"
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class ResumeTest : public PlanTest {
 protected:
  // Each start is noted in `starts`. Until `fixed` exists, seed 2 does what its argument says.
  ResumeTest() {
    Write("train.sh", R"(#!/bin/sh
echo "$SEEDBED_SEED $SEEDBED_ATTEMPT $WANDB_RUN_ID $MOOD" >> "$SEEDBED_DIR/starts"
[ "$SEEDBED_SEED" != 2 ] || [ -e "$2" ] || exec $1
)");
  }

  std::unique_ptr<Process> StartRun(const std::string& trouble, const Words& flags = {}) {
    return Start(Words{"run", "-ng", "0", "--seeds=1-3", "--max-parallel=1", "--run-dir=out"} +
                 flags + Words{"--", "./train.sh", trouble, Path("fixed"), "{seed}"});
  }

  std::unique_ptr<Process> StartAndWaitForSeed2() {
    std::unique_ptr<Process> run = StartRun("sleep 1000");
    EXPECT_TRUE(Eventually([&] { return !Read("out/train_1/starts").empty(); }));
    return run;
  }

  void ExpectResumeFinishes() {
    Write("fixed", "");
    SetEnv("MOOD", "new");
    const ProcessResult result = Seedbed({"resume", "out", "--json"});
    ASSERT_EQ(result.exit_code, 0) << result;
    const Json record = ParseJson(result.out);
    EXPECT_THAT(OfTasks(record, "state"), ElementsAre("succeeded", "succeeded", "succeeded"));
    EXPECT_EQ(record["generation"], Json(1));
    EXPECT_EQ(record["tasks"].at(1)["attempts"].as_array().size(), 2);
    const std::string id = record["variants"].at(0)["group"].as_string() + "_train_";
    EXPECT_EQ(Read("out/train_0/starts"), "1 1 " + id + "0 \n");
    EXPECT_EQ(Read("out/train_1/starts"), "2 1 " + id + "1 \n2 2 " + id + "1 new\n");
    EXPECT_EQ(Read("out/train_2/starts"), "3 1 " + id + "2 new\n");
  }
};

TEST_F(ResumeTest, AfterAFailureFromTheDirectoryAlone) {
  ASSERT_EQ(StartRun("false")->Wait().exit_code, 1);
  SetEnv("SEEDBED_HOME", Path("../another-home"));
  ExpectResumeFinishes();
}

TEST_F(ResumeTest, RefusesALiveRunAndGoesOnAfterCtrlC) {
  const std::unique_ptr<Process> run = StartAndWaitForSeed2();
  const ProcessResult early = Seedbed({"resume", "out"});
  EXPECT_EQ(early.exit_code, 2) << early;
  EXPECT_THAT(early.err, HasSubstr("still going"));
  run->Signal(SIGINT);
  ASSERT_EQ(run->Wait().exit_code, 130);
  ExpectResumeFinishes();
}

TEST_F(ResumeTest, AfterEveryProcessIsKilledAsByAReboot) {
  const std::unique_ptr<Process> run = StartAndWaitForSeed2();
  // run.json lags a little, and with no keeper left nothing else tells of the attempt.
  ASSERT_TRUE(Eventually([&] {
    return Has("out/run.json") && OfTasks(ReadJson("out/run.json"), "state").at(1) == "running";
  }));
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t pid : Processes()) kill(pid, signal);
  }
  run->Wait();
  ASSERT_TRUE(Eventually([&] { return Processes().empty(); }));
  ExpectResumeFinishes();
}

TEST_F(ResumeTest, AReportCountsSeedsWhoseEndOnlyTheirKeepersRecorded) {
  ASSERT_EQ(StartRun("false", {"--keep-going"})->Wait().exit_code, 1);
  for (const char* seed : {"0", "1", "2"}) {
    Write(absl::StrCat("out/train_", seed, "/metrics.jsonl"),
          absl::StrCat("{\"score\": ", seed, "}\n"));
  }
  // As a host leaves it that dies before its second write.
  Write("out/run.json", absl::StrReplaceAll(Read("out/run.json"),
                                            {{R"("state": "succeeded")", R"("state": "running")"},
                                             {R"("state": "failed")", R"("state": "running")"}}));
  ASSERT_THAT(OfTasks(ReadJson("out/run.json"), "state"), testing::Each("running"));
  const ProcessResult report = Seedbed({"report", "out", "--json"});
  ASSERT_EQ(report.exit_code, 0) << report;
  EXPECT_EQ(ParseJson(report.out)["variants"].at(0)["metrics"]["score"]["values"].Dump(),
            "[0.0,2.0]");
  EXPECT_THAT(report.err, Not(HasSubstr("running")));
}

TEST_F(ResumeTest, RefusesWhileATrainerHasOutlivedSeedbed) {
  Write("wrapper.sh", "#!/bin/sh\nsleep 1000 &\necho $! > child\nwait\n");
  const std::unique_ptr<Process> run = StartRun("./wrapper.sh");
  ASSERT_TRUE(Eventually([&] {
    return !Read("child").empty() && Has("out/run.json") &&
           OfTasks(ReadJson("out/run.json"), "state").at(1) == "running";
  }));
  const pid_t child = std::stoi(Read("child"));
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const pid_t pid : Processes()) {
      if (pid != child) kill(pid, signal);
    }
  }
  run->Wait();
  ASSERT_TRUE(Eventually(
      [&] { return Processes() == std::vector{child} && !IsLocked(Path("out/.seedbed/lock")); }));
  Write("fixed", "");
  const ProcessResult early = Seedbed({"resume", "out"});
  EXPECT_EQ(early.exit_code, 2) << early;
  EXPECT_THAT(early.err, HasSubstr(absl::StrCat("kill -9 ", child, "\n")));

  kill(child, SIGKILL);
  ASSERT_TRUE(Eventually([&] { return Processes().empty(); }));
  ExpectResumeFinishes();
}

TEST_F(ResumeTest, AfterTheHostIsKilled) {
  const std::unique_ptr<Process> run = StartAndWaitForSeed2();
  // Of the run's processes, only the command and its host serve gRPC, and so have many threads.
  int killed = 0;
  for (const pid_t pid : Processes()) {
    const size_t threads =
        ListDirectory(absl::StrCat("/proc/", pid, "/task")).value_or(Words()).size();
    if (pid != run->pid() && threads > 3) killed += kill(pid, SIGKILL) == 0;
  }
  ASSERT_EQ(killed, 1);
  EXPECT_NE(run->Wait().exit_code, 0);
  ASSERT_TRUE(Eventually([&] { return Processes().empty(); }));
  ExpectResumeFinishes();
}

TEST_F(ResumeTest, FinishedRunRunsOnlyAddedSeeds) {
  ASSERT_EQ(StartRun("true", {"--vary=v=a,b"})->Wait().exit_code, 0);
  const std::string before = Read("out/run.json");
  const ProcessResult idle = Seedbed({"resume", "last"});
  EXPECT_EQ(idle.exit_code, 0);
  EXPECT_THAT(idle.err, HasSubstr("nothing to resume"));
  const ProcessResult repeated = Seedbed({"resume", "out", "--add-seeds=3-4"});
  EXPECT_EQ(repeated.exit_code, 2);
  EXPECT_THAT(repeated.err, HasSubstr("has seed 3 already"));
  EXPECT_EQ(Read("out/run.json"), before);

  const ProcessResult more = Seedbed({"resume", "out", "--add-seeds=9", "--json"});
  ASSERT_EQ(more.exit_code, 0) << more;
  EXPECT_THAT(OfTasks(ParseJson(more.out), "seed"),
              ElementsAre("1", "1", "2", "2", "3", "3", "9", "9"));
  EXPECT_THAT(Read("out/v-b/train_3/starts"), testing::StartsWith("9 1 "));
  EXPECT_THAT(Read("out/v-b/train_0/starts"), testing::MatchesRegex("1 1 [^\n]*\n"));
  EXPECT_EQ(ReadJson("out/plan.json")["tasks"].at(7)["seed"], Json(9));
}

TEST_F(ResumeTest, ResourcesAndLimitsCanChange) {
  ASSERT_EQ(StartRun("false", {"--local-cpus=8", "-nc", "8"})->Wait().exit_code, 1);
  const std::string before = Read("out/run.json");
  EXPECT_THAT(Seedbed({"resume", "out", "--local-cpus=2"}).err, HasSubstr("lower --num-cpus"));
  const Words smaller = {"resume", "out", "--local-cpus=2", "-nc", "1", "--json"};
  const Json preview = ParseJson(Seedbed(smaller + Words{"--dry-run", "--add-seeds=4"}).out);
  EXPECT_THAT(OfTasks(preview, "state"), ElementsAre("succeeded", "pending", "pending", "pending"));
  EXPECT_EQ(Read("out/run.json"), before);
  EXPECT_FALSE(Has("out/train_3"));

  const Json record = ParseJson(Seedbed(smaller + Words{"--keep-going", "-mr", "1"}).out);
  EXPECT_THAT(OfTasks(record, "state"), ElementsAre("succeeded", "failed", "succeeded"));
  EXPECT_EQ(record["tasks"].at(1)["attempts"].as_array().size(), 3);
  EXPECT_EQ(record["variants"].at(0)["resources"]["cpu_millis"], Json(1000));
}

TEST_F(ResumeTest, SaysThatTheSnapshotIsOldAndTakesANewOne) {
  ASSERT_EQ(StartRun("false", {"--snapshot"})->Wait().exit_code, 1);
  Write("train.sh", Read("train.sh"));
  Write("slurm-1.out", "output is not code");
  EXPECT_THAT(Seedbed({"resume", "out"}).err, Not(HasSubstr("older than the code")));

  Write("train.sh", "#!/bin/sh\n");
  const ProcessResult stale = Seedbed({"resume", "out"});
  EXPECT_EQ(stale.exit_code, 1);
  EXPECT_THAT(stale.err, AllOf(HasSubstr("older than the code: train.sh changed"),
                               HasSubstr("--new-snapshot")));
  const ProcessResult fresh = Seedbed({"resume", "out", "--new-snapshot"});
  EXPECT_EQ(fresh.exit_code, 0) << fresh;
  EXPECT_THAT(Read("out/.seedbed/snapshot.1/train.sh"), HasSubstr("SEEDBED_SEED"));
}

TEST_F(ResumeTest, MovedDiffusionPolicyRunGoesOnInItsNewPlace) {
  WriteDiffusionPolicyProject();
  Write("train.py", Read("train.py") + "test -e " + Path("fixed") + "\n");
  ASSERT_EQ(Seedbed({"run", "-ng", "0", "-cn", "train_diffusion_unet_lowdim_workspace", "-s", "1",
                     "--python=sh", "--no-monitor", "--run-dir=out"})
                .exit_code,
            1);
  ASSERT_EQ(rename(Path("out").c_str(), Path("moved").c_str()), 0);
  Write("fixed", "");
  const ProcessResult result = Seedbed({"resume", "moved"});
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("num_epochs more epochs"));
  EXPECT_THAT(Read("moved/train_0/args"), HasSubstr("hydra.run.dir=" + Path("moved/train_0")));
  EXPECT_FALSE(Has("out"));
}

TEST_F(ResumeTest, ADryRunShowsTheCheckpointAndVariedValuesThatWillBeUsed) {
  Write("save.sh",
        "#!/bin/sh\necho \"$@\" > $SEEDBED_DIR/args; echo x > $SEEDBED_DIR/$2.ckpt; [ $3 ]\n");
  ASSERT_EQ(Seedbed({"run", "-ng", "0", "-s", "1", "--run-dir=out", "--vary=lr=fast", "--",
                     "./save.sh", "{seed}", "{lr}"})
                .exit_code,
            1);
  const Words resume = {"resume", "out", "--checkpoint-pattern={lr}.ckpt",
                        "--resume-args={checkpoint} --lr {lr}"};
  const std::string args = "1 fast " + Path("out/lr-fast/train_0/fast.ckpt") + " --lr fast\n";
  EXPECT_EQ(Seedbed(resume + Words{"--dry-run"}).out, "lr=fast/train_0: ./save.sh " + args);
  ASSERT_EQ(Seedbed(resume).exit_code, 0);
  EXPECT_EQ(Read("out/lr-fast/train_0/args"), args);
}

TEST_F(ResumeTest, TheSummaryForgetsAKeyThatOnlyTheFailedAttemptLogged) {
  Write("log.sh", "echo \"{\\\"try$1\\\": 1}\" > $SEEDBED_DIR/metrics.jsonl; [ $1 = 2 ]\n");
  const auto summary = [&] { return ReadJson("out/metrics/summary.json"); };
  ASSERT_EQ(Seedbed({"run", "-ng", "0", "-s", "1", "--run-dir=out", "-k", "try1", "--", "sh",
                     "log.sh", "{attempt}", "{seed}"})
                .exit_code,
            1);
  EXPECT_THAT(summary()["warnings"].Dump(),
              AllOf(HasSubstr("counted though unfinished"), Not(HasSubstr("last pass"))));
  ASSERT_EQ(Seedbed({"resume", "out"}).exit_code, 0);
  EXPECT_EQ(summary()["variants"].at(0)["metrics"].Dump(), "{}");
  EXPECT_EQ(summary()["warnings"].Dump(), "[]");
}

}  // namespace
}  // namespace seedbed
