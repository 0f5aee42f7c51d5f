// Methods on problems: the table, the statistics across them, and the files that they come in.
#include <cmath>
#include <utility>

#include "absl/strings/str_replace.h"
#include "tests/metrics/expectations.h"
#include "tests/metrics/report/report_test.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kTwoGames[] = R"(algo,game,seed,score
spr,Alien,1,800
spr,Alien,2,900
spr,Boxing,1,30
spr,Boxing,2,40
iris,Alien,1,400
iris,Alien,2,440
iris,Boxing,1,70
iris,Boxing,2,72
)";

class Problems : public ReportTest {
 protected:
  Problems() {
    box_.Write("scores.csv", kTwoGames);
    box_.Write("bounds.csv", "game,low,high\nAlien,200,1200\nBoxing,0,100\n");
  }

  Json Suite(std::vector<std::string> args) {
    args.insert(args.end(), {"--normalize", "bounds.csv"});
    return ReportAsJson(args)["suite"];
  }
};

TEST_F(Problems, MethodsAreComparedOnlyWithinAProblem) {
  const Json report = ReportAsJson({"scores.csv"});
  EXPECT_EQ(report["variants"].at(3)["coordinates"],
            ParseJson(R"({"algo": "iris", "game": "Boxing"})"));
  ASSERT_EQ(report["comparisons"].as_array().size(), 2);
  EXPECT_EQ(report["comparisons"].at(1)["baseline"], Json("algo=spr,game=Boxing"));
  EXPECT_EQ(report["comparisons"].at(1)["within"], Json("Boxing"));
  EXPECT_EQ(report["suite"]["methods"].at(0)["iqm"], Json());
  EXPECT_THAT(Report({"scores.csv"}).out, HasSubstr("only within each game, as with --by game"));
  EXPECT_EQ(ReportAsJson({"scores.csv", "--by", "none"})["comparisons"].as_array().size(), 3);
  for (const char* name : {"algo=iris", "iris", "algo=iris,game=Boxing"}) {
    EXPECT_THAT(Verdict({"scores.csv", "--baseline", name}),
                HasSubstr("algo=spr,game=Alien against algo=iris,game=Alien"));
  }
}

