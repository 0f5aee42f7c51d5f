// A verdict's sentence is quoted alone, so it must not mislead alone.
#include <cmath>

#include "tests/metrics/report/report_test.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Verdicts = ReportTest;

TEST_F(Verdicts, TheNameSaysWhichWayIsBetterOrNothingIsCalledBetter) {
  for (const std::string key : {"ms_per_step", "valLoss", "ece", "cost", "novelty"}) {
    WriteSeeds(key + "/a", {1, 2, 3, 4}, key);
    WriteSeeds(key + "/b", {11, 12, 13, 14}, key);
    if (key != "novelty") {
      EXPECT_THAT(Verdict({key}), HasSubstr("which is worse"));
    }
  }
  EXPECT_THAT(Report({"novelty"}).out,
              AllOf(HasSubstr("higher by 10"), HasSubstr("--minimize or --maximize"),
                    Not(HasSubstr("better")), Not(HasSubstr("worse"))));
  EXPECT_THAT(Verdict({"novelty", "--maximize"}), HasSubstr("which is better."));
}

TEST_F(Verdicts, WithNoKeyNamedAFindingAllowsForEveryMetric) {
  for (int seed = 0; seed < 4; ++seed) {
    const auto write = [&](const char* variant, double lead) {
      box_.Write(
          absl::StrCat("run/", variant, "/train_", seed, "/m.csv"),
          absl::StrCat("step,score,x,y\n1,", seed + lead, ",", seed, ",", (seed * 1.1), "\n"));
    };
    write("a", 0);
    write("b", 2.5);
  }
  const Json unnamed = ReportAsJson({"run"})["comparisons"].at(0);
  EXPECT_LT(unnamed["p_adjusted"].as_number(), 0.05);
  EXPECT_EQ(unnamed["p_adjusted_all"].as_number(), 3 * unnamed["p_value"].as_number());
  EXPECT_EQ(unnamed["significant"], Json(false));
  EXPECT_THAT(Report({"run"}).out,
              AllOf(HasSubstr("on score: not distinguishable"), Not(HasSubstr("on x:")),
                    HasSubstr("looking at 3 metrics")));
  EXPECT_THAT(Verdict({"run", "--key", "score"}), HasSubstr("which is better"));
}

TEST_F(Verdicts, PairingIsPointedOutOnlyWhereItWouldHelp) {
  WriteSeeds("shared/a", {10, 50, 30, 70, 20, 60, 40, 80});
  WriteSeeds("shared/b", {12, 51, 33, 72, 21, 63, 42, 81});
  EXPECT_THAT(Report({"shared"}).out, HasSubstr("fewer seeds with --paired"));
  EXPECT_GT(ReportAsJson({"shared"})["seed_correlation"].as_number(), 0.9);
  EXPECT_THAT(Report({"shared", "--paired"}).out, Not(HasSubstr("with --paired")));
  WriteSeeds("shared/b", {912, 951, 933, 972, 921, 963, 942, 981});
  EXPECT_THAT(Report({"shared"}).out, Not(HasSubstr("--paired")));
  WriteSeeds("shared/b", {51, 12, 72, 33, 81, 42, 21, 63});
  EXPECT_THAT(Report({"shared"}).out, Not(HasSubstr("--paired")));
}

TEST_F(Verdicts, SeedsThatDivergedOrFailedAreRankedLast) {
  WriteSeeds("run/a", {1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6});
  WriteSeeds("run/b", {11, 12, 13, 14, 15, 16, NAN, NAN, NAN, NAN, NAN, NAN});
  const Json diverged = ReportAsJson({"run"})["comparisons"].at(0);
  EXPECT_EQ(diverged["probability_of_improvement"], Json(1.0));
  EXPECT_EQ(diverged["probability_of_improvement_all"], Json(0.5));
  EXPECT_THAT(diverged["verdict"].as_string(),
              HasSubstr("among the 6 that finished of its 12, and P(better) is 0.50"));

  // One of four failed on each side, and a cancelled seed says nothing: (9 + 3 + 1/2) of 16 pairs.
  box_.Write(
      "run/run.json",
      Record({"a", "b"}, {"succeeded", "succeeded", "succeeded", "failed", "cancelled"}).Dump());
  EXPECT_EQ(ReportAsJson({"run"})["comparisons"].at(0)["probability_of_improvement_all"],
            Json(12.5 / 16));
}

