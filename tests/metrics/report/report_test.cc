#include "tests/metrics/report/report_test.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "metrics/report/render/render.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(ReportTest, VariantsWithTheSameValuesAreCalledIdentical) {
  WriteSeeds("run/a", {1, 2, 3});
  WriteSeeds("run/b", {1, 2, 3});
  EXPECT_THAT(Report({"run"}).out, HasSubstr("b against a on score: identical, seed for seed"));
}

TEST_F(ReportTest, TableShowsStatisticsComparisonAndVerdict) {
  WriteSeeds("run/a", {1, 2, 3});
  WriteSeeds("run/b", {2, 3, 4});
  const ProcessResult result = Report({"run"});
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(result.out, R"(Across seeds, from each seed's last value
  metric  variant  n   mean    std     95% interval  median    IQM
  score   a        3  2.000  1.000  [-0.484, 4.484]   2.000  2.000
  score   b        3  3.000  1.000   [0.516, 5.484]   3.000  3.000

Against a
  metric  variant  difference     95% interval  p (Welch)  p (Holm)  P(better)
  score   b            +1.000  [-1.267, 3.267]       0.29      0.29       0.78

b against a on score: not distinguishable at 3 seeds; a difference this size needs about 17 each.
)");
}

TEST_F(ReportTest, HolmWithholdsAFindingThatOneTestWouldMake) {
  WriteSeeds("base", {1, 2, 3});
  WriteSeeds("good", {3.5, 4.5, 5.5});
  WriteSeeds("same", {1.1, 2.1, 3.1});
  EXPECT_THAT(Report({"base", "good"}).out,
              HasSubstr("higher by 2.5 at 3 seeds (p = 0.038 if scores are normal; exact p = 0.1), "
                        "which is better."));
  EXPECT_THAT(Report({"base", "good", "--minimize"}).out, HasSubstr("which is worse"));
  const Json both =
      ReportAsJson({"good", "same", "base", "--baseline", "base"})["comparisons"].at(0);
  EXPECT_EQ(both["variant"], Json("good"));
  EXPECT_EQ(both["p_adjusted"].as_number(), 2 * both["p_value"].as_number());
  EXPECT_THAT(both["verdict"].as_string(), HasSubstr("not distinguishable"));
}

TEST_F(ReportTest, WhatIsUndefinedIsNull) {
  WriteSeeds("run/a", {1});
  WriteSeeds("run/b", {2, 3});
  const Json report = ReportAsJson({"run"});
  const Json& lone = report["variants"].at(0)["metrics"]["score"];
  EXPECT_EQ(lone["mean"], Json(1.0));
  EXPECT_EQ(*lone.Find("std"), Json());
  EXPECT_EQ(*lone.Find("ci95"), Json());
  EXPECT_EQ(*report["comparisons"].at(0).Find("p_value"), Json());
  EXPECT_THAT(report["comparisons"].at(0)["verdict"].as_string(), HasSubstr("only one seed"));
}

TEST_F(ReportTest, SeedsThatDidNotSucceedAreLeftOutAndListed) {
  WriteSeeds("run", {1, 100, 3});
  box_.Write("run/run.json", Record({""}, {"succeeded", "failed", "succeeded"}).Dump());
  const Json report = ReportAsJson({"run"});
  const Json& score = report["variants"].at(0)["metrics"]["score"];
  EXPECT_EQ(score["values"], ParseJson("[1.0, 3.0]"));
  EXPECT_EQ(score["n_expected"], Json(3));
  EXPECT_EQ(report["left_out"].at(0)["seed"], Json(43));
  EXPECT_THAT(Report({"run"}).out, AllOf(HasSubstr("2 of 3"), HasSubstr("train_1  failed")));
  EXPECT_THAT(Report({"run", "--include-unfinished"}).err,
              HasSubstr("counted though unfinished: train_1 (seed 43)"));
}

TEST_F(ReportTest, AVariantsFolderStillObeysTheRecord) {
  WriteSeeds("run/a", {1, 100});
  box_.Write("run/run.json", Record({"a", "b"}, {"succeeded", "cancelled"}).Dump());
  EXPECT_EQ(ReportAsJson({"run/a"})["variants"].at(0)["metrics"]["score"]["mean"], Json(1.0));
}

