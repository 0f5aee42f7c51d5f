#include "tests/coordinator/core/scenario.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

void FailedToStart(pb::AttemptReport& report) { report.set_failed_to_start(true); }

TEST(OutcomeTest, FailureStopsSiblingsAndFreesGpusOnlyAfterTheyExit) {
  Scenario s;
  s.Join("a", 8, 2);
  s.Submit({.gpu_millis = 1000});
  EXPECT_THAT(s.Fail("r/train_0"), ElementsAre("stop r/train_1"));
  EXPECT_EQ(s.pool().Workers()[0].used().gpu_millis(), 1000);
  EXPECT_THAT(s.End("r/train_1", pb::OUTCOME_CANCELLED), ElementsAre("r failed"));
  EXPECT_EQ(s.pool().Workers()[0].used().gpu_millis(), 0);
  EXPECT_EQ(s.Record().reason(), "train_0 (seed 0) failed: so it went");
  EXPECT_EQ(s.Record().tasks(2).state(), pb::STATE_CANCELLED);
  EXPECT_EQ(s.Record().counts().cancelled(), 2);
}

TEST(OutcomeTest, RetriesComeFirstAndKeepGoingSparesTheRest) {
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 2});
  spec.mutable_failure()->set_max_retries(1);
  spec.mutable_failure()->set_keep_going(true);
  s.Submit(spec);
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_TIMED_OUT), ElementsAre("start r/train_0 on a"));
  EXPECT_EQ(s.LaunchOf("r/train_0").number(), 2);
  EXPECT_THAT(s.Fail("r/train_0"), ElementsAre("start r/train_1 on a"));
  EXPECT_THAT(s.Succeed("r/train_1"), ElementsAre("r failed"));
}

TEST(OutcomeTest, LossesHaveTheirOwnAllowanceAndProgressIsFree) {
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 1});
  spec.mutable_failure()->set_max_lost(1);
  s.Submit(spec);
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_LOST), ElementsAre("start r/train_0 on a"));
  EXPECT_THAT(
      s.End("r/train_0", pb::OUTCOME_LOST, [](auto& report) { report.set_made_progress(true); }),
      ElementsAre("start r/train_0 on a"));
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_LOST), ElementsAre("r failed"));
}

TEST(OutcomeTest, ACancelledRunGivesItsOwnReasonAndNotAnEarlierSeeds) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.seeds = 2});
  s.End("r/train_0", pb::OUTCOME_CANCELLED);
  EXPECT_THAT(s.Record().reason(), HasSubstr("train_0"));
  s.Cancel("r");
  EXPECT_EQ(s.Record().reason(), "cancelled on request");
}

TEST(OutcomeTest, ARefusalIsNoAttempt) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.seeds = 1});
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_UNSPECIFIED,
                    [](auto& report) { report.set_phase(pb::AttemptReport::PHASE_REFUSED); }),
              IsEmpty());
  EXPECT_THAT(s.Record().waiting_for(), HasSubstr("it refused: so it went"));
  EXPECT_THAT(s.Pass(1000), ElementsAre("start r/train_0 on a"));
  EXPECT_EQ(s.LaunchOf("r/train_0").number(), 1);
}

TEST(OutcomeTest, ASecondCancelKills) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.monitor = true});
  EXPECT_THAT(s.Cancel("r"), ElementsAre("stop r/train_0"));
  EXPECT_THAT(s.Cancel("r"), IsEmpty());
  EXPECT_THAT(s.Cancel("r", /*force=*/true), ElementsAre("kill r/metrics", "kill r/train_0"));
  s.End("r/train_0", pb::OUTCOME_CANCELLED);
  EXPECT_THAT(s.End("r/metrics", pb::OUTCOME_CANCELLED), ElementsAre("r cancelled"));
}

