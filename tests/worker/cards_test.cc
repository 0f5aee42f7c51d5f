// Whole runs on cards that are mixed, failing, limited or shared, and what their submitter is told.

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "tests/worker/rig.h"

namespace seedbed {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class CardsTest : public testing::Test {
 protected:
  // `seedbed run` of a script, which also writes a metric, and notes its cards in {dir}/cards.
  static std::vector<std::string> Training(const std::string& flags,
                                           const std::string& script = "true") {
    std::vector<std::string> args = ShellSplit("run --run-dir run --seeds 1 " + flags).value();
    args.insert(args.end(), {"--", "sh", "-c",
                             R"(echo '{"loss": {seed}}' > {dir}/metrics.jsonl; )"
                             "echo $CUDA_VISIBLE_DEVICES >> {dir}/cards; " +
                                 script});
    return args;
  }
  std::string Warnings(const std::string& dir = "run") {
    return box_.ReadJson(dir + "/run.json")["warnings"].Dump();
  }
  void StartCoordinator() {
    daemons_.push_back(box_.Start({"coordinator", "--listen=127.0.0.1:0", "--http=off"}));
    ASSERT_TRUE(Eventually([&] { return box_.Has("../home/access.json"); }));
  }
  void StartWorker(const std::string& name, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"worker", "--name", name});
    daemons_.push_back(box_.Start(flags));
    ASSERT_TRUE(Says(*daemons_[0], "worker " + name + " joined"));
  }
  static bool Says(const Process& process, const std::string& text) {
    return Eventually([&] { return absl::StrContains(process.Err(), text); });
  }
  void BreakDriver() {
    ScriptNvidiaSmi(&box_, "Failed to initialize NVML: Driver/library version mismatch\n");
    box_.Write("smi/status", "18");
  }

  // Whether a run under the second set of variables waits for one under the first.
  bool TakeTurns(const std::string& first, const std::string& second) {
    const auto start = [&](const std::string& variables, const std::string& dir) {
      std::vector<std::string> args = ShellSplit("env " + variables).value();
      args.push_back(SeedbedPath());
      for (std::string& word : Training("--no-monitor --run-dir " + dir,
                                        "until [ -e {dir}/go ]; do sleep 0.02; done")) {
        args.push_back(std::move(word));
      }
      return box_.StartProgram(args);
    };
    const std::string dirs[] = {RandomId(), RandomId()};
    const auto began = [&](int run) { return box_.Has(dirs[run] + "/train_0/cards"); };
    const auto holder = start(first, dirs[0]);
    EXPECT_TRUE(Eventually([&] { return began(0); })) << holder->Err();
    const auto other = start(second, dirs[1]);
    EXPECT_TRUE(
        Eventually([&] { return began(1) || absl::StrContains(other->Err(), "is held by"); }));
    const bool waited = !began(1);
    for (const std::string& dir : dirs) box_.Write(dir + "/train_0/go", "");
    EXPECT_THAT(holder->Wait(), ExitsWith(0));
    EXPECT_THAT(other->Wait(), ExitsWith(0));
    return waited;
  }

  Sandbox box_;
  std::vector<std::unique_ptr<Process>> daemons_;
};

TEST_F(CardsTest, TheLargerCardComesFirstAndMixedModelsAreNamed) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 4096, 4090, 0, T400\n1, GPU-b, 49140, 48600, 0, RTX A6000\n");
  const ProcessResult lone = box_.Seedbed(Training("--run-dir lone"));
  EXPECT_THAT(lone, ExitsSaying(0, "different models (RTX A6000, T400)"));
  EXPECT_EQ(box_.Read("lone/train_0/cards"), "1\n");
  EXPECT_EQ(Warnings("lone"), "[]");

  const char* named = "RTX A6000 (train_0); T400 (train_1)";
  EXPECT_THAT(box_.Seedbed(Training("--seeds 1,2 --quiet")), ExitsSaying(0, named));
  EXPECT_THAT(Warnings(), HasSubstr(named));
  EXPECT_EQ(box_.ReadJson("run/run.json")["tasks"].at(1)["attempts"].at(0)["gpu_models"].at(0),
            "T400");
  EXPECT_THAT(ParseJson(box_.Seedbed({"report", "run", "--json"}).out)["warnings"].Dump(),
              HasSubstr(named));

  box_.SetEnv("CUDA_VISIBLE_DEVICES", "GPU-a");
  ASSERT_THAT(box_.Seedbed(Training("--run-dir small")), ExitsWith(0));
  EXPECT_THAT(ParseJson(box_.Seedbed({"report", "lone", "small", "--json"}).out)["warnings"].Dump(),
              HasSubstr("RTX A6000 (lone/train_0); T400 (small/train_0)"));

  // A resumed run keeps the models of the seeds that it had.
  ASSERT_THAT(box_.Seedbed({"resume", "lone", "--add-seeds", "2"}), ExitsSaying(0, named));
}

