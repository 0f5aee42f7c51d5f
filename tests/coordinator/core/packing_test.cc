// What the scheduler makes of --num-gpus auto. The test plays the worker's Packer.

#include <string>

#include "common/run/eviction.h"
#include "tests/coordinator/core/scenario.h"

namespace seedbed {
namespace {

class PackedSchedulingTest : public testing::Test {
 protected:
  PackedSchedulingTest() {
    s_.Join(machine_);
    pb::RunSpec spec = MakeSpec({.seeds = 6, .gpu_millis = 1000});
    spec.mutable_variants(0)->mutable_resources()->set_packing_group("r");
    EXPECT_THAT(s_.Submit(spec), testing::ElementsAre("start r/train_0 on a:0"));
  }

  Scenario::Lines Allow(int seeds) {
    machine_.mutable_gpus(0)->mutable_packing()->set_group("r");
    machine_.mutable_gpus(0)->mutable_packing()->set_seeds(seeds);
    core::WorkerSaid said = {.worker = "a"};
    *said.message.mutable_machine() = machine_;
    return s_.Do(said);
  }

  Scenario::Lines RunOutOfMemory(const std::string& task, bool shared) {
    return s_.End(task, pb::OUTCOME_FAILED, [&](pb::AttemptReport& report) {
      report.mutable_attempt()->set_out_of_gpu_memory(true);
      report.mutable_attempt()->set_shared_gpu(shared);
    });
  }

  Scenario::Lines Evict(const std::string& task) {
    return s_.End(task, pb::OUTCOME_LOST, [](pb::AttemptReport& report) {
      report.mutable_attempt()->set_reason(kEvicted);
    });
  }

  pb::Machine machine_ = MakeMachine("a", 8, 1);
  Scenario s_;
};

TEST_F(PackedSchedulingTest, ACardTakesItsCountAndStillCountsAsOne) {
  EXPECT_THAT(Allow(3), testing::ElementsAre("start r/train_1 on a:0", "start r/train_2 on a:0"));
  EXPECT_EQ(s_.changes().workers.at(0).worker().used().gpu_millis(), 1000);
  s_.Restart();
  s_.Join(machine_, {"r/train_0", "r/train_1", "r/train_2"});
  EXPECT_THAT(Allow(2), testing::IsEmpty());
  EXPECT_THAT(s_.Succeed("r/train_0"), testing::IsEmpty());
  EXPECT_THAT(s_.Succeed("r/train_1"), testing::ElementsAre("start r/train_3 on a:0"));
}

TEST_F(PackedSchedulingTest, OnlyASeedThatHadCompanyRunsOutOfMemoryForFree) {
  Allow(2);
  Allow(1);
  EXPECT_THAT(RunOutOfMemory("r/train_1", /*shared=*/true), testing::IsEmpty());
  EXPECT_THAT(s_.Succeed("r/train_0"), testing::ElementsAre("start r/train_1 on a:0"));
  RunOutOfMemory("r/train_1", /*shared=*/false);
  EXPECT_EQ(s_.Record().state(), pb::STATE_FAILED);
}

TEST_F(PackedSchedulingTest, AnEvictedSeedStartsFromNothingOnceItsFilesAreAside) {
  Allow(2);
  for (int attempt = 1; attempt <= 2; ++attempt) {
    EXPECT_THAT(Evict("r/train_1"), testing::IsEmpty());
    EXPECT_THAT(s_.Do(core::Cleared{"r", 0, 1, attempt}),
                testing::ElementsAre("start r/train_1 on a:0"));
  }
  EXPECT_FALSE(WasRedoneOnRequest(s_.Record().tasks(1)));
}

TEST_F(PackedSchedulingTest, AnEvictedSeedKeepsWhatEarlierAttemptsSavedAndSpendsNoLoss) {
  Allow(2);
  RunOutOfMemory("r/train_1", /*shared=*/true);
  for (int eviction = 0; eviction < 5; ++eviction) {
    EXPECT_THAT(Evict("r/train_1"), testing::ElementsAre("start r/train_1 on a:0"));
  }
  EXPECT_FALSE(s_.Record().tasks(1).has_superseded_dir());
}

TEST_F(PackedSchedulingTest, ACancelOutweighsAnEviction) {
  Allow(2);
  s_.Cancel("r");
  EXPECT_THAT(Evict("r/train_1"), testing::IsEmpty());
  EXPECT_EQ(s_.Record().tasks(1).state(), pb::STATE_CANCELLED);
}

TEST_F(PackedSchedulingTest, ACardDrainsForARunWhoseTurnItIs) {
  Allow(2);
  s_.Submit(Sweep{.id = "other", .seeds = 1, .gpu_millis = 500});
  EXPECT_THAT(s_.Succeed("r/train_0"), testing::ElementsAre("start r/train_2 on a:0"));
  EXPECT_THAT(s_.Succeed("r/train_1"), testing::IsEmpty());
  EXPECT_THAT(s_.Succeed("r/train_2"), testing::ElementsAre("start other/train_0 on a:0"));
}

}  // namespace
}  // namespace seedbed
