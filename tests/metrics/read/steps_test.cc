// Which step a value is at, and what a step that repeats or goes back means.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/metrics/read/seed_fixture.h"

namespace seedbed::metrics {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using StepsTest = SeedMetricsTest;

TEST_F(StepsTest, ValuesAtOneStepAreSamples) {
  Write("m.jsonl", R"({"step": 1, "a": 1, "b": 2}
{"step": 1, "a": 1}
)");
  EXPECT_EQ(Read("a"), (Points{{1, 1}}));
  const uint64_t revision = seed_->Find("a")->revision;
  Append("m.jsonl", "{\"step\": 1, \"a\": 4}\n{\"step\": 2, \"a\": 5}\n");
  EXPECT_EQ(Read("a"), (Points{{1, 2}, {2, 5}}));
  EXPECT_NE(seed_->Find("a")->revision, revision);
  EXPECT_EQ(Values("a"), (Points{{1, 1}, {1, 1}, {1, 4}, {2, 5}}));
  EXPECT_EQ(Values("b"), (Points{{1, 2}}));
  EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());
}

TEST_F(StepsTest, AResumeDropsSamplesTooAndTheyAreCounted) {
  Write("m.csv", "step,a\n1,1\n2,2\n2,4\n3,5\n2,7\n2,9\n3,oops\n");
  EXPECT_EQ(Values("a"), (Points{{1, 1}, {2, 7}, {2, 9}}));
  EXPECT_EQ(Read("a"), (Points{{1, 1}, {2, 8}}));
  EXPECT_EQ(seed_->Find("a")->skipped, 4);
  EXPECT_EQ(seed_->Find("a")->file, "m.csv");
  EXPECT_EQ(seed_->rewinds(), 1);
}

TEST_F(StepsTest, AnotherAttemptsValueIsNoSample) {
  Write("version_0/m.csv", "step,a\n1,1\n2,2\n");
  Write("version_1/m.csv", "step,a\n2,6\n");
  Write("header.csv", "step,b\n2,2\nstep,b\n2,6\n");
  Write("appended.csv", "step,c\n1,1\n2,2\n2,6\n");
  Write("episodes.jsonl", "{\"step\":1,\"d\":1}\n{\"step\":1,\"d\":3}\n{\"step\":2,\"d\":4}\n");
  EXPECT_EQ(Values("a"), (Points{{1, 1}, {2, 6}}));
  EXPECT_EQ(Values("b"), (Points{{2, 6}}));
  Follow({.restarts = 1});
  EXPECT_EQ(Values("c"), (Points{{1, 1}, {2, 6}}));
  // A second repeat is more than one restart explains.
  Append("episodes.jsonl", "{\"step\":2,\"d\":6}\n");
  EXPECT_EQ(Values("d"), (Points{{1, 1}, {1, 3}, {2, 4}, {2, 6}}));
  EXPECT_EQ(Read("d"), (Points{{1, 2}, {2, 5}}));
  EXPECT_EQ(seed_->Find("d")->skipped, 0);
}

TEST_F(StepsTest, DiffusionPolicyAndTheTrainerWriteAStepAgainToReplaceIt) {
  Write("logs.json.txt", "{\"global_step\": 1, \"a\": 1}\n{\"global_step\": 1, \"a\": 3}\n");
  Write("trainer_state.json", R"({"log_history": [{"b": 1, "step": 5}, {"b": 3, "step": 5}]})");
  EXPECT_EQ(Values("a"), (Points{{1, 3}}));
  EXPECT_EQ(Values("b"), (Points{{5, 3}}));
}

TEST_F(StepsTest, RowsOnTwoScalesOfOneFieldSurviveEachOtherAndAResume) {
  Write("m.csv",
        "step,loss,acc,time\n50,9,,1\n100,8,,1\n1,,10,7\n150,7,,1\n200,6,,1\n2,,20,7\n"
        "150,5,,1\n200,4,,1\n2,,30,7\n");
  const Points loss = {{50, 9}, {100, 8}, {150, 5}, {200, 4}};
  const Points acc = {{1, 10}, {2, 30}};
  EXPECT_EQ(Values("loss"), loss);
  EXPECT_EQ(Values("acc"), acc);
  EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());
  Follow({.keys = {"loss"}});
  EXPECT_EQ(Values("loss"), loss);
  Follow({.keys = {"acc"}});
  EXPECT_EQ(Values("acc"), acc);
  Follow({.keys = {"time"}});
  EXPECT_EQ(Values("time"), (Points{{50, 1}, {100, 1}, {150, 1}, {200, 1}}));
  EXPECT_THAT(seed_->TakeWarnings(),
              ElementsAre(AllOf(HasSubstr("two kinds"), HasSubstr("--step-key"))));
}

