#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

class ExportTest : public testing::Test {
 protected:
  std::string Export(std::vector<std::string> args) {
    args.insert(args.begin(), "export");
    const ProcessResult result = box_.Seedbed(args);
    EXPECT_THAT(result, ExitsWith(0));
    return result.out;
  }

  std::vector<Json> ExportRows(std::vector<std::string> args) {
    args.emplace_back("--format=jsonl");
    std::vector<Json> rows;
    for (const absl::string_view line : absl::StrSplit(Export(args), '\n', absl::SkipEmpty())) {
      rows.push_back(ParseJson(std::string(line)));
    }
    return rows;
  }

  static std::string Counting(int steps, int start = 0) {
    std::string text = "step,score\n";
    for (int step = 0; step < steps; ++step) absl::StrAppend(&text, step, ",", start + step, "\n");
    return text;
  }

  Sandbox box_;
};

TEST_F(ExportTest, ARunsRowsHaveItsAxesAndLeaveOutTheSeedsThatAReportDoes) {
  const std::string trainer =
      "printf 'step,score\\n1,0.5\\n2,{seed}\\n' > {dir}/m.csv; test {task}{seed} != b8";
  box_.Seedbed({"run", "--run-dir", "r", "--name", "demo", "--seeds", "7,8", "--vary", "task=a,b",
                "--vary", "shift=-1", "--num-cpus", "0.1", "--keep-going", "--", "sh", "-c",
                trainer});
  const ProcessResult result = box_.Seedbed({"export", "r"});
  EXPECT_THAT(result, ExitsSaying(0, "left out for not having succeeded: train_1 (seed 8) failed"));
  EXPECT_EQ(result.out, R"(run,variant,axis.task,shift,seed,task,key,step,value
demo,"task=a,shift=-1",a,-1,7,train_0,score,1,0.5
demo,"task=a,shift=-1",a,-1,7,train_0,score,2,7.0
demo,"task=a,shift=-1",a,-1,8,train_1,score,1,0.5
demo,"task=a,shift=-1",a,-1,8,train_1,score,2,8.0
demo,"task=b,shift=-1",b,-1,7,train_0,score,1,0.5
demo,"task=b,shift=-1",b,-1,7,train_0,score,2,7.0
)");
  EXPECT_EQ(ExportRows({"r", "--include-unfinished"}).size(), 8);
  EXPECT_EQ(ExportRows({"r", "--scores"}).at(1).Dump(),
            R"({"run":"demo","variant":"task=a,shift=-1","axis.task":"a","shift":"-1","seed":8,)"
            R"("task":"train_1","key":"score","step":2,"value":8.0})");
}

TEST_F(ExportTest, ValuesThatAStepGoingBackDropsAreNotLeftOutInSilence) {
  box_.Write("r/train_0/m.csv", "fold,epoch,acc\n0,1,0.5\n0,2,0.6\n1,1,0.7\n1,2,0.8\n");
  EXPECT_THAT(box_.Seedbed({"export", "r"}), ExitsSaying(0, "train_0: the step went back"));
}

TEST_F(ExportTest, NumbersComeBackExactly) {
  box_.Write("r/train_0/m.csv",
             "step,x\n0,0.30000000000000004\n1,-5e-324\n2,1.7976931348623157e308\n3,nan\n"
             "9007199254740992,-inf\n");
  EXPECT_EQ(Export({"r"}), R"(run,variant,seed,task,key,step,value
r,,,train_0,x,0,0.30000000000000004
r,,,train_0,x,1,-5e-324
r,,,train_0,x,2,1.7976931348623157e+308
r,,,train_0,x,3,NaN
r,,,train_0,x,9007199254740992,-Infinity
)");
  const std::vector<Json> rows = ExportRows({"r"});
  EXPECT_EQ(rows.at(0)["value"].as_number(), 0.1 + 0.2);
  EXPECT_TRUE(std::isnan(rows.at(3)["value"].as_number()));
}