TEST_F(ReportTest, ASequentialVerdictReplacesTheNaiveTest) {
  WriteSeeds("run/a", {1, 2, 3});
  WriteSeeds("run/b", {3.5, 4.5, 5.5});
  Json record = Record({"a", "b"}, {"succeeded", "succeeded", "succeeded"});
  record.Set("monitor_keys", Json::Array{"score"});
  record.Set("verdicts",
             ParseJson(R"([{"variant": "b", "baseline": "a", "result": "undecided"}])"));
  box_.Write("run/run.json", record.Dump());
  const Json comparison = ReportAsJson({"run"})["comparisons"].at(0);
  EXPECT_EQ(comparison["sequential_result"], Json("undecided"));
  EXPECT_EQ(comparison["p_value"], Json());
  EXPECT_EQ(comparison["significant"], Json(false));
}

TEST_F(ReportTest, WarnsOfWhatWouldSpoilAnExperiment) {
  WriteCurve("run/train_0", {1, 5, 2});
  WriteCurve("run/train_1", {1, 5, 2});
  WriteCurve("run/train_2", {1, 2, NAN});
  WriteCurve("run/train_3", {1, 3});
  ASSERT_OK(MakeDirectories(box_.Path("run/train_4")));
  box_.Write("run/train_5/m.csv", "step,score\n20,1\n30,9\n20,2\n30,3\n");
  EXPECT_THAT(Report({"run"}).err,
              AllOf(HasSubstr("train_0, train_1 have identical curves for 'score'"),
                    HasSubstr("NaN or infinite in train_2, which is left out"),
                    HasSubstr("ended at different steps for 'score': train_3 at 20"),
                    HasSubstr("left out for having no 'score': train_4"),
                    HasSubstr("unbroken run: train_5"), Not(HasSubstr("biases"))));
  EXPECT_THAT(Report({"run", "--reduce", "max"}).err, HasSubstr("biases 'score'"));
}

TEST_F(ReportTest, ACounterByAnyNameAndEpisodesThatEndUnevenlyRaiseNoAlarm) {
  const std::string header = "step,return,games\n";
  box_.Write("run/train_0/m.csv", header + "9,1,1\n30,5,2\n40,2,3\n75,4,4\n90,3,5\n");
  box_.Write("run/train_1/m.csv", header + "20,2,1\n35,4,2\n60,1,3\n70,6,4\n99,5,5\n");
  box_.Write("run/train_0/monitor.csv", "r,l\n1,1\n2,2\n");
  box_.Write("run/train_1/monitor.csv", "r,l\n3,3\n");
  EXPECT_EQ(Report({"run"}).err, "");
}

TEST_F(ReportTest, ASharedScheduleOrSaturatedScoreIsNoIdenticalCurve) {
  box_.Write("run/train_0/m.csv", "step,lr,acc,loss\n1,3,1,5\n2,2,1,4\n3,1,1,3\n");
  box_.Write("run/train_1/m.csv", "step,lr,acc,loss\n1,3,1,6\n2,2,1,4\n3,1,1,2\n");
  EXPECT_EQ(Report({"run"}).err, "");
  WriteSeeds("stuck", {0.5, 0.5, 0.5});
  EXPECT_THAT(Report({"stuck"}).err, HasSubstr("the seed may not be reaching the trainer"));
}

TEST_F(ReportTest, NamesStayTextInEveryFormat) {
  WriteSeeds("run", {1, 2}, "=1+</script><b>|\\end{x}_%\x1B[31m\n*");
  const auto as = [&](const std::string& format) {
    return Report({"run", "--format", format}).out;
  };
  EXPECT_THAT(as("table"), HasSubstr("=1+</script><b>|\\end{x}_% *"));
  EXPECT_THAT(as("csv"), HasSubstr("\n'=1+</script>"));
  EXPECT_THAT(as("markdown"), HasSubstr(R"(| =1+&lt;/script&gt;&lt;b&gt;\|\\end{x}\_% \* |)"));
  EXPECT_THAT(as("latex"), HasSubstr(R"(\textbar{}\textbackslash{}end\{x\}\_\% {*} & 2 &)"));
  EXPECT_THAT(as("html"),
              AllOf(HasSubstr("<td>=1+&lt;/script&gt;&lt;b&gt;"), Not(HasSubstr("<b>"))));
}