TEST_F(CardsTest, ARetryGoesToAnotherCard) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n1, GPU-b, 8000, 7000, 0, T4\n");
  EXPECT_THAT(box_.Seedbed(Training("--max-retries 1", "[ {worker.gpus} = 1 ]")), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/cards"), "0\n1\n");
  EXPECT_THAT(box_.ReadJson("run/run.json")["tasks"].at(0)["command"].Dump(),
              HasSubstr("[ 1 = 1 ]"));
}

TEST_F(CardsTest, ACardThatIsLostUnderASeedGetsNoRetryThoughTheOtherIsBusy) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n1, GPU-b, 8000, 7000, 0, T4\n");
  box_.Write("after",
             "Unable to determine the device handle for GPU0: 0000:01:00.0: Unknown Error\n"
             "1, GPU-b, 8000, 7000, 0, T4\n");
  const auto run = box_.Start(Training("--seeds 1,2 --num-cpus 0.1 --max-retries 1",
                                       "[ {worker.gpus} = 1 ] || { mv after smi/gpus; exit 1; }; "
                                       "until [ -e go ]; do sleep 0.02; done"));
  EXPECT_TRUE(Says(*run, "exited with status 1")) << run->Err();
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsSaying(0, "GPU 0 has gone"));
  EXPECT_EQ(box_.Read("run/train_0/cards"), "0\n1\n");
}

TEST_F(CardsTest, TheRecordNamesTheCardAndItsDriver) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n");
  EXPECT_THAT(box_.Seedbed(Training("--seeds 1", "true")), ExitsWith(0));
  EXPECT_THAT(box_.Seedbed({"show", "run"}).out, HasSubstr("GPU 0, T4, driver 550.54.15"));
}

TEST_F(CardsTest, AVariedNameWinsOverTheSeedsCards) {
  EXPECT_THAT(box_.Seedbed(Training("--vary worker.gpus=x", "[ {worker.gpus} = x ]")),
              ExitsWith(0));
}

TEST_F(CardsTest, OneRefusalOfTheDriverCostsNoGpu) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n");
  box_.Write("smi/real", box_.Read("smi/nvidia-smi"));
  box_.Write("smi/nvidia-smi",
             "#!/bin/sh\nmkdir \"$0.once\" 2>&- && exit 9\nexec \"${0%/*}/real\" \"$@\"\n");
  EXPECT_THAT(box_.Seedbed(Training("")), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/cards"), "0\n");
}

TEST_F(CardsTest, ABrokenDriverIsToldInThePlanAtTheEndAndInTheRecord) {
  BreakDriver();
  const char* cause = "version mismatch), so no GPU is used";
  EXPECT_THAT(box_.Seedbed(Training("--dry-run")), ExitsSaying(0, cause));
  const std::string said = box_.Seedbed(Training("")).err;
  EXPECT_THAT(said.substr(said.rfind("succeeded after")), HasSubstr(cause));
  EXPECT_THAT(Warnings(), HasSubstr(cause));
  EXPECT_EQ(box_.ReadJson("run/run.json")["warnings"].as_array().size(), 1);
  for (const char* command : {"wait", "attach"}) {
    EXPECT_THAT(box_.Seedbed({command, "run"}), ExitsSaying(0, cause)) << command;
  }
}

TEST_F(CardsTest, AMachineWithNoDriverIsNoCauseForAWarning) {
  box_.SetEnv("PATH", box_.Path("empty"));
  const ProcessResult result = box_.Seedbed({"run", "--run-dir=run", "--", "/bin/echo", "{seed}"});
  EXPECT_THAT(result, ExitsSaying(0, "nvidia-smi is not on PATH"));
  EXPECT_THAT(result.err, Not(HasSubstr("warning")));
  EXPECT_EQ(Warnings(), "[]");
}

TEST_F(CardsTest, ARunThatCameBeforeItsWorkerGetsThatOnesDefaultsAndWarning) {
  BreakDriver();
  ASSERT_NO_FATAL_FAILURE(StartCoordinator());
  const auto run = box_.Start(Training("--quiet"));
  const auto fixed = box_.Start(Training("--run-dir fixed --num-gpus 1"));
  ASSERT_TRUE(Says(*run, "no worker is connected")) << run->Err();
  ASSERT_NO_FATAL_FAILURE(StartWorker("plain", {"--cpus", "1"}));
  EXPECT_THAT(run->Wait(), ExitsSaying(0, "warning: plain: nvidia-smi exited with status 18"));
  EXPECT_THAT(Warnings(), HasSubstr("so no GPU is used (train_0)"));
  const Json resources = box_.ReadJson("run/run.json")["variants"].at(0)["resources"];
  EXPECT_EQ(resources["gpu_millis"], 0);
  EXPECT_EQ(resources["cpu_millis"], 1000);

  EXPECT_TRUE(Says(*fixed, "to fit it, lower --num-gpus")) << fixed->Err();
  EXPECT_THAT(box_.Seedbed(Training("--run-dir next --dry-run --num-cpus 2")).err,
              AllOf(HasSubstr("warning: plain: "), HasSubstr("unless you lower --num-cpus")));
}

