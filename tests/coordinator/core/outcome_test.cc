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
  EXPECT_THAT(s.Refuse("r/train_0"), IsEmpty());
  EXPECT_THAT(s.Record().waiting_for(), HasSubstr("it refused: so it went"));
  EXPECT_THAT(s.Pass(1000), ElementsAre("start r/train_0 on a"));
  EXPECT_EQ(s.LaunchOf("r/train_0").number(), 1);
}

TEST(OutcomeTest, AWorkerThatKeepsRefusingCostsNothingAndSaysWhy) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.seeds = 1});
  for (int refusal = 0; refusal < 20; ++refusal) {
    s.Refuse("r/train_0");
    EXPECT_THAT(s.Record().waiting_for(), HasSubstr("it refused: so it went"));
    ASSERT_THAT(s.Pass(6000), ElementsAre("start r/train_0 on a"));
  }
  EXPECT_EQ(s.pool().Workers()[0].reason(), "it refused a task: so it went");
  s.Started("r/train_0");
  EXPECT_EQ(s.pool().Workers()[0].reason(), "");
  EXPECT_THAT(s.Succeed("r/train_0"), ElementsAre("r succeeded"));
  EXPECT_EQ(s.Record().tasks(0).attempts_size(), 1);
}

TEST(OutcomeTest, OtherWorkersArePreferredForAMinuteAfterARefusal) {
  for (const bool single_node : {false, true}) {
    Scenario s;
    s.Join("bad", 1);
    s.Join("good", 4);
    const auto submit = [&](const char* id) {
      pb::RunSpec spec = MakeSpec({.id = id, .seeds = 1});
      spec.mutable_placement()->set_single_node(single_node);
      return s.Submit(spec);
    };
    EXPECT_THAT(submit("p"), ElementsAre("start p/train_0 on bad"));
    EXPECT_THAT(s.Refuse("p/train_0"), ElementsAre("start p/train_0 on good"));
    s.Pass(30'000);
    EXPECT_THAT(submit("q"), ElementsAre("start q/train_0 on good"));
    s.Pass(31'000);
    EXPECT_EQ(s.pool().Workers()[0].reason(), "");
    EXPECT_THAT(submit("r"), ElementsAre("start r/train_0 on bad"));
  }
}

TEST(OutcomeTest, ARetryStoresLittleAndEveryAttemptIsKept) {
  constexpr int kAttempts = 100;
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 1});
  spec.mutable_failure()->set_max_retries(kAttempts - 1);
  s.Submit(spec);
  for (int number = 1; number <= kAttempts; ++number) {
    if (number % 5 == 0) {
      s.Refuse("r/train_0");
      s.Restart();
      s.Join("a", 1);
    }
    ASSERT_EQ(s.LaunchOf("r/train_0").number(), number);
    s.Fail("r/train_0");
    int stored = 0;
    for (const pb::TaskRow& row : s.changes().runs.at(0).tasks) stored += row.attempts_size();
    ASSERT_LE(stored, 17);
  }
  PoolView reloaded;
  reloaded.Apply(s.Stored());
  const pb::Run record = reloaded.View("r").value().Record();
  EXPECT_EQ(record.DebugString(), s.Record().DebugString());
  EXPECT_EQ(record.state(), pb::STATE_FAILED);
  ASSERT_EQ(record.tasks(0).attempts_size(), kAttempts);
  for (int at = 0; at < kAttempts; ++at) EXPECT_EQ(record.tasks(0).attempts(at).number(), at + 1);

  s.Do(core::Finalized{"r"});
  spec.set_generation(1);
  s.Do(core::Submitted{.plan = std::make_shared<const Plan>(spec), .previous = {record.tasks(0)}});
  EXPECT_EQ(s.LaunchOf("r/train_0").number(), kAttempts + 1);
  EXPECT_EQ(s.Record().tasks(0).attempts_size(), kAttempts + 1);
}

TEST(OutcomeTest, OnlyTheSameRequestIsARepeat) {
  Scenario s;
  s.Join("a", 1);
  pb::RunSpec spec = MakeSpec({.seeds = 1});
  const core::Submitted request{.plan = std::make_shared<const Plan>(spec), .nonce = "n"};
  const core::Submitted from_backup{.plan = request.plan, .nonce = "m"};
  spec.set_dir("/copy");
  const core::Submitted from_copy{.plan = std::make_shared<const Plan>(spec), .nonce = "n"};
  const auto expect_told_apart = [&] {
    EXPECT_THAT(s.Do(request), IsEmpty());
    EXPECT_THAT(s.Refusal(from_copy).ToString(), HasSubstr("this cluster has as /runs/r"));
    EXPECT_THAT(s.Refusal(from_backup).ToString(), HasSubstr("has been resumed since"));
  };
  s.Do(request);
  expect_told_apart();
  s.Succeed("r/train_0");
  s.Do(core::Finalized{"r"});
  expect_told_apart();
  s.Restart();
  expect_told_apart();
}

TEST(OutcomeTest, TroubleWithTheRecordReachesWatchersBeforeTheFinalStateDoes) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.seeds = 1});
  PoolView::Cursor cursor{"r"};
  const auto news = [&] { return s.pool().AwaitNews(&cursor, 0); };
  ASSERT_OK(news().status());
  s.Succeed("r/train_0");
  EXPECT_TRUE(absl::IsDeadlineExceeded(news().status()));

  s.Do(core::RecordTroubled{"r", 0, "room on the disk"});
  const RunView troubled = news().value().view;
  EXPECT_EQ(troubled.Header().state(), pb::STATE_RUNNING);
  EXPECT_EQ(troubled.Header().waiting_for(), "room on the disk");
  EXPECT_EQ(troubled.SavedHeader().waiting_for(), "");
  EXPECT_TRUE(absl::IsDeadlineExceeded(news().status()));

  s.Do(core::RecordTroubled{"r"});
  s.Do(core::Finalized{"r"});
  const pb::Run last = news().value().view.Header();
  EXPECT_EQ(last.state(), pb::STATE_SUCCEEDED);
  EXPECT_EQ(last.waiting_for(), "");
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
