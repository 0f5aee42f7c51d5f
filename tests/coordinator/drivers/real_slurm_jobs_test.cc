// What a seed finds in a real job: its variables, its cards, and the notice of its end.

#include "tests/coordinator/drivers/real_slurm.h"

namespace seedbed {
namespace {

TEST_F(RealSlurm, SeedsHaveTheJobsVariablesButAreNoneOfItsRanks) {
  Trainer(R"(echo "$SLURM_NTASKS$SLURM_PROCID/$LOCAL_SCRATCH/$KRB5CCNAME" >"$dir/saw"
ready; await run/train_0/ready-1; await run/train_1/ready-1)");
  box_.SetEnv("KRB5CCNAME", "of-the-login");
  // Nothing can be made there, as in a home that the nodes mount read-only.
  box_.SetEnv("SEEDBED_HOME", "/proc/nowhere");
  ASSERT_THAT(Run("--slurm '-p pair -N 2' --max-workers 1 --seeds 1,2"), ExitsWith(0));
  EXPECT_NE(Attempts(0).at(0)["worker"], Attempts(1).at(0)["worker"]);
  for (const char* saw : {"run/train_0/saw", "run/train_1/saw"}) {
    EXPECT_EQ(box_.Read(saw), "//local/of-the-job\n");
  }
}

TEST_F(RealSlurm, AWorkerGetsAllTheGpusThatItsNodesTasksAskedFor) {
  Trainer(R"(echo $CUDA_VISIBLE_DEVICES >"$dir/$SLURMD_NODENAME")");
  ASSERT_THAT(Run("--slurm '-p cards -N 2 --ntasks-per-node=2 --gpus-per-task=1' --nodes 2 -ng 2 "
                  "--seeds 1 --idle-timeout 5"),
              ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/n1") + box_.Read("run/train_0/n3"), "0,1\n0,1\n");
}

TEST_F(RealSlurm, JobsWithShardsOfOneCardTrainTogether) {
  Trainer(R"(echo "$CUDA_VISIBLE_DEVICES" >"$dir/card"
ready; await run/train_0/ready-1; await run/train_1/ready-1)");
  const auto run = Start("--slurm '-p cards --gres=shard:1' --seeds 1,2");
  ASSERT_TRUE(Ready(0) && Ready(1)) << run->Err();
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/card") + box_.Read("run/train_1/card"), "0\n0\n");
}

TEST_F(RealSlurm, GpusThatComeWithTheNodeAreNotAskedFor) {
  Trainer(R"(echo "$CUDA_VISIBLE_DEVICES" >"$dir/card")");
  ASSERT_THAT(Run("--slurm '-p spare' --node-gpus 2 -ng 2 --seeds 1"), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/card"), "0,1\n");
  EXPECT_THAT(Jobs("%b", /*all=*/true), ::testing::ElementsAre("N/A"));
  EXPECT_THAT(Run("--slurm --gres=gpu:1 --node-gpus 2"), ExitsSaying(2, "drop --node-gpus"));
}

// The grace time is far longer than the test waits, so only the notice can stop the seed.
TEST_F(RealSlurm, AOneNodeJobTakesTheNoticeOfPreemption) {
  Trainer(R"([ $SEEDBED_ATTEMPT = 2 ] && exit
trap 'touch "$dir/saved"; exit 1' INT
ready; await never)");
  const auto run = Start("--slurm '-p spare' --seeds 1");
  ASSERT_TRUE(Ready(0)) << run->Err();
  ASSERT_TRUE(Eventually([&] {
    return box_.Run({"squeue", "--steps", "--format=%j"}).out.find("notice") != std::string::npos;
  }));
  ASSERT_THAT(box_.Run({"sbatch", "-p", "urgent", "-c", "8", "--wrap=true"}), ExitsWith(0));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/train_0/saved"); })) << run->Err();
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Outcomes(0), "lost succeeded");
}

}  // namespace
}  // namespace seedbed
