// SIM_FIRST and SIM_COUNT choose the seeds.
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "tests/sim/world.h"
#include "tests/support/sandbox.h"

namespace seedbed::sim {
namespace {

uint64_t Setting(const char* name, uint64_t usual) {
  uint64_t value = 0;
  return absl::SimpleAtoi(GetEnv(name).value_or(""), &value) ? value : usual;
}

// Whether some seed shows that promise broken.
bool Catches(Sabotage sabotage, absl::string_view promise) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    if (absl::StrContains(Simulate(seed, sabotage), promise)) return true;
  }
  return false;
}

TEST(SimulationTest, PromisesHoldUnderFaults) {
  const uint64_t first = Setting("SIM_FIRST", 0);
  const uint64_t count = Setting("SIM_COUNT", 1000);
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const std::string broken = Simulate(seed);
    if (broken.empty()) continue;
    PrintTrace(seed);
    FAIL() << broken << "\nreplay with SIM_FIRST=" << seed << " SIM_COUNT=1";
  }
}

TEST(SimulationTest, CatchesSendingBeforeTheCommit) {
  EXPECT_TRUE(Catches(Sabotage::kSendBeforeCommit, "one key was started twice"));
}

TEST(SimulationTest, CatchesIgnoredExitRecords) {
  EXPECT_TRUE(Catches(Sabotage::kIgnoreExitRecords, "a seed that had succeeded ran again"));
}

TEST(SimulationTest, CatchesSpawningBeforeRecording) {
  EXPECT_TRUE(Catches(Sabotage::kRecordLate, "one key was started twice"));
}

TEST(SimulationTest, CatchesAMissingPathTakenForASilentLease) {
  EXPECT_TRUE(Catches(Sabotage::kTrustMissingPaths, "a task had two live attempts"));
}

TEST(SimulationTest, CatchesACopyTakenForARepeat) {
  EXPECT_TRUE(
      Catches(Sabotage::kTakeCopyForRepeat, "a success was reported that never happened there"));
}

TEST(SimulationTest, CatchesTrainersThatAreNotFrozen) {
  EXPECT_TRUE(Catches(Sabotage::kNoFreezing, "a task had two live attempts"));
}

TEST(SimulationTest, CatchesAForgottenPause) {
  EXPECT_TRUE(Catches(Sabotage::kForgetPauses, "a paused run started something"));
}

TEST(SimulationTest, CatchesARedoThatIsDoneTwice) {
  EXPECT_TRUE(Catches(Sabotage::kRepeatAmendments, "a seed that had succeeded ran again"));
}

TEST(SimulationTest, CatchesAChangeThatUndoesAnother) {
  EXPECT_TRUE(Catches(Sabotage::kIgnoreRevisions, "a change was lost"));
}

TEST(SimulationTest, CatchesARedoAmongOldFiles) {
  EXPECT_TRUE(Catches(Sabotage::kLeaveOldFiles, "a redone seed started among its old files"));
}

TEST(SimulationTest, CatchesASupersededAttemptWritingHome) {
  EXPECT_TRUE(
      Catches(Sabotage::kAdmitAnyAttempt, "a seed's files came from two lines of attempts"));
}

TEST(SimulationTest, CatchesASuccessWhoseFilesAreNotAtHome) {
  EXPECT_TRUE(Catches(Sabotage::kEndBeforeDelivery, "a succeeded seed's files are not whole"));
}

}  // namespace
}  // namespace seedbed::sim