TEST(OutcomeTest, TheMonitorMakesALastPassAndNeverDecidesTheRun) {
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 1, .monitor = true});
  spec.mutable_failure()->set_monitor_max_retries(1);
  s.Submit(spec);
  EXPECT_THAT(s.Succeed("r/train_0"), IsEmpty());
  EXPECT_THAT(s.Started("r/metrics"), ElementsAre("finish r/metrics"));
  EXPECT_THAT(s.Fail("r/metrics"), ElementsAre("start r/metrics on a"));
  EXPECT_THAT(s.Fail("r/metrics"), ElementsAre("r succeeded"));
}

TEST(OutcomeTest, AWorkerWhereTasksCannotStartIsSetAside) {
  Scenario s;
  s.Join("bad", 1);
  s.Join("good", 1);
  s.Submit({.seeds = 100});
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_FAILED, FailedToStart), IsEmpty());
  s.Started("r/train_1");
  EXPECT_EQ(s.pool().Workers()[0].state(), pb::WORKER_STATE_SET_ASIDE);
  EXPECT_THAT(s.pool().Workers()[0].reason(), HasSubstr("so it went"));
  EXPECT_THAT(s.Succeed("r/train_1"), ElementsAre("start r/train_0 on good"));
}

TEST(OutcomeTest, AProgramThatStartsNowhereFailsTheRunAndBlamesNobody) {
  Scenario s;
  s.Join("a", 1);
  s.Join("b", 1);
  s.Submit({.seeds = 1});
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_FAILED, FailedToStart),
              ElementsAre("start r/train_0 on b"));
  EXPECT_THAT(s.End("r/train_0", pb::OUTCOME_FAILED, FailedToStart), ElementsAre("r failed"));
  for (const pb::Worker& worker : s.pool().Workers())
    EXPECT_EQ(worker.state(), pb::WORKER_STATE_READY);
}

TEST(OutcomeTest, ACommandThatBreaksInMidRunSetsNobodyAside) {
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 6});
  spec.mutable_failure()->set_keep_going(true);
  s.Submit(spec);
  s.Started("r/train_0");
  s.Succeed("r/train_0");
  for (const char* seed : {"r/train_1", "r/train_2", "r/train_3", "r/train_4"}) {
    s.End(seed, pb::OUTCOME_FAILED, FailedToStart);
  }
  EXPECT_THAT(s.End("r/train_5", pb::OUTCOME_FAILED, FailedToStart), ElementsAre("r failed"));
}

TEST(OutcomeTest, AWorkerIsPardonedWhenASoundOneFailsAlike) {
  Scenario s;
  s.Join("a", 1);
  s.Join("b", 1);
  s.Submit({.seeds = 1, .variants = 2});
  s.End("r/x/train_0", pb::OUTCOME_FAILED, FailedToStart);
  s.Started("r/y/train_0");
  EXPECT_THAT(s.Succeed("r/y/train_0"), ElementsAre("start r/x/train_0 on b"));
  s.End("r/x/train_0", pb::OUTCOME_FAILED, FailedToStart);
  EXPECT_EQ(s.pool().Workers()[0].state(), pb::WORKER_STATE_READY);
}

TEST(OutcomeTest, PartsOfASeedStartAndRestartTogether) {
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 1});
  spec.mutable_placement()->set_nodes(2);
  EXPECT_THAT(s.Submit(spec), IsEmpty());
  EXPECT_THAT(s.Join("b", 1), ElementsAre("start r/train_0 on a"));
  EXPECT_THAT(s.Started("r/train_0"), ElementsAre("start r/train_0#1 on b"));
  EXPECT_EQ(s.LaunchOf("r/train_0#1").master_addr(), "a.lab");
  EXPECT_EQ(s.LaunchOf("r/train_0#1").master_port(), 29501);

  // Rank 0 fails because its peer is gone, which spends no retry.
  EXPECT_THAT(s.Fail("r/train_0"), ElementsAre("stop r/train_0#1"));
  EXPECT_THAT(s.End("r/train_0#1", pb::OUTCOME_LOST), ElementsAre("start r/train_0 on a"));
}