TEST_F(StepsTest, EachKindOfRowMayHaveItsOwnCounter) {
  Write("m.csv", "iter,step,epoch,loss,acc,f1\n10,,,9,,\n,1,,,5,\n20,,,8,,\n,2,,,6,\n30,,,7,,\n");
  Write("n.csv", "iter,epoch,a,b\n10,0,9,\n,0,,1\n20,1,8,\n,1,,2\n");
  EXPECT_EQ(Values("loss"), (Points{{10, 9}, {20, 8}, {30, 7}}));
  EXPECT_EQ(Values("acc"), (Points{{1, 5}, {2, 6}}));
  EXPECT_EQ(Values("b"), (Points{{10, 1}, {20, 2}}));
  EXPECT_EQ(seed_->rewinds(), 0);
}

TEST_F(StepsTest, TheFinestFieldThatTrulyCountsIsTheStep) {
  struct Case {
    std::string table;
    std::string step_key;
    Points expected;
  };
  for (const Case& one : std::vector<Case>{
           {"Epoch,TotalEnvInteracts,x\n0,40,1\n1,80,2\n", "TotalEnvInteracts", {{40, 1}, {80, 2}}},
           {"epoch,n_updates,x\n0,5,1\n0,9,2\n1,12,3\n", "n_updates", {{5, 1}, {9, 2}, {12, 3}}},
           {"epoch,batch,x\n0,1,1\n0,2,2\n1,1,3\n", "batch", {{1, 1}, {2, 2}, {3, 3}}},
           {"total_frames,x\n10,1\n20,2\n10,3\n", "total_frames", {{10, 3}}},
           // Lengths, a setting and a fraction.
           {"episode,steps,x\n1,10,1\n2,30,2\n3,20,3\n", "episode", {{1, 1}, {2, 2}, {3, 3}}},
           {"episode,step,x\n1,10,1\n2,30,2\n3,20,3\n", "episode", {{1, 1}, {2, 2}, {3, 3}}},
           {"steps,x\n10,1\n30,2\n20,3\n", "", {{0, 1}, {1, 2}, {2, 3}}},
           {"epoch,num_steps,x\n1,128,1\n2,128,2\n", "epoch", {{1, 1}, {2, 2}}},
           {"epoch,x\n1,1\n1.5,2\n2,3\n", "", {{0, 1}, {1, 2}, {2, 3}}},
           {"episode,step,x\n1,10,1\n2,10,3\n3,20,4\n", "step", {{10, 1}, {10, 3}, {20, 4}}}}) {
    Write("m.csv", one.table);
    for (const std::vector<std::string>& keys : {std::vector<std::string>{}, {"x"}}) {
      Follow({.keys = keys});
      EXPECT_EQ(Values("x"), one.expected) << one.table;
      EXPECT_EQ(seed_->Find("x")->step_key, one.step_key) << one.table;
    }
  }
}

TEST_F(StepsTest, AmbiguityNamesTheStepKeyWhichSettlesIt) {
  Write("m.csv", "epoch,n,loss\n0,1,4\n0,2,2\n1,3,1\n");
  EXPECT_EQ(Read("loss"), (Points{{0, 3}, {1, 1}}));
  EXPECT_THAT(seed_->TakeWarnings(),
              ElementsAre(AllOf(HasSubstr("averaged"), HasSubstr("--step-key"))));
  Follow({.step_key = "n"});
  EXPECT_EQ(Read("loss"), (Points{{1, 4}, {2, 2}, {3, 1}}));
  EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());
  Follow({.step_key = "typo"});
  seed_->Poll();
  EXPECT_THAT(seed_->TakeWarnings(), testing::Contains(HasSubstr("'typo', so 'epoch' is used")));

  Write("m.csv", "step,loss\n1,1\n2,1\n1,1\n2,1\n1,1\n2,1\n1,1\n");
  Follow({});
  seed_->Poll();
  EXPECT_THAT(seed_->TakeWarnings(),
              ElementsAre(AllOf(HasSubstr("keeps going back"), HasSubstr("--step-key"))));
}

}  // namespace
}  // namespace seedbed::metrics