TEST_F(ExportTest, NamesStayTextInASpreadsheet) {
  box_.Write("@r/@a=-b/train_0/m.jsonl", R"j({"step": 1, "=cmd(\"x\",1)\n;": 2})j"
                                         "\n");
  EXPECT_EQ(Export({"@r"}), R"j(run,variant,'@a,seed,task,key,step,value
'@r,'@a=-b,'-b,,train_0,"'=cmd(""x"",1) ;",1,2.0
)j");
  EXPECT_EQ(ExportRows({"@r"}).at(0)["key"], Json("=cmd(\"x\",1)\n;"));
}

TEST_F(ExportTest, ScoresAreTheReportsValues) {
  box_.Write("r/a/train_0/m.csv", "step,score,val\n1,5,0.1\n2,6,0.9\n3,7,0.2\n");
  box_.Write("r/a/train_1/m.csv", "step,score,val\n1,nan,0.9\n");
  box_.Write("r/b/train_0/m.csv", "step,score,val\n1,1,0.7\n2,2,0.1\n");
  const ProcessResult result =
      box_.Seedbed({"export", "r", "--scores", "--key", "score", "--reduce", "at-max:val"});
  EXPECT_THAT(result, ExitsSaying(0, "NaN or infinite in train_1, which is left out"));
  EXPECT_EQ(result.out, R"(run,variant,seed,task,key,step,value
r,a,,train_0,score,3,6.0
r,b,,train_0,score,2,1.0
)");
}

TEST_F(ExportTest, AClosingResultThatDiffersFromItsCurveHasNoStep) {
  box_.Write("r/train_0/m.csv", "step,a,b\n1,5,6\n");
  box_.Write("r/train_0/results.json", R"({"a": 5, "b": 9})");
  EXPECT_EQ(Export({"r"}), R"(run,variant,seed,task,key,step,value
r,,,train_0,a,1,5.0
r,,,train_0,b,1,6.0
r,,,train_0,b,,9.0
)");
}