TEST_F(Verdicts, TheSentenceSaysIfOneTrainedLongerOrItsBestWasPicked) {
  for (int seed = 0; seed < 4; ++seed) {
    WriteCurve(absl::StrCat("run/a/train_", seed), {0, 1.0 + seed});
    WriteCurve(absl::StrCat("run/b/train_", seed), {0, 1.5 + seed, 9, 20.0 + seed});
  }
  EXPECT_THAT(Verdict({"run"}),
              HasSubstr("better; but it trained for 40 steps and the baseline for 20."));
  EXPECT_THAT(Verdict({"run", "--reduce", "at:20"}),
              AllOf(HasSubstr("not distinguishable"), Not(HasSubstr("but"))));
  EXPECT_THAT(Verdict({"run", "--reduce", "max"}),
              HasSubstr("--reduce max picks each seed's extreme"));
}

TEST_F(Verdicts, TheSentenceSaysIfSeedsWereAddedAfterALook) {
  ASSERT_THAT(
      box_.Seedbed({"run", "--run-dir", "run", "--local-gpus", "0", "--no-monitor", "--seeds",
                    "1,2", "--vary", "v=1,9", "--", "sh", "-c", "echo score={v}.{seed}"}),
      ExitsWith(0));
  EXPECT_THAT(Verdict({"run"}), Not(HasSubstr("added")));
  ASSERT_THAT(box_.Seedbed({"resume", "run", "--local-gpus", "0", "--add-seeds", "3"}),
              ExitsWith(0));
  EXPECT_THAT(Verdict({"run"}), HasSubstr("but seeds were added after a look"));

  Json released = box_.ReadJson("run/run.json");
  released.Set("batches", 0);
  box_.Write("run/run.json", released.Dump());
  EXPECT_THAT(Verdict({"run"}), HasSubstr("but seeds were added after a look"));
}

