// Whole runs on a scripted card: --num-gpus auto, and what a run's end says was wasted.

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "tests/worker/rig.h"
#include "worker/keeper/usage.h"

namespace seedbed {
namespace {

using testing::HasSubstr;

// It takes 7000 MiB of the card until the file `go` appears, and fails with the text of its file
// `fail`. Its steps gather speed, so that progress rises however loaded the test's machine is.
constexpr char kPackedTrainer[] = R"sh(#!/bin/sh
echo "$XLA_PYTHON_CLIENT_PREALLOCATE $TF_FORCE_GPU_ALLOW_GROWTH" > "$SEEDBED_DIR/appetite"
echo "$$, 7000" > "holding/$$"
trap 'rm holding/$$' EXIT
i=0
until [ -e go ] || [ -e "$SEEDBED_DIR/go" ]; do
  if [ -e "$SEEDBED_DIR/fail" ]; then
    cat "$SEEDBED_DIR/fail" >&2; rm "$SEEDBED_DIR/fail"; exit 1
  fi
  i=$((i + 1)); step=$((i * i * i))
  [ -n "$SILENT" ] || echo "{\"step\": $step, \"loss\": 1}" >> "$SEEDBED_DIR/metrics.jsonl"
  sleep 0.1
done
)sh";

// It all but stands still while another shares its card. When it is stopped it saves a checkpoint
// and a score, and exits 0; and it refuses a folder that it has used before.
constexpr char kJealousTrainer[] = R"sh(#!/bin/sh
mkdir "$SEEDBED_DIR/out" && cd "${BOX-.}" || exit 1
echo "$$, 7000" > "holding/$$"
trap 'rm holding/$$' EXIT
log() { echo "{\"step\": $step, \"$1\": 1}" >> "$SEEDBED_DIR/metrics.jsonl"; }
trap 'echo saved > "$SEEDBED_DIR/last.ckpt"; log unfinished; exit 0' INT
step=0
log loss
until [ -e go ]; do
  set -- holding/*
  step=$((step + ($# == 1 ? 1000 : 1)))
  log loss
  sleep 0.1
done
)sh";

// Goes before the scripted nvidia-smi, and has it show what the trainers hold.
constexpr char kLiveCard[] = R"sh(#!/bin/sh
cd "${0%/*}/.." || exit 255
cat holding/* > smi/apps.$$ 2> /dev/null
echo "0, GPU-a, 24000, $((24000 - 7000 * $(wc -l < smi/apps.$$))), 20, A10" > smi/gpus.$$
mv smi/apps.$$ smi/apps; mv smi/gpus.$$ smi/gpus
exec smi/nvidia-smi "$@"
)sh";

class PackedRunsTest : public testing::Test {
 protected:
  PackedRunsTest() {
    ScriptNvidiaSmi(&box_, "");
    box_.Write("holding/.keep", "");
    box_.Write("train.sh", kPackedTrainer);
    box_.Write("card/nvidia-smi", kLiveCard);
    box_.SetEnv("PATH", absl::StrCat(box_.Path("card"), ":", GetEnv("PATH").value_or("")));
    box_.SetEnv("SEEDBED_PACKING_WINDOW", "1s");
  }

  void Launch(const std::string& flags) {
    run_ = box_.Start(
        ShellSplit("run --run-dir run --no-monitor " + flags + " -- ./train.sh {seed}").value());
  }
  bool Says(const std::string& text) const {
    return Eventually([&] { return absl::StrContains(run_->Err(), text); });
  }
  bool Began(int seed) const { return box_.Has(absl::StrCat("run/train_", seed, "/appetite")); }
  [[nodiscard]] bool FirstSeedIsSampled() {
    if (!Eventually([&] { return box_.Has("run/train_0/metrics.jsonl"); })) return false;
    // One sample has gone to the keeper once the next is asked for.
    box_.Write("smi/calls", "");
    return Eventually([&] {
      const std::string calls = box_.Read("smi/calls");
      return calls.find("compute-apps") != calls.rfind("compute-apps");
    });
  }
  ProcessResult Finish() {
    box_.Write("go", "");
    return run_->Wait();
  }
  Json Attempts(int seed) { return box_.ReadJson("run/run.json")["tasks"].at(seed)["attempts"]; }

  void FillTheCardAndCrowdOneOut(const std::string& flags) {
    Launch("--num-gpus auto --seeds 1-4 " + flags);
    ASSERT_TRUE(Says("GPU 0 may hold 2 seeds: they would need 13.7 GiB of 23.4")) << run_->Err();
    ASSERT_TRUE(Says("but 4 would need 27.3 GiB")) << run_->Err();
    EXPECT_TRUE(Began(2));
    EXPECT_FALSE(Began(3));
    EXPECT_EQ(box_.Read("run/train_0/appetite"), "false true\n");
    const Json counts = ParseJson(box_.Seedbed({"status", "run", "--json"}).out)["counts"];
    EXPECT_EQ(counts["running"], 3);

    box_.Write("run/train_1/fail", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate");
    ASSERT_TRUE(Says("GPU 0 may hold 2 seeds: a seed that shared it ran out")) << run_->Err();
    ASSERT_TRUE(Says("it will be tried again")) << run_->Err();
    EXPECT_FALSE(Began(3));
    ASSERT_THAT(Finish(), ExitsSaying(0, "4 succeeded"));
    EXPECT_EQ(Attempts(0).as_array().size(), 1);
    EXPECT_EQ(Attempts(2).as_array().size(), 1);
    EXPECT_EQ(Attempts(1).as_array().size(), 2);
    EXPECT_EQ(Attempts(1).at(0)["out_of_gpu_memory"], true);
    EXPECT_EQ(Attempts(0).at(0)["packings"].at(1)["cause"], "room");
  }

  void EvictTheSecondSeed(const std::string& flags) {
    box_.Write("train.sh", kJealousTrainer);
    run_ = box_.Start(ShellSplit("run --run-dir run --num-gpus auto --seeds 1,2 --max-lost 0 " +
                                 flags + " -- ./train.sh {seed}")
                          .value());
    ASSERT_TRUE(Says("1 seed: with the last that was added, its progress fell")) << run_->Err();
    ASSERT_TRUE(Says("for slowing its card, which costs it no retry; it will be tried again"))
        << run_->Err();
    ASSERT_THAT(Finish(), ExitsSaying(0, "2 succeeded"));
    EXPECT_EQ(Attempts(0).as_array().size(), 1);
    EXPECT_EQ(Attempts(1).as_array().size(), 2);
    EXPECT_TRUE(box_.Has("run/.seedbed/superseded/2.1/train_1/last.ckpt"));
    EXPECT_FALSE(box_.Has("run/train_1/last.ckpt"));
    const ProcessResult report = box_.Seedbed({"report", "run"});
    EXPECT_THAT(report.out, HasSubstr("loss"));
    for (const char* word : {"unfinished", "redone", "restarted"}) {
      EXPECT_THAT(report.out + report.err, testing::Not(HasSubstr(word)));
    }
  }

  void StartCluster(std::vector<std::string> flags = {}) {
    coordinator_ = box_.Start({"coordinator", "--listen=127.0.0.1:0", "--http=off"});
    ASSERT_TRUE(Eventually([&] { return box_.Has("../home/access.json"); }));
    flags.insert(flags.begin(), {"worker", "--name", "w", "--cpus", "16"});
    worker_ = box_.Start(flags);
    ASSERT_TRUE(Eventually([&] { return absl::StrContains(coordinator_->Err(), "w joined"); }));
  }

  Sandbox box_;
  std::unique_ptr<Process> coordinator_;
  std::unique_ptr<Process> worker_;
  std::unique_ptr<Process> run_;
};

TEST_F(PackedRunsTest, FillsACardAndRunningOutOfMemoryCostsNothing) {
  FillTheCardAndCrowdOneOut("--local-cpus 16");
}

TEST_F(PackedRunsTest, DoesTheSameOnACluster) {
  ASSERT_NO_FATAL_FAILURE(StartCluster());
  FillTheCardAndCrowdOneOut("");
  EXPECT_THAT(worker_->Err(), HasSubstr("GPU 0 may hold 3 seeds"));
}

TEST_F(PackedRunsTest, ASeedThatSlowsItsCardIsEvictedAndLeavesNoTraceInTheResults) {
  EvictTheSecondSeed("--local-cpus 16");
}

TEST_F(PackedRunsTest, EvictsOnAClusterToo) {
  ASSERT_NO_FATAL_FAILURE(StartCluster());
  EvictTheSecondSeed("");
}

TEST_F(PackedRunsTest, EvictsInAWorkspaceToo) {
  box_.SetEnv("BOX", box_.Path());
  ASSERT_NO_FATAL_FAILURE(StartCluster({"--workspace", box_.Path("../space")}));
  const auto for_monitors = box_.Start({"worker", "--name", "m", "--gpus", "0"});
  EvictTheSecondSeed("");
}

TEST_F(PackedRunsTest, ASeedThatRunsOutOfMemoryAloneFailsAndAResumeIsStillPacked) {
  Launch("--num-gpus auto --seeds 1 --local-cpus 16");
  ASSERT_TRUE(Eventually([&] { return Began(0); }));
  box_.Write("run/train_0/fail",
             "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying "
             "to allocate 16.00GiB.");
  EXPECT_THAT(run_->Wait(), ExitsSaying(1, "CUDA out of memory: exited with status 1"));
  EXPECT_EQ(Attempts(0).as_array().size(), 1);
  box_.Write("go", "");
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(0, "1 CPU, a share of a GPU (auto)"));
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--add-seeds", "2", "--num-gpus", "1"}),
              ExitsSaying(0, "1 CPU, 1 GPU"));
}

TEST_F(PackedRunsTest, WithNoStepsItStaysAtOneAndSaysWhy) {
  box_.SetEnv("SEEDBED_PACKING_WINDOW", "0.3s");
  Launch("--num-gpus auto --seeds 1,2 --local-cpus 16 --env SILENT=1");
  ASSERT_TRUE(Says("may hold 1 seed: the seed's metrics showed too few steps")) << run_->Err();
  EXPECT_FALSE(Began(1));
  EXPECT_THAT(Finish(), ExitsWith(0));
}

TEST_F(PackedRunsTest, WhatCannotBePackedIsRefused) {
  const auto plan = [&](const std::string& flags) {
    return box_.Seedbed(
        ShellSplit("run --dry-run --num-gpus auto " + flags + " -- ./train.sh {seed}").value());
  };
  EXPECT_THAT(plan("--nodes 2"), ExitsSaying(2, "--num-gpus auto shares one card"));
  EXPECT_THAT(plan("--local-gpus 0"), ExitsSaying(2, "but this machine has 0 GPUs"));
  EXPECT_THAT(plan("--slurm=--gres=gpu:1"), ExitsSaying(2, "CPUs for only one seed a card"));
  EXPECT_THAT(plan("'--slurm=--gres=gpu:1 --cpus-per-task=8'"), ExitsWith(0));
}

TEST_F(PackedRunsTest, APackedCardDrainsForAPoolThatWaits) {
  Launch("--num-gpus auto --seeds 1-5 --local-cpus 16");
  ASSERT_TRUE(Says("but 4 would need")) << run_->Err();
  const auto other = box_.Start({"run", "--run-dir", "other", "--no-monitor", "--seeds", "1",
                                 "--num-cpus", "1", "--", "sh", "-c", "ls run/*/appetite > seen"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(other->Err(), "is held by"); }));
  box_.Write("run/train_0/go", "");
  ASSERT_TRUE(Eventually(
      [&] { return absl::StrContains(box_.Seedbed({"status", "run"}).out, "whose turn it is"); }));
  EXPECT_THAT(Finish(), ExitsSaying(0, "5 succeeded"));
  EXPECT_THAT(other->Wait(), ExitsWith(0));
  EXPECT_EQ(box_.Read("seen"),
            "run/train_0/appetite\nrun/train_1/appetite\nrun/train_2/appetite\n");
  EXPECT_EQ(Attempts(3).as_array().size(), 1);
}

