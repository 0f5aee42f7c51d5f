// torchrun, accelerate and plain torch.distributed, given no flags about ports or nodes.

#include <csignal>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "tests/trainers/real_trainer.h"

namespace seedbed {
namespace {

using testing::HasSubstr;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class Distributed : public RealTrainer {
 protected:
  void StartRanks(const std::string& arguments) {
    Use("tests/trainers");
    Start(arguments);
  }

  static std::string RankFile(int seed, int rank) {
    return absl::StrCat("run/train_", seed, "/rank_", rank, ".json");
  }
  Json Rank(int seed, int rank) const { return box_.ReadJson(RankFile(seed, rank)); }

  // Leaves the first seed with two ranks that have met and will never end by themselves.
  void StartEndlessTorchrun(const std::string& flags, const std::string& rank_flags) {
    StartRanks(flags + " -- torchrun --nproc-per-node 2 ranks.py --until never " + rank_flags);
    for (const int rank : {0, 1}) ASSERT_TRUE(RunWrites(RankFile(0, rank)));
    ASSERT_EQ(LiveRanks(), 2);
  }

  int LiveRanks() const {
    int live = 0;
    for (const int rank : {0, 1})
      live += IsAlive(static_cast<pid_t>(Rank(0, rank)["pid"].as_int()));
    return live;
  }

  // Neither seed may end until both have started their ranks.
  void ExpectTwoSeedsOnTheirOwnPorts(const std::string& launcher) {
    StartRanks("--seeds=0,1 -- " + launcher + " ranks.py --until both");
    for (const int seed : {0, 1}) ASSERT_TRUE(RunWrites(RankFile(seed, 0)));
    box_.Write("both", "");
    ASSERT_TRUE(RunExitsWith(0));
    EXPECT_NE(Rank(0, 0)["port"], Rank(1, 0)["port"]);
    for (const int seed : {0, 1}) EXPECT_EQ(Rank(seed, 0)["port"], Attempts(seed).at(0)["port"]);
  }

  void ExpectOneJobOnTwoWorkers(const std::string& launcher) {
    ASSERT_NO_FATAL_FAILURE(StartCluster());
    StartRanks("--nodes=2 -- " + launcher + " ranks.py");
    ASSERT_TRUE(RunExitsWith(0));
    for (const int rank : {0, 1}) EXPECT_EQ(Rank(0, rank)["sum"], Json(1 + 2));
    EXPECT_THAT((Json::Array{Rank(0, 0)["worker"], Rank(0, 1)["worker"]}),
                UnorderedElementsAre(Json("a"), Json("b")));
  }
};

TEST_F(Distributed, CancellingTorchrunLeavesNoRank) {
  ASSERT_NO_FATAL_FAILURE(StartEndlessTorchrun("", ""));
  EXPECT_EQ(box_.Seedbed({"cancel", "run"}).exit_code, 0);
  ASSERT_TRUE(RunExitsWith(1));
  EXPECT_EQ(LiveRanks(), 0);
  EXPECT_EQ(Task(0)["state"], Json("cancelled"));
}

// torchrun would wait 30 s for deaf ranks, so the end of the grace kills it first.
TEST_F(Distributed, CancellingTorchrunLeavesNoRankWhenItsLauncherMustBeKilled) {
  ASSERT_NO_FATAL_FAILURE(StartEndlessTorchrun("--grace=1", "--deaf"));
  EXPECT_EQ(box_.Seedbed({"cancel", "run"}).exit_code, 0);
  ASSERT_TRUE(RunExitsWith(1));
  EXPECT_EQ(LiveRanks(), 0);
  EXPECT_EQ(Attempts(0).at(0)["signal"], Json(SIGKILL));
  EXPECT_EQ(Task(0)["state"], Json("cancelled"));
}

TEST_F(Distributed, TorchrunKilledBySomebodyElseLeavesNoRank) {
  ASSERT_NO_FATAL_FAILURE(StartEndlessTorchrun("", "--deaf"));
  const pid_t launcher = AwaitPid(0);
  ASSERT_GT(launcher, 0);
  kill(launcher, SIGKILL);
  ASSERT_TRUE(RunExitsWith(1));
  EXPECT_EQ(LiveRanks(), 0);
  EXPECT_EQ(Task(0)["state"], Json("failed"));
}

TEST_F(Distributed, TorchrunSeedsShareAHost) { ExpectTwoSeedsOnTheirOwnPorts("torchrun"); }

TEST_F(Distributed, AccelerateSeedsShareAHost) {
  ExpectTwoSeedsOnTheirOwnPorts("accelerate launch --multi_gpu --num_processes 2");
}

TEST_F(Distributed, AccelerateKeepsToItsCardWhateverWasSavedForTheMachine) {
  box_.Write(".huggingface/accelerate/default_config.yaml",
             "{compute_environment: LOCAL_MACHINE, distributed_type: MULTI_GPU, num_machines: 1,"
             " num_processes: 4, gpu_ids: '0,1,2,3', mixed_precision: 'no', use_cpu: false}");
  box_.SetEnv("CUDA_VISIBLE_DEVICES", "2");
  Start(R"(--local-gpus=1 --num-gpus=1 --
           accelerate launch --no_python printenv CUDA_VISIBLE_DEVICES WORLD_SIZE)");
  ASSERT_TRUE(RunExitsWith(0));
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "2\n1\n");
}

TEST_F(Distributed, TorchrunSpansTwoWorkers) { ExpectOneJobOnTwoWorkers("torchrun"); }

TEST_F(Distributed, PlainPythonSpansTwoWorkers) { ExpectOneJobOnTwoWorkers("python"); }

TEST_F(Distributed, TrainerSpansTwoWorkers) {
  ASSERT_NO_FATAL_FAILURE(StartCluster());
  Use("configs/hf_trainer");
  Start("--nodes=2 -- python train.py --seed {seed} --output_dir {dir} --max_steps 2");
  ASSERT_TRUE(RunExitsWith(0));
  EXPECT_TRUE(box_.Has("run/train_0/checkpoint-2/rng_state_1.pth"));
}

TEST_F(Distributed, AccelerateOnTwoWorkersRestartsTogetherFromItsCheckpoint) {
  ASSERT_NO_FATAL_FAILURE(StartCluster());
  Use("configs/accelerate_diffusion");
  Start(R"(--nodes 2 --max-retries 1 --resume-args '--resume {checkpoint}'
           --base-config defaults.yaml --base-config cpu.yaml --set seed={seed}
           --set output.dir={dir} -- accelerate launch train.py --config {config})");
  const pid_t first_node = AwaitPid(0);
  ASSERT_GT(first_node, 0);
  ASSERT_TRUE(RunWrites("run/train_0/checkpoint-100"));
  kill(-first_node, SIGKILL);
  ASSERT_TRUE(RunExitsWith(0));

  const Json::Array attempts = Attempts(0);
  ASSERT_THAT(attempts, SizeIs(2));
  const std::string checkpoint = attempts[1]["checkpoint"].as_string();
  ASSERT_THAT(checkpoint, HasSubstr("/checkpoint-"));
  const std::string step = checkpoint.substr(checkpoint.rfind('-') + 1);
  EXPECT_THAT(box_.Read("run/logs/train_0.stdout.txt"),
              HasSubstr("starting at step " + step + ", processes: 2"));
  EXPECT_TRUE(box_.Has("run/train_0/checkpoint-600/random_states_1.pkl"));
}

}  // namespace
}  // namespace seedbed
