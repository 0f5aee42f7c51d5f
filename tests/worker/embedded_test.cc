// The worker's part in whole runs.

#include <csignal>
#include <string>

#include "absl/strings/match.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/run_files.h"
#include "tests/worker/rig.h"

namespace seedbed {
namespace {

using testing::HasSubstr;

class EmbeddedTest : public testing::Test {
 protected:
  static std::vector<std::string> RunOf(const std::string& dir, std::vector<std::string> flags,
                                        const std::string& script) {
    flags.insert(flags.begin(), {"run", "--run-dir", dir, "--seeds", "1", "--no-monitor"});
    flags.insert(flags.end(), {"--", "sh", "-c", script});
    return flags;
  }
  Json Attempts(const std::string& dir) {
    return box_.ReadJson(dir + "/run.json")["tasks"].at(0)["attempts"];
  }
  pid_t AwaitPid(const std::string& file) {
    EXPECT_TRUE(Eventually([&] { return absl::EndsWith(box_.Read(file), "\n"); }));
    return std::stoi(box_.Read(file));
  }

  Sandbox box_;
};

TEST_F(EmbeddedTest, ARunQueuesForAnotherRunsGpuAndSaysForWhom) {
  box_.SetEnv("USER", "ada");
  const auto first = box_.Start(RunOf(
      "a", {"--local-gpus", "1"}, "echo $$ > pid; until [ -e go ]; do sleep 0.02; done; rm pid"));
  AwaitPid("pid");
  const auto second = box_.Start(RunOf("b", {"--local-gpus", "1"}, "[ ! -e pid ]"));
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(second->Err(), "ada's run"); }))
      << second->Err();
  box_.Write("go", "");
  EXPECT_EQ(first->Wait().exit_code, 0);
  EXPECT_EQ(second->Wait().exit_code, 0);
}

TEST_F(EmbeddedTest, TakesTheCardThatOthersUseLeast) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 2000, 90, T4\n1, GPU-b, 8000, 7990, 0, T4\n");
  EXPECT_EQ(box_.Seedbed(RunOf("a", {}, "echo $CUDA_VISIBLE_DEVICES > got")).exit_code, 0);
  EXPECT_EQ(box_.Read("got"), "1\n");
}

TEST_F(EmbeddedTest, WaitsForGpuMemory) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 100, 90, T4\n");
  const auto run = box_.Start(RunOf("a", {"--gpu-memory", "4G"}, "touch ran"));
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "waiting for"); }));
  EXPECT_FALSE(box_.Has("ran"));
  box_.Write("smi/gpus", "0, GPU-a, 8000, 7000, 0, T4\n");
  EXPECT_EQ(run->Wait().exit_code, 0);
}

TEST_F(EmbeddedTest, AFailingNvidiaSmiIsShownButNotRunForACpuJob) {
  ScriptNvidiaSmi(&box_, "");
  EXPECT_EQ(box_.Seedbed(RunOf("a", {"--num-gpus", "0"}, "true")).exit_code, 0);
  EXPECT_FALSE(box_.Has("smi/calls"));
  box_.Write("smi/nvidia-smi", "#!/bin/sh\necho 'No devices were found'; exit 6\n");
  EXPECT_THAT(box_.Seedbed(RunOf("b", {}, "true")).err, HasSubstr("No devices were found"));
}

TEST_F(EmbeddedTest, ARetryResumesFromTheCheckpoint) {
  const ProcessResult result =
      box_.Seedbed(RunOf("a", {"--max-retries", "1", "--resume-args", "{checkpoint}"},
                         "[ -f \"$0\" ] || { echo 1 > {dir}/last.ckpt; kill -KILL $$; }"));
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(Attempts("a").at(0)["reason"].as_string(), HasSubstr("SIGKILL"));
  EXPECT_EQ(Attempts("a").at(1)["checkpoint"].as_string(), box_.Path("a/train_0/last.ckpt"));
}

TEST_F(EmbeddedTest, AKeepersNextAttemptIsUntouchedByTheStopOfItsLast) {
  const auto run = box_.Start(
      RunOf("a", {}, "echo $PPID > keeper{attempt}; [ {attempt} = 2 ] || exec sleep 1000"));
  kill(AwaitPid("keeper1"), SIGTERM);
  EXPECT_EQ(run->Wait().exit_code, 0);
  EXPECT_EQ(Attempts("a").at(0)["outcome"].as_string(), "lost");
  EXPECT_EQ(box_.Read("keeper2"), box_.Read("keeper1"));
}

TEST_F(EmbeddedTest, AFailedSetupIsShownWithItsOutput) {
  const ProcessResult result =
      box_.Seedbed(RunOf("a", {"--setup", "printf 'no %s' wheel; exit 9"}, "touch ran"));
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("--setup exited with status 9"));
  EXPECT_THAT(result.err, HasSubstr("no wheel"));
  EXPECT_FALSE(box_.Has("ran"));
}

TEST_F(EmbeddedTest, AKilledHostsSeedsGetTheirGraceAndKeepTheRunLocked) {
  const auto run =
      box_.Start(RunOf("a", {"--grace", "10m"},
                       "trap 'echo $$ > saving; until [ -e go ]; do sleep 0.02; done; exit' INT; "
                       "(setsid sleep 1000 &); echo $$ > pid; while :; do sleep 0.02; done"));
  const pid_t server = ParentOf(ParentOf(AwaitPid("pid")));
  kill(ParentOf(server), SIGKILL);
  kill(server, SIGKILL);
  run->Signal(SIGKILL);
  AwaitPid("saving");
  EXPECT_TRUE(RunFiles(box_.Path("a")).IsClaimed());
  box_.Write("go", "");
  EXPECT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
  EXPECT_TRUE(Eventually([&] { return !RunFiles(box_.Path("a")).IsClaimed(); }));
}

}  // namespace
}  // namespace seedbed
