#include "common/run/outcome.h"

#include "common/run/messages.h"
#include "common/rundir/run_view.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

constexpr RosterEntry kSeedEntry = {.index = 0};
constexpr RosterEntry kMonitorEntry = {};

TEST(OutcomeRulesTest, TheFirstBadPartDecidesUnlessALossExplainsItsFailure) {
  EXPECT_FALSE(DecidesAttempt(pb::OUTCOME_SUCCEEDED, pb::OUTCOME_UNSPECIFIED));
  EXPECT_TRUE(DecidesAttempt(pb::OUTCOME_CANCELLED, pb::OUTCOME_UNSPECIFIED));
  EXPECT_FALSE(DecidesAttempt(pb::OUTCOME_CANCELLED, pb::OUTCOME_FAILED));
  EXPECT_FALSE(DecidesAttempt(pb::OUTCOME_FAILED, pb::OUTCOME_FAILED));
  EXPECT_TRUE(DecidesAttempt(pb::OUTCOME_LOST, pb::OUTCOME_FAILED));
  EXPECT_FALSE(DecidesAttempt(pb::OUTCOME_LOST, pb::OUTCOME_TIMED_OUT));
}

TEST(OutcomeRulesTest, OnlyTheTasksOwnFaultFailsIt) {
  EXPECT_EQ(StateAfterLast(pb::OUTCOME_SUCCEEDED), pb::STATE_SUCCEEDED);
  EXPECT_EQ(StateAfterLast(pb::OUTCOME_FAILED), pb::STATE_FAILED);
  EXPECT_EQ(StateAfterLast(pb::OUTCOME_TIMED_OUT), pb::STATE_FAILED);
  EXPECT_EQ(StateAfterLast(pb::OUTCOME_CANCELLED), pb::STATE_CANCELLED);
  EXPECT_EQ(StateAfterLast(pb::OUTCOME_LOST), pb::STATE_CANCELLED);
}

TEST(OutcomeRulesTest, AStopCancelsPendingSeedsAndTheEndCancelsPendingMonitors) {
  pb::RunRow run;
  EXPECT_EQ(EffectiveState(pb::STATE_PENDING, kSeedEntry, run), pb::STATE_PENDING);
  run.set_stopped(true);
  EXPECT_EQ(EffectiveState(pb::STATE_PENDING, kSeedEntry, run), pb::STATE_CANCELLED);
  EXPECT_EQ(EffectiveState(pb::STATE_RUNNING, kSeedEntry, run), pb::STATE_RUNNING);
  EXPECT_EQ(EffectiveState(pb::STATE_PENDING, kMonitorEntry, run), pb::STATE_PENDING);
  run.set_state(pb::STATE_CANCELLED);
  EXPECT_EQ(EffectiveState(pb::STATE_PENDING, kMonitorEntry, run), pb::STATE_CANCELLED);
}

TEST(OutcomeRulesTest, ARunSucceedsOnlyIfEverySeedDidAndItsRuleConcluded) {
  pb::RunSpec spec;
  pb::Counts seeds;
  seeds.set_succeeded(2);
  EXPECT_EQ(FinalRunState(spec, seeds, false), pb::STATE_SUCCEEDED);
  spec.mutable_stopping_rule();
  EXPECT_EQ(FinalRunState(spec, seeds, false), pb::STATE_CANCELLED);
  EXPECT_EQ(FinalRunState(spec, seeds, true), pb::STATE_SUCCEEDED);
  seeds.set_cancelled(1);
  EXPECT_EQ(FinalRunState(spec, seeds, true), pb::STATE_CANCELLED);
  seeds.set_failed(1);
  EXPECT_EQ(FinalRunState(spec, seeds, true), pb::STATE_FAILED);
}

TEST(OutcomeRulesTest, AResumeKeepsEveryAttemptButOnlyASeedsSuccess) {
  pb::RunSpec spec = MakeSpec({.seeds = 2, .monitor = true});
  pb::Run record = RunView(spec).Record();
  record.set_state(pb::STATE_FAILED);
  record.set_lacks_scores(true);
  for (pb::Task& task : *record.mutable_tasks()) {
    task.set_state(task.name() == "train_1" ? pb::STATE_FAILED : pb::STATE_SUCCEEDED);
    task.add_attempts()->set_number(1);
  }
  const pb::Run same = RunView(spec, record).Record();
  EXPECT_TRUE(same.lacks_scores());
  EXPECT_EQ(same.counts().failed(), 1);

  spec.set_generation(1);
  const pb::Run resumed = RunView(spec, record).Record();
  EXPECT_EQ(resumed.state(), pb::STATE_PENDING);
  EXPECT_FALSE(resumed.has_lacks_scores());
  EXPECT_EQ(resumed.counts().ShortDebugString(), "pending: 1 succeeded: 1");
  std::vector<pb::State> states;
  for (const pb::Task& task : resumed.tasks()) {
    EXPECT_EQ(task.attempts_size(), 1);
    states.push_back(task.state());
  }
  EXPECT_THAT(states,
              testing::ElementsAre(pb::STATE_SUCCEEDED, pb::STATE_PENDING, pb::STATE_PENDING));
}

TEST(OutcomeRulesTest, StopsAreOrderedFromFinishToKill) {
  const pb::Stop::Mode modes[] = {pb::Stop::MODE_FINISH, pb::Stop::MODE_GRACEFUL,
                                  pb::Stop::MODE_KILL};
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b < 3; ++b) EXPECT_EQ(IsMoreUrgent(modes[a], modes[b]), a > b) << a << b;
  }
}

}  // namespace
}  // namespace seedbed