TEST_F(Verdicts, ConstantSidesGetTheExactTest) {
  for (const auto& [seeds, p] :
       {std::pair(10, 2 / 184'756.0), std::pair(12, 2 / 2'704'156.0), std::pair(3, 0.1)}) {
    const std::string run = absl::StrCat("run", seeds);
    WriteSeeds(run + "/a", std::vector<double>(seeds, 0));
    WriteSeeds(run + "/b", std::vector<double>(seeds, 1));
    const Json comparison = ReportAsJson({run})["comparisons"].at(0);
    EXPECT_NEAR(comparison["p_adjusted"].as_number() / p, 1, 1e-12);
    EXPECT_THAT(comparison["verdict"].as_string(),
                AllOf(HasSubstr("exact p = "),
                      HasSubstr(seeds > 3 ? "which is better" : "not distinguishable")));
  }
}

TEST_F(Verdicts, TheMeanCurveIsOfTheTablesSeedsAndEndsOnItsMean) {
  box_.Write("run/train_0/m.csv", "step,score\n200,-900\n400,-500\n600,-400\n");
  box_.Write("run/train_1/m.csv", "step,score\n210,-800\n420,-600\n630,-100\n");
  box_.Write("run/train_2/m.csv", "step,score\n200,-100\n400,NaN\n");
  ASSERT_THAT(box_.Seedbed({"plot", "run", "--script", "figure"}), ExitsWith(0));
  const Json::Array marks =
      box_.ReadJson("figure/data.json")["panels"].at(0)["lines"].at(0)["marks"].as_array();
  ASSERT_FALSE(marks.empty());
  EXPECT_EQ(marks.front().at(0), Json(210));
  EXPECT_EQ(marks.back().at(1), Json(-250.0));
  EXPECT_EQ(ReportAsJson({"run"})["variants"].at(0)["metrics"]["score"]["mean"], Json(-250.0));
}

TEST_F(Verdicts, AStoppingRuleTakesTheTestsOfItsOwnRunAlone) {
  WriteSeeds("x", {1, 2, 3, 4});
  WriteSeeds("y", {11, 12, 13, 14});
  WriteSeeds("run/a", {1, 2, 3});
  WriteSeeds("run/b", {3, 4, 5});
  Json record = Record({"a", "b"}, {"succeeded", "succeeded", "succeeded"});
  record.Set("monitor_keys", Json::Array{"score"});
  record.Set("verdicts",
             ParseJson(R"([{"variant": "b", "baseline": "a", "result": "undecided"}])"));
  box_.Write("run/run.json", record.Dump());
  const Json comparisons = ReportAsJson({"x", "y", "run"})["comparisons"];
  EXPECT_THAT(comparisons.at(0)["verdict"].as_string(),
              HasSubstr("y against x on score: higher by 10"));
  EXPECT_EQ(comparisons.at(0)["p_adjusted"], comparisons.at(0)["p_value"]);
  EXPECT_EQ(comparisons.at(1)["sequential_result"], Json("untested"));
}

TEST_F(Verdicts, ABaselineWhoseSeedsAllFailedKeepsItsRow) {
  WriteSeeds("run/b", {1, 2});
  WriteSeeds("run/c", {3, 4});
  Json record = Record({"a"}, {"failed", "failed"});
  Json tasks = record["tasks"];
  const Json others = Record({"b", "c"}, {"succeeded", "succeeded"});
  for (const Json& task : others["tasks"].as_array()) tasks.Append(task);
  record.Set("tasks", tasks);
  box_.Write("run/run.json", record.Dump());
  const ProcessResult result = Report({"run"});
  EXPECT_THAT(result.out, HasSubstr("0 of 2"));
  EXPECT_THAT(result.err,
              HasSubstr("nothing is compared with it; pass --baseline b, or --include-unfinished"));
  EXPECT_THAT(Report({"run", "--format", "csv"}).out, HasSubstr("\nscore,a,0,2,"));
  EXPECT_THAT(Verdict({"run", "--baseline", "b"}), HasSubstr("c against b"));
}

TEST_F(Verdicts, PairingFindsWhatTheSeedsOwnLuckHides) {
  WriteSeeds("run/a", {10, 20, 30, 40, 50});
  WriteSeeds("run/b", {11, 22, 33, 42, NAN});
  EXPECT_THAT(Verdict({"run"}), HasSubstr("not distinguishable"));
  const Json paired = ReportAsJson({"run", "--paired"})["comparisons"].at(0);
  // The differences 1, 2, 3 and 2 have a mean of 2 and a variance of 2/3.
  EXPECT_NEAR(paired["t"].as_number(), std::sqrt(24.0), 1e-12);
  EXPECT_EQ(paired["df"], Json(3.0));
  EXPECT_EQ(paired["p_adjusted"], paired["p_paired"]);
  EXPECT_THAT(paired["verdict"].as_string(),
              HasSubstr("higher by 2 at 4 paired seeds (p = 0.016)"));

  WriteSeeds("run/b", {11, 21, 31, 41, 51});
  EXPECT_THAT(Verdict({"run", "--paired"}),
              HasSubstr("not distinguishable at 5 paired seeds (exact p = 0.062)"));
}

TEST_F(Verdicts, ValidationChoosesTheStepOfTheTestScore) {
  box_.Write("run/train_0/m.csv", "step,val,test\n1,5,10\n2,9,20\n3,7,99\n");
  box_.Write("run/train_1/m.csv", "step,val,test\n1,9,\n2,8,30\n3,7,40\n");
  const Json report = ReportAsJson({"run", "--key", "test", "--reduce", "at-max:val"});
  EXPECT_EQ(report["variants"].at(0)["metrics"]["test"]["values"], ParseJson("[20.0]"));
  EXPECT_THAT(report["warnings"].at(0).as_string(),
              HasSubstr("'test' has no value at its highest val: train_1"));
}

}  // namespace
}  // namespace seedbed