TEST_F(ReportTest, BadRequestsSayWhatWouldWork) {
  WriteSeeds("run/a", {1, 2});
  WriteSeeds("run/b", {1, 2});
  for (const auto& [args, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"run", "--key", "scor"}, "the keys seen are score"},
           {{"run", "--reduce", "best"}, "use last, max, min or mean-last:N"},
           {{"run", "--format", "htm"}, "did you mean 'html'?"},
           {{"run", "--baseline", "c"}, "is none of a, b"},
           {{"run", "--timing"}, "no timing was found"},
           {{"run", "--metrics-from", "/abs.csv"}, "within each seed's directory"},
           {{"run/a/train_0"}, "no folders named train_0"}}) {
    const ProcessResult result = Report(args);
    EXPECT_EQ(result.exit_code, 2) << result;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST_F(ReportTest, TimingComesFromTotalsOrFromIterations) {
  box_.Write("run/a/train_0/t.json",
             R"({"wall_sec": 10, "totals": {"env/step": {"total_sec": 4, "calls": 100}}})");
  box_.Write("run/a/train_1/t.json",
             R"({"wall_sec": 10, "totals": {"env/step": {"total_sec": 6, "calls": 100}}})");
  box_.Write("run/b/train_0/m.csv", "step,prof/update,prof/update_calls\n1,0.5,4\n2,1.5,4\n");
  EXPECT_EQ(Report({"run", "--timing"}).out,
            R"(Time by component, as mean ± standard deviation across seeds
  variant  component    n        seconds  calls      ms a call  % of wall time
  a        env/step     2  5.000 ± 1.414    100  50.00 ± 14.14   50.00 ± 14.14
  a        (wall time)  2             10                                   100
  b        update       1              2      8            250               -
)");
}

TEST_F(ReportTest, TheAblationExampleTimesATrainerAsItIs) {
  box_.SetEnv("PYTHONDONTWRITEBYTECODE", "1");
  const ProcessResult trained =
      box_.Run({"python3", SourcePath("configs/ablation/timed.py"), "--out", "run/train_0",
                "--time", "score", SourcePath("configs/cartpole/train.py"), "--seed", "1", "--out",
                "run/train_0", "--epochs", "2", "--population", "3"});
  ASSERT_EQ(trained.exit_code, 0) << trained;
  const Json part = ReportAsJson({"run", "--timing", "-k", "test/mean_score"})["variants"]
                        .at(0)["timing"]["components"]
                        .at(0);
  EXPECT_EQ(part["name"], Json("score"));
  EXPECT_EQ(part["calls"]["mean"], Json(8.0));
}

TEST_F(ReportTest, BriefHasTheMainKeysAndIsEmptyWithoutAny) {
  box_.Write("quiet/logs/train_0.stdout.txt", "starting with seed=42\n");
  ASSERT_OK(MakeDirectories(box_.Path("quiet/train_0")));
  EXPECT_EQ(report::BriefReport(box_.Path("quiet")), "");

  box_.Write("run/train_0/m.csv", "step,lr,acc\n1,3,0.5\n");
  box_.Write("run/train_1/m.csv", "step,lr,acc\n1,3,0.7\n");
  EXPECT_THAT(report::BriefReport(box_.Path("run")),
              AllOf(HasSubstr("acc     2  0.6000"), Not(HasSubstr("lr"))));
}

TEST_F(ReportTest, AFolderOfRunsLeavesOutWhatEachRecordSaysFailed) {
  WriteSeeds("runs/x", {1, 2, -100});
  box_.Write("runs/x/run.json", Record({""}, {"succeeded", "succeeded", "failed"}).Dump());
  WriteSeeds("runs/y/a", {3, 4});
  box_.Write("runs/y/run.json", Record({"a"}, {"succeeded", "succeeded"}).Dump());
  box_.Write("runs/notes/todo.txt", "");
  const Json report = ReportAsJson({"runs"});
  ASSERT_EQ(report["variants"].as_array().size(), 2);
  EXPECT_EQ(report["variants"].at(0)["metrics"]["score"]["mean"].as_number(), 1.5);
  EXPECT_EQ(report["variants"].at(1)["name"], Json("y/a"));
  EXPECT_EQ(report["left_out"].at(0)["name"], Json("train_2"));
  EXPECT_EQ(report["comparisons"].at(0)["minimize"], Json(false));
  EXPECT_THAT(Report({"runs", "--key=scor"}).err, Not(HasSubstr("--include-unfinished")));
}

TEST_F(ReportTest, TwoFormatsAtOnceAreRefused) {
  WriteSeeds("run", {1, 2});
  const ProcessResult result = Report({"run", "--json", "--format=csv"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("disagree"));
}

TEST_F(ReportTest, OneRunsMonitorKeyDoesNotHideAnothersMetrics) {
  WriteSeeds("a", {1, 2}, "acc");
  WriteSeeds("b", {3, 4}, "other");
  Json record = Record({""}, {"succeeded", "succeeded"});
  record.Set("monitor_keys", Json::Array{"other"});
  box_.Write("b/run.json", record.Dump());
  EXPECT_EQ(ReportAsJson({"a", "b"})["variants"].at(0)["metrics"]["acc"]["n"], Json(2));
}

}  // namespace
}  // namespace seedbed
