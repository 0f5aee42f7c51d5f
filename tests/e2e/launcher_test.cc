// Situations in which Diffusion Policy's Ray launcher goes wrong.

#include <string>

#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Launcher = EmbeddedRun;

// Diffusion Policy's log, with an evaluation each epoch: the score is the epoch plus the seed.
constexpr char kEvaluate[] = R"sh(
evaluate() {
  echo "{\"epoch\": $1, \"global_step\": $1, \"train_loss\": 1, \"test/mean_score\": $(($1 + seed))}" \
    >> "$dir/logs.json.txt"
}
)sh";

TEST_F(Launcher, SuccessExitsZeroWithPrefixedLinesAndNoStrays) {
  Trainer("strays; echo out $seed; echo err $seed >&2");
  const ProcessResult result = Run("-s 7,8");
  ASSERT_THAT(result, ExitsWith(0));
  ExpectNothingLeft();
  EXPECT_EQ(States(), "succeeded succeeded");
  EXPECT_THAT(result.out, AllOf(HasSubstr("[train_0 seed 7] out 7\n"),
                                HasSubstr("[train_1 seed 8] out 8\n"), Not(HasSubstr("err"))));
  EXPECT_THAT(result.err,
              AllOf(HasSubstr(box_.Path("run")), HasSubstr("7 in train_0, 8 in train_1"),
                    HasSubstr("[train_1 seed 8] err 8\n"), HasSubstr("2 succeeded"),
                    Not(HasSubstr("\x1b"))));
  EXPECT_EQ(box_.Read("run/logs/train_1.stdout.txt"), "out 8\n");
}

TEST_F(Launcher, ASeedRunsOnlyIfEachCommandOfItsActivationSucceeds) {
  box_.Write("env.sh", "false\nexport LAB=on\n");
  const auto run = [&](const std::string& activate) {
    return box_.Seedbed(
        {"run", "-s", "0", "--activate", activate, "--", "sh", "-c", "echo lab $LAB {seed}"});
  };
  EXPECT_THAT(run("source env.sh; false || true").out, HasSubstr("lab on 0"));
  for (const char* failing : {"source missing.sh; true", "false\ntrue", "false && true"}) {
    const ProcessResult result = run(failing);
    EXPECT_THAT(result, ExitsSaying(1, "--activate failed"));
    EXPECT_EQ(result.out, "");
  }
}

TEST_F(Launcher, AFailureStopsSiblingsAndQueuedSeedsNeverStart) {
  Trainer(R"sh(strays; ready
    if [ $seed = 2 ]; then await ready.0; echo 'KeyError: lr' >&2; exit 3; fi
    await never)sh");
  const ProcessResult result = Run("-s 1-3 --max-parallel 2");
  ASSERT_THAT(result, ExitsWith(1));
  ExpectNothingLeft();
  EXPECT_EQ(States(), "cancelled failed cancelled");
  EXPECT_TRUE(box_.Has("run/train_0/signalled"));
  EXPECT_FALSE(box_.Has("ready.2"));
  const std::string id = Record()["id"].as_string();
  EXPECT_THAT(result.err, AllOf(HasSubstr("train_1 (seed 2) failed: exited with status 3"),
                                HasSubstr("| KeyError: lr\n"),
                                HasSubstr(box_.Path("run/logs/train_1.stderr.txt")),
                                HasSubstr("seedbed resume " + id)));
}

TEST_F(Launcher, KeepGoingFinishesTheRestAndStillExitsOne) {
  Trainer("[ $seed != 1 ]");
  ASSERT_THAT(Run("-s 1-3 --max-parallel 1 --keep-going"), ExitsWith(1));
  EXPECT_EQ(States(), "failed succeeded succeeded");
}

TEST_F(Launcher, RetriesShareADirectoryAndRunningOutExitsOne) {
  Trainer(R"sh(strays; echo $SEEDBED_ATTEMPT | tee -a "$dir/attempts"; exit 1)sh");
  const ProcessResult result = Run("-s 1 --max_retries 2");
  ASSERT_THAT(result, ExitsWith(1));
  ExpectNothingLeft();
  EXPECT_EQ(box_.Read("run/train_0/attempts"), "1\n2\n3\n");
  EXPECT_EQ(result.out, "[train_0 seed 1] 1\n[train_0 seed 1] 2\n[train_0 seed 1] 3\n");
  EXPECT_THAT(result.err, HasSubstr("it will be tried again"));
}

TEST_F(Launcher, ATimeoutIsAFailure) {
  Trainer("await never");
  const ProcessResult result = Run("-s 1 --timeout 0.2");
  ASSERT_THAT(result, ExitsWith(1));
  EXPECT_EQ(Attempts(0).at(0)["outcome"], Json("timed_out"));
  EXPECT_THAT(result.err, HasSubstr("timed out"));
}