TEST_F(CardsTest, MoreMemoryThanAnIdleCardHasFreeIsRefused) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 24576, 24260, 0, RTX 3090\n");
  box_.Write("smi/reserved", "316");
  EXPECT_THAT(box_.Seedbed(Training("--gpu-memory 24G")),
              ExitsSaying(2, "at most 23.7 GiB free); lower --gpu-memory"));
  EXPECT_THAT(box_.Seedbed(Training("--gpu-memory 23G")), ExitsWith(0));
}

TEST_F(CardsTest, UnknownMemoryIsSaidNotToBeChecked) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, [N/A], [N/A], 0, NVIDIA GB10\n");
  EXPECT_THAT(box_.Seedbed(Training("--gpu-memory 500G")),
              ExitsSaying(0, "--gpu-memory is not checked on its NVIDIA GB10"));
  EXPECT_THAT(Warnings(), HasSubstr("memory is not known (train_0)"));
}

TEST_F(CardsTest, SeedsTakeTurnsOnAnExclusiveCard) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4, Exclusive_Process\n");
  const auto run = box_.Start(Training("--seeds 1,2 --num-gpus 0.5 --num-cpus 0.1",
                                       "until [ -e go ]; do sleep 0.02; done"));
  EXPECT_TRUE(Says(*run, " 0 of 1 GPUs free")) << run->Err();
  EXPECT_FALSE(box_.Has("run/train_1/cards"));
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsSaying(0, "seeds take turns on its T4"));
}

TEST_F(CardsTest, TwoMigDevicesForOneSeedAreRefused) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, [N/A], [N/A], [N/A], A100, Default, Enabled\n");
  box_.Write("smi/list",
             "GPU 0: A100 (UUID: GPU-a)\n"
             "  MIG 3g.20gb     Device  0: (UUID: MIG-c1)\n"
             "  MIG 3g.20gb     Device  1: (UUID: MIG-c2)\n");
  EXPECT_THAT(box_.Seedbed(Training("--num-gpus 2")), ExitsSaying(2, "only one MIG device"));
  EXPECT_THAT(box_.Seedbed(Training("")), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/cards"), "MIG-c1\n");
}

TEST_F(CardsTest, TheLockIsTheJobsOwnWhereSlurmNamedTheCard) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n");
  const auto job = [](int id) {
    return absl::StrCat("CUDA_VISIBLE_DEVICES=0 SLURM_JOB_NODELIST=n SLURM_JOB_ID=", id);
  };
  box_.SetEnv("SLURM_JOB_END_TIME", "4000000000");
  EXPECT_FALSE(TakeTurns(job(1), job(2))) << "shards of one card";
  EXPECT_TRUE(TakeTurns(job(1), job(1)));
  box_.Write("smi/gpus", "");
  EXPECT_FALSE(TakeTurns(job(1), job(2))) << "different cards, each numbered 0";
}

TEST_F(CardsTest, ALoginThatAJobAdoptedLocksItsCardAgainstThatJobAndTheWholeHost) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n");
  box_.SetEnv("SLURM_JOB_END_TIME", "4000000000");
  const std::string login = "SLURM_JOB_ID=1";
  EXPECT_TRUE(TakeTurns(login, "SLURM_JOB_ID=1 SLURM_JOB_NODELIST=n CUDA_VISIBLE_DEVICES=0"));
  EXPECT_TRUE(TakeTurns(login, "SLURM_JOB_ID=2"));
  EXPECT_TRUE(TakeTurns(login, "SLURM_JOB_ID=2 CUDA_VISIBLE_DEVICES=0"));
  EXPECT_TRUE(TakeTurns(login, ""));
}

TEST_F(CardsTest, TheLockHoldsBetweenARunThatKnowsTheUuidAndOneThatDoesNot) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n");
  box_.Write("silent/nvidia-smi", "#!/bin/sh\nexit 255\n");
  box_.Write("container/nvidia-smi", box_.Read("smi/nvidia-smi"));
  box_.Write("container/gpus", "0, GPU-b, 8000, 8000, 0, T4\n");
  box_.Write("container/status", "0");
  box_.SetEnv("CUDA_VISIBLE_DEVICES", "0");
  const auto with = [&](const char* dir) { return "PATH=" + box_.Path(dir) + ":/usr/bin:/bin"; };
  EXPECT_TRUE(TakeTurns(with("smi"), with("silent")));
  EXPECT_TRUE(TakeTurns(with("silent"), with("smi")));
  EXPECT_FALSE(TakeTurns(with("smi"), with("container"))) << "different cards, each numbered 0";
}

}  // namespace
}  // namespace seedbed