TEST(UsageMeterTest, TheDenseSamplesOfAnIdleStartUpCountOnlyForTheirTime) {
  pb::Attempt attempt;
  UsageMeter meter(&attempt);
  const int64_t start_ms = SteadyMs();
  for (const int64_t age_s : {100, 300, 700, 1500, 3100, 31'000}) {
    pb::GpuSample sample;
    sample.set_utilization_percent(age_s > 3100 ? 100 : 0);
    meter.Add(start_ms + (age_s * 1000), sample);
  }
  EXPECT_NEAR(attempt.mean_gpu_utilization_percent(), 90, 0.1);
}

TEST_F(PackedRunsTest, ARunThatWasCutShortGetsNoAdvice) {
  Launch("--seeds 1,2 --local-cpus 16");
  ASSERT_TRUE(FirstSeedIsSampled());
  box_.Write("run/train_0/go", "");
  ASSERT_TRUE(Eventually([&] { return Began(1); }));
  ASSERT_THAT(box_.Seedbed({"cancel", "run", "--force"}), ExitsWith(0));
  const std::string said = run_->Wait().err;
  EXPECT_THAT(said, HasSubstr("6.8 GiB of 23.4 GiB"));
  EXPECT_THAT(said, testing::Not(HasSubstr("would fit")));
}

TEST_F(PackedRunsTest, TheEndSaysWhatWasWastedAndWhatWouldFitMore) {
  Launch("--seeds 1 --local-cpus 16 --memory 4G --gpu-memory 20G");
  ASSERT_TRUE(FirstSeedIsSampled());
  const ProcessResult result = Finish();
  EXPECT_THAT(result.err,
              testing::ContainsRegex("train_0 +6.8 GiB of 23.4 GiB +20% +0.[0-9] of 7 "));
  EXPECT_THAT(result, ExitsSaying(0,
                                  "--num-gpus 0.5 --num-cpus 1 --memory 1G --gpu-memory 8400M "
                                  "would fit 2 seeds, "
                                  "not 1, on a card with 2 CPUs"));
}

}  // namespace
}  // namespace seedbed