TEST_F(Launcher, ARequestThatCanNeverFitExitsTwoAndCreatesNothing) {
  Trainer("ready");
  const ProcessResult result = Run("--local-gpus 1 --num-gpus 2");
  EXPECT_THAT(result, ExitsWith(2));
  EXPECT_THAT(result.err, HasSubstr("GPU"));
  EXPECT_FALSE(box_.Has("run"));
}

TEST_F(Launcher, ASeedThatTakesEveryCpuStillGetsItsMonitor) {
  Trainer(std::string(kEvaluate) + "evaluate 0");
  ASSERT_THAT(Run("-s 1 --num-cpus 8 --single-node -k test/mean_score"), ExitsWith(0));
  EXPECT_EQ(Record()["tasks"].at(1)["state"], Json("succeeded"));
}

TEST_F(Launcher, ThreeSeedsTakeTurnsOnOneGpuAndSayWhyTheyWait) {
  Trainer(R"sh(mkdir "$box/gpu$CUDA_VISIBLE_DEVICES" || exit 1
    await go; rmdir "$box/gpu0")sh");
  const auto run = Start("-s 1-3 --local-gpus 1 --num-cpus 1 --single-node");
  EXPECT_TRUE(Eventually([&] {
    return ::testing::Value(run->Err(), ::testing::ContainsRegex("2 pending, waiting [^\n]*GPU"));
  })) << run->Err();
  box_.Write("go", "");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(States(), "succeeded succeeded succeeded");
}

TEST_F(Launcher, AFreedGpuIsUsedWhileTheOtherIsStillBusy) {
  Trainer("ready; [ $seed != 1 ] || await ready.3");
  ASSERT_THAT(Run("-s 1-4 --local-gpus 2 --num-cpus 1"), ExitsWith(0));
  const Json busy = Attempts(0).at(0)["gpus"];
  for (const int index : {1, 2, 3}) EXPECT_NE(Attempts(index).at(0)["gpus"], busy);
}

TEST_F(Launcher, OneSeedGetsMetrics) {
  Trainer(std::string(kEvaluate) + "evaluate 0; evaluate 1");
  const ProcessResult result = Run("-s 5 -k test/mean_score");
  ASSERT_THAT(result, ExitsWith(0));
  EXPECT_EQ(box_.ReadJson("run/metrics/metrics.json")["max/test_mean_score"].as_number(), 6);
  EXPECT_THAT(result.out, HasSubstr("test/mean_score"));
}

TEST_F(Launcher, ManyVariantsShareAFewDescriptorsAndEachGetsItsMetrics) {
  constexpr int kVariants = 60;
  std::string values = "0";
  for (int value = 1; value < kVariants; ++value) values += "," + std::to_string(value);
  const std::string command =
      "ulimit -n 50; exec \"$0\" run -q --run-dir run --local-cpus 2 --seeds 1,3 --vary a=$1 -- "
      "sh -c 'echo \"{\\\"score\\\": $(({seed} + {a}))}\" > {dir}/metrics.json'";
  ASSERT_THAT(box_.Run({"sh", "-c", command, SeedbedPath(), values}), ExitsWith(0));
  const Json tasks = Record()["tasks"];
  for (int value = 0; value < kVariants; ++value) {
    const Json& monitor = tasks.at(2 * kVariants + value);
    EXPECT_EQ(monitor["state"], Json("succeeded"));
    const Json summary = box_.ReadJson("run/a-" + std::to_string(value) + "/metrics/summary.json");
    EXPECT_EQ(summary["variants"].at(0)["metrics"]["score"]["mean"].as_number(), 2 + value);
  }
}

TEST_F(Launcher, AKeyThatNeverAppearsGetsAWarningWithTheKeysSeen) {
  Trainer(std::string(kEvaluate) + "evaluate 0");
  const ProcessResult result = Run("-s 1,2 -k test/score");
  ASSERT_THAT(result, ExitsWith(0));
  EXPECT_THAT(result.err,
              ::testing::ContainsRegex("\\[metrics\\] [^\n]*test/score[^\n]*test/mean_score"));
}

TEST_F(Launcher, MetricsHoldTheLastEvaluation) {
  Trainer(std::string(kEvaluate) + "for epoch in $(seq 0 44); do evaluate $epoch; done");
  ASSERT_THAT(Run("-s 1,3 -k test/mean_score"), ExitsWith(0));
  const Json metrics = box_.ReadJson("run/metrics/metrics.json");
  EXPECT_EQ(metrics["epoch"].as_number(), 44);
  EXPECT_EQ(metrics["max/test_mean_score"].as_number(), 46);
}

}  // namespace
}  // namespace seedbed
