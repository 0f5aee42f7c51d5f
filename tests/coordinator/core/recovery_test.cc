#include "tests/coordinator/core/scenario.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// One seed runs on worker a, which has just fallen silent. Worker b is idle.
class RecoveryTest : public ::testing::Test {
 protected:
  RecoveryTest() {
    s.Join("a", 1);
    s.Submit({.seeds = 1});
    s.Started("r/train_0");
    s.Join("b", 1);
    s.Do(core::WorkerDisconnected{"a"});
  }

  std::string Reason() const { return s.Record().tasks(0).attempts(0).reason(); }

  Scenario s;
  const pb::Machine a = MakeMachine("a", 1, 0);
};

TEST_F(RecoveryTest, ARenewedLeaseOutlastsAnySilence) {
  EXPECT_THAT(s.Pass(10 * Scenario::kTimeoutMs, {"r/train_0"}), IsEmpty());
  EXPECT_EQ(s.pool().Workers()[0].state(), pb::WORKER_STATE_LOST);
  EXPECT_THAT(s.Join(a, {"r/train_0"}), IsEmpty());
  EXPECT_THAT(s.Succeed("r/train_0"), ElementsAre("r succeeded"));
}

TEST_F(RecoveryTest, ASilentLeaseRestartsTheSeedAndItsLateReportIsRefused) {
  core::WorkerSaid late{"a"};
  *late.message.mutable_report() =
      core::EndedReport(s.LaunchOf("r/train_0").key(), pb::OUTCOME_SUCCEEDED, "");
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs - 1), IsEmpty());
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs / 4), ElementsAre("start r/train_0 on b"));
  EXPECT_EQ(s.Record().tasks(0).attempts(0).outcome(), pb::OUTCOME_LOST);
  s.Join(a);
  EXPECT_THAT(s.Do(late), IsEmpty());
  EXPECT_EQ(s.Record().state(), pb::STATE_RUNNING);
}

TEST_F(RecoveryTest, AnExitRecordCountsWhileTheWorkerIsCutOff) {
  const pb::AttemptKey key = s.LaunchOf("r/train_0").key();
  EXPECT_THAT(s.Do(core::LeaseChecked{
                  .key = key, .exit_record = core::EndedReport(key, pb::OUTCOME_SUCCEEDED, "")}),
              ElementsAre("r succeeded"));
}

TEST_F(RecoveryTest, AStopThatWasMissedIsSentAgain) {
  EXPECT_THAT(s.Cancel("r"), IsEmpty());
  s.Restart();
  EXPECT_THAT(s.Join(a, {"r/train_0"}), ElementsAre("stop r/train_0"));
}

TEST_F(RecoveryTest, ACancelAfterALongSilenceStillWaitsForTheWorker) {
  s.Pass(3 * Scenario::kTimeoutMs, {"r/train_0"});
  s.Cancel("r");
  s.Pass(Scenario::kTimeoutMs / 2, {"r/train_0"});
  EXPECT_FALSE(s.any_revoked());
  s.Pass(Scenario::kTimeoutMs, {"r/train_0"});
  EXPECT_TRUE(s.any_revoked());
}

TEST_F(RecoveryTest, AWorkerThatLostItsRecordsGetsNoSlotBackWhileTheKeeperLives) {
  s.Join(a, {}, "another instance");
  EXPECT_THAT(s.Submit({.id = "next", .seeds = 2}), ElementsAre("start next/train_0 on b"));
  EXPECT_THAT(s.Pass(2 * Scenario::kTimeoutMs, {"r/train_0"}), IsEmpty());
}

TEST_F(RecoveryTest, ForgettingAWorkerSkipsTheTimeout) {
  s.Forget("a");
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs * 3 / 4), ElementsAre("start r/train_0 on b"));
  EXPECT_EQ(s.pool().Workers().size(), 1);
}