TEST_F(ExportTest, ALogThatAReportThinsIsExportedWhole) {
  std::string log;
  for (int step = 0; step < 210'000; ++step) absl::StrAppend(&log, "step=", step, " loss=1\n");
  box_.Write("r/train_0/train.log", log);
  EXPECT_EQ(std::ranges::count(Export({"r", "--key", "loss"}), '\n'), 210'001);
}

TEST_F(ExportTest, NothingToExportIsAnErrorAndAReaderThatLeavesIsNot) {
  box_.Write("r/train_0/m.csv", Counting(50'000));
  const ProcessResult result = box_.Seedbed({"export", "r", "--key", "scor"});
  EXPECT_THAT(result, ExitsSaying(2, "did you mean 'score'?"));
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(box_.Seedbed({"export", "r", "--format", "xml"}), ExitsSaying(2, "csv nor jsonl"));
  EXPECT_THAT(box_.Run({"bash", "-c", "set -o pipefail; $0 export r | head -1", SeedbedPath()}),
              ExitsWith(0));
  EXPECT_THAT(box_.Run({"sh", "-c", "$0 export r > /dev/full", SeedbedPath()}),
              testing::Not(ExitsWith(0)));
}

TEST_F(ExportTest, AGlobStandsForTheKeysThatItMatchesUnlessOneHasThatName) {
  box_.Write("r/train_0/m.csv", "step,test/a,test/b/c,other,x[1],x1\n1,1,2,3,4,5\n");
  box_.Write("r/train_1/m.csv", "step,test/d\n1,6\n");
  const auto keys_of = [&](const std::string& key) {
    std::string keys;
    for (const Json& row : ExportRows({"r", "--key", key})) keys += row["key"].as_string() + " ";
    return keys;
  };
  EXPECT_EQ(keys_of("test/*"), "test/a test/b/c test/d ");
  EXPECT_EQ(keys_of("x[1]"), "x[1] ");
  EXPECT_EQ(keys_of("x[0-9]"), "x1 ");
  const Json report = ParseJson(box_.Seedbed({"report", "r", "--json", "-k", "test/?"}).out);
  EXPECT_EQ(report["variants"].at(0)["metrics"].as_object().size(), 2);
  EXPECT_THAT(box_.Seedbed({"report", "r", "-k", "val/*"}), ExitsSaying(2, "has logged 'val/*'"));
  EXPECT_THAT(box_.Seedbed({"monitor", "-i", "r", "--once", "-k", "test/*"}), ExitsWith(0));
  EXPECT_EQ(box_.ReadJson("r/metrics/summary.json")["variants"].at(0)["metrics"].as_object().size(),
            3);
}

TEST_F(ExportTest, SourcesNameEachKeysFileAndStepsAndCountItsValues) {
  box_.Write("r/train_0/m.csv", "iter,score\n1,1\n2,2\n3,3\n");
  box_.Write("r/train_1/m.csv", "iter,score\n1,1\n2,4\n");
  box_.Write("r/train_2/sub/m.jsonl", "{\"score\": 1}\n");
  EXPECT_EQ(box_.Seedbed({"report", "r", "--sources"}).out,
            R"(Where each key was read, with its values over all seeds
  metric  file         steps from  seeds  read  skipped
  score   m.csv        iter            2     5        0
  score   sub/m.jsonl  (counted)       1     1        0
)");
  EXPECT_EQ(
      ParseJson(box_.Seedbed({"report", "r", "--sources", "--json"}).out)["sources"].at(0).Dump(),
      R"({"key":"score","file":"m.csv","step_key":"iter","seeds":2,"read":5,"skipped":0})");
  EXPECT_THAT(box_.Seedbed({"report", "r", "--sources", "--format=csv"}).out,
              HasSubstr("\nscore,sub/m.jsonl,,1,1,0\n"));
}

// The rules of the cache are tested with the reader. These need more than one process.
class CachedReportTest : public ExportTest {
 protected:
  CachedReportTest() {
    for (int seed = 0; seed < 3; ++seed) {
      box_.Write(absl::StrCat("r/train_", seed, "/m.csv"), Counting(8'000, seed / 2) + "bad\n");
    }
  }

  // The names and inodes of the cache's files, which stay as they are if all was found there.
  std::string CacheState() { return box_.Run({"ls", "-i", "r/.seedbed-cache"}).out; }
  ProcessResult ReportBy(const std::string& program) {
    return box_.Run({program, "report", "r", "--json"});
  }
  void WarmUp() {
    ASSERT_TRUE(Eventually([&] {
      const std::string before = CacheState();
      return ReportBy(SeedbedPath()).exit_code == 0 && !before.empty() && CacheState() == before;
    }));
  }
};

TEST_F(CachedReportTest, ItSaysAllThatAFirstOneDoesEvenIfOnlySomeSeedsAreCached) {
  const ProcessResult first = ReportBy(SeedbedPath());
  EXPECT_THAT(first.out, HasSubstr("train_0, train_1 have identical curves"));
  EXPECT_THAT(first.out, HasSubstr("m.csv:8002: skipped"));
  WarmUp();
  EXPECT_EQ(ReportBy(SeedbedPath()).out, first.out);
  box_.Write("r/train_1/m.csv", box_.Read("r/train_1/m.csv"));
  EXPECT_EQ(ReportBy(SeedbedPath()).out, first.out);
}

TEST_F(CachedReportTest, AnotherBuildOfTheProgramReadsForItself) {
  WarmUp();
  const std::string before = CacheState();
  ASSERT_THAT(box_.Run({"sh", "-c", "cp $0 other && touch -d 2001-01-01 other", SeedbedPath()}),
              ExitsWith(0));
  EXPECT_EQ(ReportBy(box_.Path("other")).out, ReportBy(SeedbedPath()).out);
  EXPECT_EQ(std::ranges::count(CacheState(), '\n'), std::ranges::count(before, '\n') + 1);
}

TEST_F(CachedReportTest, ProcessesThatFillItAtOnceAgree) {
  std::vector<std::unique_ptr<Process>> reports(6);
  for (auto& report : reports) report = box_.Start({"report", "r", "--json"});
  const std::string expected = ReportBy(SeedbedPath()).out;
  EXPECT_THAT(expected, HasSubstr("7999"));
  for (auto& report : reports) EXPECT_EQ(report->Wait().out, expected);
  WarmUp();
  EXPECT_EQ(ReportBy(SeedbedPath()).out, expected);
}

}  // namespace
}  // namespace seedbed