TEST(OutcomeTest, ASeedWaitsForSetupOnlyUntilItRuns) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.seeds = 1});
  for (const auto phase : {pb::AttemptReport::PHASE_ACCEPTED, pb::AttemptReport::PHASE_RUNNING}) {
    s.End("r/train_0", pb::OUTCOME_UNSPECIFIED, [&](pb::AttemptReport& report) {
      report.set_phase(phase);
      report.set_awaits_setup(true);
    });
    EXPECT_EQ(s.Record().tasks(0).waiting_for(),
              phase == pb::AttemptReport::PHASE_ACCEPTED ? "--setup" : "");
  }
}

TEST(OutcomeTest, OnlyTheRuleCanStopARunForLackOfScores) {
  Scenario s;
  s.Submit({.id = "r"});
  s.Submit({.id = "typed"});
  core::CancelRequested cancel;
  cancel.request.set_run("typed");
  cancel.request.set_reason("there are no values of 'score' to decide by");
  s.Do(cancel);
  EXPECT_FALSE(s.Record("typed").has_lacks_scores());
  cancel.request.set_run("r");
  cancel.lacks_scores = true;
  s.Do(cancel);
  EXPECT_TRUE(s.Record().lacks_scores());
}

TEST(OutcomeTest, AStoppingRuleAddsSeedsUntilItConcludes) {
  Scenario s;
  s.Join("a", 8);
  pb::RunSpec spec = MakeSpec({.seeds = 1, .variants = 2});
  spec.mutable_stopping_rule()->set_max_seeds(9);
  s.Submit(spec);
  s.Succeed("r/x/train_0");
  EXPECT_THAT(s.Succeed("r/y/train_0"), IsEmpty());
  core::Decided more{.run_id = "r", .batches = 1, .next = pb::Batch()};
  more.next->add_seeds(1);
  more.next->add_variants(1);
  EXPECT_THAT(s.Do(more), ElementsAre("start r/y/train_1 on a"));
  EXPECT_THAT(s.Do(more), IsEmpty());
  s.Restart();
  s.Join(MakeMachine("a", 8, 0), {"r/y/train_1"});
  s.Succeed("r/y/train_1");
  EXPECT_THAT(s.Do(core::Decided{.run_id = "r", .batches = 2}), ElementsAre("r succeeded"));
}

TEST(OutcomeTest, ResumeRunsOnlyWhatHasNotSucceeded) {
  Scenario s;
  s.Join("a", 2);
  pb::RunSpec spec = MakeSpec({.seeds = 2});
  s.Submit(spec);
  spec.set_generation(1);
  core::Submitted resume{std::make_shared<const Plan>(spec)};
  EXPECT_THAT(s.Refusal(resume).ToString(), HasSubstr("still going"));
  s.Succeed("r/train_0");
  s.Fail("r/train_1");
  s.Do(core::Finalized{"r", 0});
  EXPECT_THAT(s.Submit({.seeds = 2}), IsEmpty());

  const pb::Run before = s.Record();
  resume.previous.assign(before.tasks().begin(), before.tasks().end());
  EXPECT_THAT(s.Do(resume), ElementsAre("start r/train_1 on a"));
  EXPECT_EQ(s.LaunchOf("r/train_1").number(), 2);
  EXPECT_THAT(s.Succeed("r/train_1"), ElementsAre("r succeeded"));
}

TEST(OutcomeTest, OldRunsLeaveByCountAndByAge) {
  Scenario s({.keep_runs_ms = 5000, .keep_runs = 2});
  for (const char* id : {"r1", "r2", "r3"}) {
    s.Submit({.id = id});
    s.Cancel(id);
    s.Do(core::Finalized{id, 0});
    s.Pass(1000);
  }
  EXPECT_FALSE(s.pool().View("r1"));
  EXPECT_EQ(s.pool().Status().total_runs(), 2);
  s.Restart();
  s.Pass(3500);
  EXPECT_EQ(s.pool().Status().total_runs(), 1);
}

}  // namespace
}  // namespace seedbed