TEST_F(RecoveryTest, AnUnseenLeaseGivesNothingUpAndSaysWhatWould) {
  s.HideLeases("no such file");
  EXPECT_THAT(s.Pass(10 * Scenario::kTimeoutMs), IsEmpty());
  EXPECT_THAT(Reason(), AllOf(HasSubstr("cannot see the run directory (no such file)"),
                              HasSubstr("seedbed workers forget a"), HasSubstr("cancel --force")));
  EXPECT_EQ(s.Record().waiting_for(), "train_0: " + Reason());

  s.HideLeases("");
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs - 1), IsEmpty());
  EXPECT_EQ(Reason(), "");
  EXPECT_EQ(s.Record().waiting_for(), "");
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs / 2), ElementsAre("start r/train_0 on b"));
}

TEST_F(RecoveryTest, AWorkerThatIsBackEndsTheDoubt) {
  s.HideLeases("no such file");
  s.Pass(Scenario::kTimeoutMs);
  s.Restart();
  s.Join(a, {"r/train_0"});
  EXPECT_EQ(Reason(), "");
  EXPECT_EQ(s.Record().waiting_for(), "");
}

TEST_F(RecoveryTest, ASeedGivenUpUnseenIsRevokedWhenItsDirectoryIsBack) {
  s.HideLeases("no such file");
  s.Forget("a");
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs), ElementsAre("start r/train_0 on b"));
  EXPECT_FALSE(s.any_revoked());
  s.HideLeases("");
  s.Pass(Scenario::kTimeoutMs);
  EXPECT_TRUE(s.any_revoked());
}

TEST_F(RecoveryTest, OnlyAForcedCancelEndsARunWhoseDirectoryHangs) {
  s.HangLeases();
  s.Cancel("r");
  EXPECT_THAT(s.Pass(10 * Scenario::kTimeoutMs), IsEmpty());
  EXPECT_THAT(Reason(), HasSubstr("does not answer"));
  s.Cancel("r", /*force=*/true);
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs), ElementsAre("r cancelled"));
}

TEST_F(RecoveryTest, ASilentLeaseThatCannotBeRevokedIsInDoubtToo) {
  s.FillDisk();
  EXPECT_THAT(s.Pass(10 * Scenario::kTimeoutMs), IsEmpty());
  EXPECT_THAT(Reason(), HasSubstr("no file can be written"));
  s.Forget("a");
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs), ElementsAre("start r/train_0 on b"));
}

TEST_F(RecoveryTest, ALeaseThatOutlivesItsRevocationIsShownAndNotGivenUp) {
  s.Forget("a");
  EXPECT_THAT(s.Pass(10 * Scenario::kTimeoutMs, {"r/train_0"}), IsEmpty());
  EXPECT_THAT(Reason(), HasSubstr("end its processes on worker a"));
  EXPECT_THAT(s.Pass(Scenario::kTimeoutMs), ElementsAre("start r/train_0 on b"));
}

TEST(ReconcileTest, AnAllocationsEndSettlesAnUnseenLease) {
  Scenario s;
  pb::Machine machine = MakeMachine("a", 1, 0);
  machine.set_allocation("17");
  s.Join(machine);
  s.Submit({.seeds = 1});
  s.Join("b", 1);
  s.HideLeases("no such file");
  s.Do(core::WorkerDisconnected{"a"});
  s.Do(core::AllocationEnded{"17"});
  EXPECT_THAT(s.Pass(1), ElementsAre("start r/train_0 on b"));
}

TEST(ReconcileTest, AStartThatNeverArrivedIsSentAgainUnderItsKey) {
  Scenario s;
  s.Join("a", 1);
  s.Submit({.seeds = 1});
  s.Restart();
  EXPECT_THAT(s.Join("a", 1), ElementsAre("start r/train_0 on a"));
  EXPECT_EQ(s.LaunchOf("r/train_0").key().placement(), 1);
}

TEST(ReconcileTest, RefusesATakenNameAndAnotherProtocol) {
  Scenario s;
  s.Join("a", 1);
  pb::Hello hello;
  *hello.mutable_machine() = MakeMachine("a", 1, 0);
  EXPECT_THAT(s.Refusal(core::WorkerJoined{hello}).ToString(), HasSubstr("same release"));
  hello.set_protocol(1);
  EXPECT_THAT(s.Refusal(core::WorkerJoined{hello}).ToString(), HasSubstr("another --name"));
}

}  // namespace
}  // namespace seedbed
