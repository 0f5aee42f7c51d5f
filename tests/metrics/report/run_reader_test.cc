#include "metrics/report/run_reader.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/rundir/layout.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/sandbox.h"

namespace seedbed::metrics {
namespace {

class RunReaderTest : public ::testing::Test {
 protected:
  // Its score is its number and then ten more, and it prints another key.
  void AddSeed(pb::State state) {
    const int index = run_.tasks_size();
    pb::Task& task = *run_.add_tasks();
    task.set_id(index);
    task.set_name(SeedName(index));
    task.set_state(state);
    task.add_attempts();
    PlaceTask(box_.Path("run"), &task);
    WriteScores(index, absl::StrCat("1,", index, "\n2,", index + 10, "\n"));
    box_.Write(absl::StrCat("run/logs/", task.name(), ".stdout.txt"), "step=1 success=0.5\n");
  }

  void WriteScores(int index, const std::string& rows) {
    box_.Write(absl::StrCat("run/", SeedName(index), "/metrics.csv"), "step,score\n" + rows);
  }

  RunReader::Answer Ask(const std::string& key, const std::string& reduce, int64_t deadline_ms) {
    reader_.Refresh(run_, deadline_ms);
    return reader_.Ask(run_, {{key}, *Reduction::Parse(reduce)}, deadline_ms);
  }

  std::vector<double> Scores(const std::string& key, const std::string& reduce = "last") {
    std::vector<double> scores;
    for (const auto& [id, content] : Ask(key, reduce, kNever).contents) {
      scores.push_back(content.series.at(key).score.value_or(Point()).value);
    }
    return scores;
  }

  Sandbox box_;
  pb::Run run_;
  RunReader reader_;
};

TEST_F(RunReaderTest, ACallThatIsOutOfTimeReadsOneSeedAndTheNextGoesOn) {
  for (int i = 0; i < 3; ++i) AddSeed(pb::STATE_SUCCEEDED);
  for (size_t call = 1; call <= 3; ++call) {
    const RunReader::Answer answer = Ask("score", "last", /*deadline_ms=*/0);
    EXPECT_EQ(answer.seeds_read, call);
    EXPECT_EQ(answer.complete(), call == 3);
  }
}

TEST_F(RunReaderTest, AnswersForAnyReductionAndForAKeyThatIsOnlyPrinted) {
  AddSeed(pb::STATE_SUCCEEDED);
  AddSeed(pb::STATE_RUNNING);
  EXPECT_THAT(Scores("score"), ::testing::ElementsAre(10, 11));
  EXPECT_THAT(Scores("score", "min"), ::testing::ElementsAre(0, 1));
  EXPECT_THAT(Scores("score", "mean-last:2"), ::testing::ElementsAre(5, 6));
  EXPECT_THAT(reader_.Keys(), ::testing::ElementsAre("score"));
  EXPECT_THAT(Scores("success"), ::testing::ElementsAre(0.5, 0.5));
}

TEST_F(RunReaderTest, SeesAChangeToTheFilesOfAnySeed) {
  AddSeed(pb::STATE_SUCCEEDED);
  AddSeed(pb::STATE_RUNNING);
  for (const double score : {7, 8, 9}) {
    for (int i = 0; i < 2; ++i) WriteScores(i, absl::StrCat("1,", score, "\n"));
    EXPECT_THAT(Scores("score"), ::testing::ElementsAre(score, score));
    EXPECT_THAT(Scores("score", "at:1"), ::testing::ElementsAre(score, score));
  }
}

}  // namespace
}  // namespace seedbed::metrics
