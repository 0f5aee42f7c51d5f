// A sweep that is written inside a Hydra config.
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class HydraSweepTest : public PlanTest {
 protected:
  void WriteConfig(const std::string& rest) {
    Write("train.py", "");
    Write("conf/c.yaml", "seed: 0\nlr: 1\ndepth: 1\n" + rest);
  }

  const Words config_ = {"-cn", "c", "-s", "1", "--python=sh"};
};

TEST_F(HydraSweepTest, BecomesVariantsWhoseSeedsRunOnce) {
  WriteConfig("hydra: {mode: MULTIRUN, sweeper: {params: {lr: '0.1,0.01', +wide: 'range(1,3)'}}}");
  const Json record = DryRun(config_);
  EXPECT_THAT(OfTasks(record, "variant"),
              ElementsAre("lr=0.1,wide=1", "lr=0.1,wide=2", "lr=0.01,wide=1", "lr=0.01,wide=2"));
  EXPECT_THAT(CommandOf(record["tasks"].at(1)),
              testing::IsSupersetOf({"lr=0.1", "+wide=2", "hydra.mode=RUN"}));
  EXPECT_THAT(OfTasks(DryRun(config_ + Words{"lr=5", "+wide=0", "depth=1,2"}), "variant"),
              ElementsAre("depth=1", "depth=2"));
}

TEST_F(HydraSweepTest, ItsSeedsAreLeftToTheFlag) {
  WriteConfig("hydra: {mode: MULTIRUN, sweeper: {params: {seed: 'range(0,3)'}}}");
  std::string notes;
  const Json record = DryRun(config_, &notes);
  EXPECT_THAT(OfTasks(record, "variant"), ElementsAre(""));
  EXPECT_THAT(CommandOf(record["tasks"].at(0)), Contains("hydra.mode=RUN"));
  EXPECT_THAT(notes, HasSubstr("seeds are given by --seeds"));
}

TEST_F(HydraSweepTest, NeedsMultirunAsInHydra) {
  WriteConfig("hydra: {sweeper: {params: {lr: '0.1,0.01'}}}");
  std::string notes;
  EXPECT_THAT(OfTasks(DryRun(config_, &notes), "variant"), ElementsAre(""));
  EXPECT_THAT(notes, HasSubstr("only with hydra.mode=MULTIRUN"));
  EXPECT_THAT(OfTasks(DryRun(config_ + Words{"hydra.mode=MULTIRUN"}), "variant"),
              ElementsAre("lr=0.1", "lr=0.01"));
}

TEST_F(HydraSweepTest, ASearchPluginsParametersAreRefusedByName) {
  WriteConfig(
      "defaults: [_self_, override hydra/sweeper: optuna]\n"
      "hydra: {mode: MULTIRUN, sweeper: {params: {lr: 'interval(0,1)', depth: 'choice(1,2)'}}}");
  EXPECT_THAT(Refusal(config_), HasSubstr("optuna search over lr, depth"));
  EXPECT_THAT(OfTasks(DryRun(config_ + Words{"hydra.mode=RUN"}), "variant"), ElementsAre(""));
}

}  // namespace
}  // namespace seedbed