TEST_F(Problems, EveryFormatMarksTheBest) {
  const auto as = [&](const char* format) {
    return Report({"scores.csv", "--format", format}).out;
  };
  EXPECT_THAT(as("table"), HasSubstr(R"(
  game           spr          iris
  Alien    850 ± 71 *    420 ± 28
  Boxing  35.0 ± 7.1    71.0 ± 1.4 *
)"));
  EXPECT_THAT(as("markdown"), HasSubstr("| Alien | **850 ± 71** | 420 ± 28 |"));
  EXPECT_THAT(
      as("latex"),
      HasSubstr(R"(Alien & \textbf{850 $\pm$ 71}\phantom{0} & 420 $\pm$ 28\phantom{0} \\)"));
  EXPECT_THAT(as("html"), HasSubstr("<strong>850 ± 71</strong>"));
  EXPECT_THAT(as("csv"),
              AllOf(HasSubstr(",algo=spr,Alien,1\n"), HasSubstr(",algo=iris,Alien,0\n")));
  EXPECT_THAT(Report({"scores.csv", "--minimize", "--format=markdown"}).out,
              HasSubstr("| **420 ± 28** |"));
}

TEST_F(Problems, TheLatexCompilesAndFitsWhateverTheNamesAndTheLength) {
  if (box_.Run({"sh", "-c", "kpsewhich booktabs.sty"}).exit_code != 0)
    GTEST_SKIP() << "needs pdflatex and booktabs";
  std::string tables;
  for (const auto& [methods, problems] : {std::pair(2, 100), std::pair(4, 4), std::pair(5, 5)}) {
    const std::vector<std::string> names = {"a_$1", "b&%", "β-VAE", "λ≥2", "dreamerv3"};
    std::string scores = "algo,env,seed,score\n";
    for (int row = 0; row < 2 * methods * problems; ++row) {
      absl::StrAppend(&scores, names[row / 2 % methods], ",[e]^cartpole-balance", row / 2 / methods,
                      ",", row % 2, ",", (row % 7 * 150) + 100, "\n");
    }
    box_.Write("long.csv", scores);
    tables += Report({"long.csv", "--normalize", "none", "--format", "latex"}).out;
  }
  EXPECT_THAT(tables, HasSubstr(R"($\beta$-VAE & $\lambda$$\geq$2)"));
  box_.Write("tables.tex", tables);
  box_.Write(
      "paper.tex",
      R"(\documentclass{article}\usepackage{booktabs}\begin{document}\input{tables}\end{document})");
  const ProcessResult latex =
      box_.Run({"pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"});
  EXPECT_THAT(latex, ExitsWith(0));
  EXPECT_THAT(latex.out, AllOf(Not(HasSubstr("Overfull")), Not(HasSubstr("too large"))));
}

class SuiteCases : public ReportTest, public ::testing::WithParamInterface<const char*> {};

void ExpectEstimate(const Json& actual, const Json& expected) {
  EXPECT_NEAR(actual["value"].as_number(), expected["value"].as_number(), 1e-9);
  const Json& interval = expected[expected["expanded_interval"].is_null() ? "percentile_interval"
                                                                          : "expanded_interval"];
  ASSERT_EQ(actual["ci95"].as_array().size(), 2);
  for (const auto& [end, name] : {std::pair(0, "low"), std::pair(1, "high")}) {
    const Json& accepted = interval["accept"]["10000"][name];
    EXPECT_THAT(actual["ci95"].at(end).as_number(), AllOf(testing::Ge(accepted.at(0).as_number()),
                                                          testing::Le(accepted.at(1).as_number())))
        << name;
  }
}

const Json& ElementWith(const Json& list, const char* field, const Json& value) {
  for (const Json& element : list.as_array()) {
    if (value.is_number() ? element[field].as_number() == value.as_number()
                          : element[field] == value)
      return element;
  }
  return list["none"];
}

TEST_P(SuiteCases, AgreeWithRliable) {
  const Json reference = ParseJson(metrics::ReadData(absl::StrCat("suites/", GetParam(), ".json")));
  std::string scores = "variant,task,seed,score\n";
  for (const auto& [method, tasks] : reference["inputs"]["scores"].as_object()) {
    for (const auto& [task, seeds] : tasks.as_object()) {
      int seed = 0;
      for (const Json& score : seeds.as_array())
        absl::StrAppend(&scores, method, ",", task, ",", seed++, ",", score.Dump(), "\n");
    }
  }
  std::string bounds = "task,low,high\n";
  for (const auto& [task, ends] : reference["inputs"]["bounds"].as_object()) {
    absl::StrAppend(&bounds, task, ",", ends["low"].Dump(), ",", ends["high"].Dump(), "\n");
  }
  box_.Write("scores.csv", scores);
  box_.Write("bounds.csv", bounds);
  const Json suite = ReportAsJson({"scores.csv", "--normalize", "bounds.csv", "--baseline",
                                   reference["inputs"]["baseline"].as_string()})["suite"];

  ASSERT_GE(reference["expected"]["variants"].as_object().size(), 2);
  for (const auto& [name, expected] : reference["expected"]["variants"].as_object()) {
    const Json& method = ElementWith(suite["methods"], "name", name);
    for (const char* statistic : {"iqm", "mean", "median", "optimality_gap"}) {
      SCOPED_TRACE(name + " " + statistic);
      ExpectEstimate(method[statistic], expected[statistic]);
    }
    for (const Json& point : expected["profile"].as_array()) {
      SCOPED_TRACE(name + " above " + point["threshold"].Dump());
      ExpectEstimate(ElementWith(method["profile"], "threshold", point["threshold"]), point);
    }
  }
  for (const Json& expected : reference["expected"]["comparisons"].as_array()) {
    for (const char* statistic : {"probability_of_improvement", "iqm_difference"}) {
      SCOPED_TRACE(expected["variant"].Dump() + " " + statistic);
      ExpectEstimate(ElementWith(suite["comparisons"], "variant", expected["variant"])[statistic],
                     expected[statistic]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Report, SuiteCases, ::testing::Values("basic", "ties"));

TEST_F(Problems, BoundsThatFallSayThatLowerIsBetterThere) {
  box_.Write("bounds.csv", "game,low,high\nAlien,1200,200\nBoxing,0,100\n");
  const Json report = ReportAsJson({"scores.csv", "--normalize", "bounds.csv"});
  EXPECT_EQ(report["comparisons"].at(0)["minimize"], Json(true));
  EXPECT_EQ(report["comparisons"].at(1)["minimize"], Json(false));
  EXPECT_NEAR(report["suite"]["methods"].at(1)["mean"]["value"].as_number(), (0.78 + 0.71) / 2,
              1e-12);
  EXPECT_EQ(report["suite"]["comparisons"].at(0)["probability_of_improvement"]["value"], Json(1.0));
}

TEST_F(Problems, TheOrderOfTheBoundsColumnsNeverTurnsAVerdictRound) {
  const Json clean = Suite({"scores.csv"});
  for (const char* bounds : {"game,Human,Random\nAlien,1200,200\nBoxing,100,0\n",
                             "min,max,name,source\n200,1200,Alien,a\n0,100,Boxing,b\n",
                             ",name,low,high\n,Alien,200,1200\n,Boxing,0,100\n"}) {
    box_.Write("bounds.csv", bounds);
    EXPECT_EQ(Suite({"scores.csv"}), clean) << bounds;
  }
  box_.Write("bounds.csv", "game,expert,untrained\nAlien,1200,200\nBoxing,100,0\n");
  EXPECT_THAT(Report({"scores.csv", "--normalize", "bounds.csv"}),
              ExitsSaying(2, "line 2: the first bound of 'Alien' is above its second"));
}

TEST_F(Problems, BoundsDoNotOverruleAFlag) {
  box_.Write("bounds.csv", "game,low,high\nAlien,1200,200\nBoxing,0,100\n");
  EXPECT_THAT(Report({"scores.csv", "--normalize", "bounds.csv", "--maximize"}),
              ExitsSaying(2, "--maximize contradicts the bounds of Alien"));
  EXPECT_THAT(Report({"scores.csv", "--normalize", "bounds.csv", "--minimize"}),
              ExitsSaying(2, "--minimize contradicts the bounds of Boxing"));
}

TEST_F(Problems, APublishedMeanIsNotSaidToHaveBeenTested) {
  box_.Write("published.csv",
             "algo,game,score\na,Alien,1\na,Boxing,1\na,Pong,1\nb,Alien,2\nb,Boxing,2\n");
  EXPECT_THAT(Report({"scores.csv", "published.csv"}).out,
              AllOf(HasSubstr("over 2 seeds (or as in brackets)"),
                    HasSubstr("algo=a against algo=spr on score, across 2 of 3 problems: P(better) "
                              "0.00; no problem could be tested alone; but a side has a single "
                              "score on 2 problems, so this may be luck.")));
}

TEST_F(Problems, AProblemWithAnotherKeyIsPointedTo) {
  box_.Write("results/sac/walk.csv", "reward,seed\n5,1\n");
  box_.Write("results/sac/push.csv", "success,seed\n1,1\n");
  EXPECT_THAT(Report({"results"}),
              ExitsSaying(0, "of 'reward' on push; for push, pass --key success alone"));
}

TEST_F(Problems, AMissingCellIsNamedAndItsProblemCountsForNobody) {
  box_.Write("scores.csv", absl::StrCat(kTwoGames, "drq,Alien,1,700\n"));
  const Json suite = Suite({"scores.csv"});
  EXPECT_EQ(suite["missing"], ParseJson(R"([{"method": "algo=drq", "problem": "Boxing"}])"));
  EXPECT_NEAR(suite["methods"].at(0)["mean"]["value"].as_number(), 0.65, 1e-12);
  EXPECT_EQ(suite["methods"].at(2)["mean"]["ci95"], Json());
  EXPECT_THAT(Report({"scores.csv"}).err, HasSubstr("algo=drq has no value of 'score' on Boxing"));
}

TEST_F(Problems, PublishedScoresStandBesideARun) {
  ASSERT_THAT(box_.Seedbed({"run", "--run-dir", "run", "--name", "mine", "--local-gpus", "0",
                            "--no-monitor", "--seeds", "1,2", "-k", "score", "--vary",
                            "game=Alien,Boxing", "--", "sh", "-c", ": {game}; echo score=5{seed}"}),
              ExitsWith(0));
  box_.Write("scores.csv", absl::StrReplaceAll(kTwoGames, {{"score", "value"}}));
  const Json suite = Suite({"run", "scores.csv", "--baseline", "spr"});
  EXPECT_EQ(suite["key"], Json("score"));
  EXPECT_EQ(suite["comparisons"].at(0)["variant"], Json("mine"));
  EXPECT_EQ(suite["comparisons"].at(0)["baseline"], Json("algo=spr"));
  EXPECT_EQ(suite["comparisons"].at(0)["probability_of_improvement"]["value"], Json(0.5));
}

TEST_F(Problems, AFolderMayHaveATableForEachMethodAndProblem) {
  box_.Write("results/sac/walk.csv", "step,reward,seed\n10,5,1\n0,1,1\n10,7,1\n10,8,2\n");
  box_.Write("results/td3/walk.csv", "step,reward,seed\n10,1,1\n10,2,2\n");
  box_.Write("results/bounds.csv", "task,low,high\nwalk,0,10\n");
  const Json report = ReportAsJson({"results"});
  EXPECT_EQ(report["variants"].at(0)["metrics"]["reward"]["values"], ParseJson("[6.0, 8.0]"));
  EXPECT_EQ(report["comparisons"].at(0)["within"], Json("walk"));
  EXPECT_THAT(Verdict({"results/sac", "results/td3", "--baseline", "results/td3"}),
              HasSubstr("sac/problem=walk against td3/"));
}

TEST_F(Problems, AnExportReportsAsItsRunDoes) {
  for (const char* variant : {"run/lr=-1,task=a", "run/lr=-1,task=b", "run/lr=2,task=a"}) {
    WriteCurve(absl::StrCat(variant, "/train_0"), {1, 2.5}, "=score");
    WriteCurve(absl::StrCat(variant, "/train_1"), {3, variant[7] * 1.0}, "=score");
    WriteCurve(absl::StrCat(variant, "/train_2"), {3, NAN}, "=score");
  }
  box_.Write("run/lr=2,task=a/train_0/results.json", R"({"=score": 7})");
  box_.Write("run.csv", box_.Seedbed({"export", "run"}).out);
  const Json direct = ReportAsJson({"run"});
  const Json exported = ReportAsJson({"run.csv"});
  for (const char* part : {"variants", "comparisons", "suite"})
    EXPECT_EQ(exported[part], direct[part]);
  EXPECT_EQ(box_.Seedbed({"export", "run.csv"}).out, box_.Read("run.csv"));
}

TEST_F(Problems, FilesMayBeAsASpreadsheetSavesThem) {
  const Json clean = Suite({"scores.csv"});
  box_.Write("bounds.csv",
             "\xEF\xBB\xBFsep=;\r\nAtari, 2024;;;\r\n;;;\r\nHigh;Game;Low;\r\n\"1.200,0\";Alien "
             ";200,0;\r\n100;Boxing;0;\r\n;;;");
  EXPECT_EQ(Suite({"scores.csv"}), clean);
  box_.Write("bounds.csv", "game,random,human\nAlien,200,1200\nBoxing,0,100\nPong,-21,21\n");
  box_.Write("scores.csv", absl::StrReplaceAll(kTwoGames, {{",", "\t"}, {"\n", "\r\n\r\n"}}));
  EXPECT_EQ(Suite({"scores.csv"}), clean);
}

TEST_F(Problems, ANameThatIsSpelledTwoWaysIsPointedOut) {
  box_.Write("scores.csv", absl::StrCat(kTwoGames, "SPR.,Alien,3,700\n"));
  EXPECT_THAT(Report({"scores.csv"}),
              ExitsSaying(0, "'SPR.' and 'spr' count as different values of algo"));
}

TEST_F(Problems, BadFilesAndAxesAreRefusedByName) {
  for (const auto& [bounds, message] :
       {std::pair("game,low,high\nAlien,0,1\nboxing,0,1\n", "has no row for Boxing"),
        std::pair("game,low,high\nAlien,5,5\n",
                  "line 2: the low and the high of 'Alien' are equal"),
        std::pair("game,low,high\nAlien,0,1\nAlien,0,2\n", "line 3: 'Alien' has other bounds"),
        std::pair("game,low,high\nAlien,0,\"1,200\"\n", "may have thousands or decimals"),
        std::pair("game,low,high\nAlien,0,1,200\n", "has 4 cells"),
        std::pair("game,low,high\nAlien,0,inf\n", "not finite"),
        std::pair("Alien,0,1\nBoxing,0,1\n", "has no header")}) {
    box_.Write("bad.csv", bounds);
    EXPECT_THAT(Report({"scores.csv", "--normalize", "bad.csv"}), ExitsSaying(2, message));
  }
  for (const auto& [scores, message] :
       {std::pair("seed,lr,score\n1,0.1,5\n1,0.2,6\n",
                  "line 3: the seed has a value of 'lr' already"),
        std::pair("seed,score\n1,5\n2,6\n3,7%\n",
                  "line 4: '7%' in the column 'score' is not a plain number"),
        std::pair("algo,seed,score\na,1,5\nTotal,,5\n", "line 3: the row has no seed"),
        std::pair("algo,seed\na,1\n", "has no scores")}) {
    box_.Write("bad.csv", scores);
    EXPECT_THAT(Report({"bad.csv"}), ExitsSaying(2, message));
  }
  EXPECT_THAT(Report({"scores.csv", "--by", "gam"}),
              ExitsSaying(2, "none of the axes algo, game; did you mean 'game'?"));
  EXPECT_THAT(Report({"scores.csv", "--by", "none", "--normalize", "none"}),
              ExitsSaying(2, "needs problems"));
}

TEST_F(Problems, AGridWithoutProblemsIsRankedAndHasMainEffects) {
  WriteSeeds("run/lr=1,size=[2,4]", {1, 3});
  WriteSeeds("run/lr=1,size=[8,8]", {11, 13});
  WriteSeeds("run/lr=2,size=[2,4]", {4, 6});
  WriteSeeds("run/lr=2,size=[8,8]", {16, 18});
  WriteSeeds("run/lr=2,size=[9,9]", {99, 99});
  const Json grid = ReportAsJson({"run"})["grid"];
  EXPECT_EQ(grid["ranking"].at(1), Json("lr=2,size=[8,8]"));
  // The size that only one rate has is no part of the rate's effect.
  const Json& effect = grid["effects"].at(0)["values"].at(1);
  EXPECT_EQ(effect["diff"], Json(4.0));
  EXPECT_NEAR(effect["ci95"].at(1).as_number(), 4 + 2.776445, 1e-6);
  EXPECT_THAT(Report({"run", "--minimize"}).out,
              AllOf(HasSubstr("1     lr=1,size=[2,4]"), HasSubstr("main effect")));
}

TEST_F(Problems, ARunKeepsCoordinatesThatItsNamesWouldGarble) {
  box_.Write("sweep.yaml",
             "command: sh -c 'echo score={seed}'\nvariants: {small: , large: }\nvary: {opts: "
             "['a=1,b=2']}\nby: variant\n");
  ASSERT_THAT(box_.Seedbed({"run", "sweep.yaml", "--run-dir", "run", "--local-gpus", "0",
                            "--no-monitor", "--seeds", "1"}),
              ExitsWith(0));
  const Json variant = ReportAsJson({"run"})["variants"].at(0);
  EXPECT_EQ(variant["coordinates"], ParseJson(R"({"variant": "small", "opts": "a=1,b=2"})"));
  EXPECT_EQ(variant["problem"], Json("small"));
}

}  // namespace
}  // namespace seedbed
