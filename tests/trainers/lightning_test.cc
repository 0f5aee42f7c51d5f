// Lightning, which decides by Slurm's variables and torch's whether its ranks have been started.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "tests/coordinator/drivers/real_slurm.h"
#include "tests/trainers/real_trainer.h"

namespace seedbed {
namespace {

class Lightning : public RealTrainer {
 protected:
  void SetUp() override {
    RealTrainer::SetUp();
    if (!IsSkipped()) Use("tests/trainers");
  }

  // Expects that so many ranks have shared the whole data, and that the seed has its metrics.
  void ExpectOneEpoch(int seed, int ranks) {
    std::vector<int64_t> examples;
    for (int rank = 0; rank < ranks; ++rank) {
      const Json seen = box_.ReadJson(absl::StrCat("run/train_", seed, "/rank_", rank, ".json"));
      for (const Json& example : seen.as_array()) examples.push_back(example.as_int());
    }
    EXPECT_THAT(examples, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
    EXPECT_THAT(
        box_.Read(absl::StrCat("run/train_", seed, "/lightning_logs/version_0/metrics.csv")),
        testing::HasSubstr("loss"));
  }
};

class LightningInSlurm : public Lightning {
 protected:
  void SetUp() override {
    Lightning::SetUp();
    if (!IsSkipped()) StartSlurmCluster(&box_, &cluster_);
  }

  void RunInJob(const std::string& options, const std::string& arguments) {
    const std::string command =
        ShellQuote(SeedbedPath()) + " run --run-dir=run --seeds=0 " + arguments;
    run_ = box_.StartProgram({"sbatch", "--wait", options, "--wrap=" + command});
    ASSERT_TRUE(RunExitsWith(0)) << box_.Read("slurm-1.out");
  }

  std::unique_ptr<Process> cluster_;
};

TEST_F(LightningInSlurm, OneDeviceTrainsInAJobOfFourTasks) {
  ASSERT_NO_FATAL_FAILURE(RunInJob("--ntasks=4", "-- python lit.py"));
  ExpectOneEpoch(0, 1);
}

TEST_F(LightningInSlurm, TwoDevicesShareAllTheDataInAJobOfOneTask) {
  ASSERT_NO_FATAL_FAILURE(RunInJob("--ntasks=1", "-- python lit.py --devices 2"));
  ExpectOneEpoch(0, 2);
}

TEST_F(LightningInSlurm, TheSeedOnAJobsSecondNodeWritesItsMetrics) {
  run_ =
      box_.Start(ShellSplit(R"(run --run-dir=run --seeds=0,1 --slurm '-p pair -N 2' --max-workers=1
      -- sh -c 'touch {index}; until [ -e 0 -a -e 1 ]; do sleep 0.1; done; exec python lit.py')")
                     .value());
  ASSERT_TRUE(RunExitsWith(0));
  EXPECT_NE(Attempts(0).at(0)["worker"], Attempts(1).at(0)["worker"]);
  for (const int seed : {0, 1}) ExpectOneEpoch(seed, 1);
}

TEST_F(Lightning, SpansTwoWorkersWithOneDeviceEach) {
  ASSERT_NO_FATAL_FAILURE(StartCluster());
  Start("--nodes=2 -- python lit.py --nodes 2");
  ASSERT_TRUE(RunExitsWith(0));
  ExpectOneEpoch(0, 2);
}

TEST_F(Lightning, SpansTwoWorkersWithTwoDevicesEach) {
  ASSERT_NO_FATAL_FAILURE(StartCluster(/*gpus=*/2));
  Start("--nodes=2 --num-gpus=2 -- python lit.py --nodes 2 --devices 2");
  ASSERT_TRUE(RunExitsWith(0));
  ExpectOneEpoch(0, 4);
}

}  // namespace
}  // namespace seedbed
