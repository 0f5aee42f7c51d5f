#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/metrics/expectations.h"

namespace seedbed::metrics {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::vector<Json> JsonRows(const std::string& text) {
  std::vector<Json> rows;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    rows.push_back(ParseJson(std::string(line)));
  }
  return rows;
}

std::string Evaluation(int step, double score) {
  return absl::StrCat(R"({"train_loss": 1, "global_step": )", step,
                      R"(, "epoch": 0, "test/mean_score": )", score, "}\n");
}

std::string LossOnly(int step) {
  return absl::StrCat(R"({"train_loss": 1, "global_step": )", step, R"(, "epoch": 0, "lr": 0.1})",
                      "\n");
}

class MonitorTest : public testing::Test {
 protected:
  static std::string LogOf(int seed) { return absl::StrCat("run/train_", seed, "/logs.json.txt"); }
  void Append(int seed, const std::string& text) {
    std::ofstream(box_.Path(LogOf(seed)), std::ios::app) << text;
  }

  ProcessResult Once(std::vector<std::string> flags = {"-k", "test/mean_score"}) {
    flags.insert(flags.begin(), {"monitor", "--input", "run", "--once"});
    return box_.Seedbed(flags);
  }
  // As a run starts it.
  std::unique_ptr<Process> Dispatch(std::vector<std::string> flags = {}) {
    box_.SetEnv("SEEDBED_RUN_ID", "abcd1234");
    flags.insert(flags.begin(), {"monitor", "--input", "run"});
    std::unique_ptr<Process> monitor = box_.Start(flags);
    EXPECT_TRUE(Eventually([&] { return box_.Has("run/metrics/logs.json.txt"); }));
    return monitor;
  }

  std::vector<Json> Rows() { return JsonRows(box_.Read("run/metrics/logs.json.txt")); }
  Json Newest() { return Json::Parse(box_.Read("run/metrics/metrics.json")).value_or(Json()); }
  Json Summary(const std::string& key = "test/mean_score") {
    return box_.ReadJson("run/metrics/summary.json")["variants"].at(0)["metrics"][key];
  }

  Sandbox box_;
};

TEST_F(MonitorTest, RowsEqualThoseOfDiffusionPolicysMonitor) {
  const std::vector<std::string> cases = ListDirectory(DataPath("monitor")).value();
  ASSERT_EQ(cases.size(), 15);
  for (const std::string& name : cases) {
    SCOPED_TRACE(name);
    ASSERT_OK(RemoveTree(box_.Path("run")));
    std::filesystem::copy(DataPath("monitor/" + name), box_.Path("run"),
                          std::filesystem::copy_options::recursive);
    const Json settings = box_.ReadJson("run/case.json");
    std::vector<std::string> flags;
    for (const Json& key : settings["keys"].as_array()) flags.push_back("--key=" + key.as_string());
    ASSERT_EQ(Once(flags).exit_code, 0);

    const std::vector<Json> expected = JsonRows(box_.Read("run/expected.jsonl"));
    const std::vector<Json> rows = Rows();
    ASSERT_EQ(rows.size(), expected.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      EXPECT_EQ(rows[i].as_object().size(), expected[i].as_object().size());
      for (const auto& [key, value] : expected[i].as_object()) {
        EXPECT_EQ(rows[i][key].is_int(), value.is_int()) << key;
        ExpectClose(rows[i][key].as_number(), value);
      }
    }
    for (const auto& [key, value] : rows.back().as_object()) EXPECT_EQ(Newest()[key], value);
  }
}

TEST_F(MonitorTest, OneSeedWithWholeScoresAndNoValidationLoss) {
  box_.Write(LogOf(0), Evaluation(1, 0) + Evaluation(2, 1) + Evaluation(3, 0) + Evaluation(4, 1) +
                           R"({"global_step": 5, "val_loss": 1, "test/mean_score_ema": 9})" + "\n");
  box_.Write("run/train_notes/todo.txt", "");
  const ProcessResult result = Once();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.out + result.err, "");
  EXPECT_EQ(Rows().size(), 4);
  EXPECT_EQ(Newest()["max_k_window/test_mean_score"], Json(0.6));
  EXPECT_NE(Newest().Find("min_train_loss/test_mean_score"), nullptr);
  EXPECT_EQ(Newest().Find("min_val_loss/test_mean_score"), nullptr);
}

TEST_F(MonitorTest, RefusesWhatCannotWork) {
  box_.Write("run/config.yaml", "");
  const ProcessResult no_seeds = Once();
  EXPECT_EQ(no_seeds.exit_code, 2);
  EXPECT_THAT(no_seeds.err, HasSubstr("no folders named train_0"));
  EXPECT_FALSE(box_.Has("run/metrics"));

  box_.Write(LogOf(0), R"({"global_step": 1, "a/b": 1, "a_b": 2})"
                       "\n");
  EXPECT_THAT(Once({"-k", "a/b", "-k", "a_b"}).err, HasSubstr("would both be written as 'a_b'"));
  EXPECT_EQ(Once({"-k", "a/b", "-k", "a_b", "--replace_slash", "False"}).exit_code, 0);
  EXPECT_EQ(Newest()["last/a/b"], Json(1.0));
}

TEST_F(MonitorTest, AKeyThatNeverAppearsListsTheKeysSeen) {
  box_.Write(LogOf(0), Evaluation(1, 0.5));
  const ProcessResult result = Once({"-k", "mean_score"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err,
              HasSubstr("no seed has logged 'mean_score'; the keys seen are test/mean_score"));
  EXPECT_EQ(Rows().size(), 0);
}

TEST_F(MonitorTest, NamesAMissingStepKeyAndComparesDecodedKeys) {
  box_.Write(LogOf(0), R"({"r\u00e9ussite": 0.5})"
                       "\n");
  EXPECT_THAT(Once({"-k", "réussite"}).err, HasSubstr("no line has the step key 'global_step'"));
  EXPECT_EQ(Newest()["last/réussite"], Json(0.5));
  EXPECT_EQ(Newest().Find("epoch"), nullptr);
}

TEST_F(MonitorTest, SkipsBadLinesAndScores) {
  box_.Write(LogOf(0), Evaluation(1, 0.5) + "Traceback\n" +
                           R"({"global_step": 2, "test/mean_score": "0.9"})" + "\n");
  EXPECT_THAT(Once().err,
              AllOf(HasSubstr("train_0/logs.json.txt:2:"), HasSubstr("train_0/logs.json.txt:3:")));
  EXPECT_EQ(Rows().size(), 1);
}

TEST_F(MonitorTest, TakesStepsFromTheLowestNumberedSeedAndWarns) {
  box_.Write(LogOf(10), Evaluation(100, 1));
  box_.Write(LogOf(2), Evaluation(10, 0));
  EXPECT_THAT(Once().err, HasSubstr("train_2's step 10 is averaged with train_10's step 100"));
  EXPECT_EQ(Newest()["global_step"], Json(10));
}

TEST_F(MonitorTest, SummaryCoversTheSeedsThatHaveReported) {
  box_.Write(LogOf(0), Evaluation(1, 0.25));
  box_.Write(LogOf(1), Evaluation(1, 0.5) + Evaluation(2, 0.75));
  ASSERT_OK(MakeDirectories(box_.Path("run/train_2")));
  EXPECT_THAT(Once().err, HasSubstr("waiting for 'test/mean_score' from train_2"));
  EXPECT_EQ(Rows().size(), 0);
  EXPECT_EQ(Summary()["n"], Json(2));
  EXPECT_EQ(Summary()["n_expected"], Json(3));
  EXPECT_EQ(Summary()["values"], ParseJson("[0.25, 0.75]"));
}

TEST_F(MonitorTest, ARestartRebuildsTheOutput) {
  box_.Write(LogOf(0), Evaluation(1, 0.25) + Evaluation(2, 0.5));
  Once();
  Once({"-k", "test/mean_score", "-k", "train_loss"});
  ASSERT_EQ(Rows().size(), 2);
  EXPECT_EQ(Rows()[0]["last/train_loss"], Json(1.0));
  box_.Write(LogOf(0), "");
  Once();
  EXPECT_EQ(Rows().size(), 0);
  EXPECT_FALSE(box_.Has("run/metrics/metrics.json"));
}

TEST_F(MonitorTest, LiveRowsFollowAResumeAndEqualAFreshPass) {
  box_.Write(LogOf(0), Evaluation(1, 0.25));
  const std::unique_ptr<Process> monitor =
      Dispatch({"-k", "test/mean_score", "--interval", "0.02"});
  const auto max_becomes = [&](double score) {
    return Eventually([&] { return Newest()["max/test_mean_score"] == Json(score); });
  };
  ASSERT_TRUE(max_becomes(0.25));
  Append(0, LossOnly(2) + Evaluation(3, 1));
  ASSERT_TRUE(max_becomes(1));
  Append(0, LossOnly(3));  // Repeating an evaluation's step is a resume.
  ASSERT_TRUE(max_becomes(0.25));
  Append(0, R"({"global_step": 4, "val_loss": 1, "test/mean_score": 0.5})"
            "\n");
  ASSERT_TRUE(max_becomes(0.5));
  monitor->Signal(SIGTERM);
  const ProcessResult result = monitor->Wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.err, "");

  const std::vector<Json> live = Rows();
  Once();
  EXPECT_EQ(live, Rows());
  EXPECT_EQ(live.size(), 2);
}

TEST_F(MonitorTest, TheLastPassHoldsTheLastEvaluation) {
  box_.Write(LogOf(0), "");
  const std::unique_ptr<Process> monitor = Dispatch({"--interval", "1h"});
  Append(0, Evaluation(7, 0.5));
  monitor->Signal(SIGINT);
  EXPECT_EQ(monitor->Wait().exit_code, 0);
  EXPECT_EQ(Newest()["global_step"], Json(7));
  EXPECT_EQ(Summary("train_loss")["mean"], Json(1.0));
}

TEST_F(MonitorTest, ATrainerWithoutMetricsGetsNoWarning) {
  box_.Write("run/train_0/odd.json", "not JSON");
  box_.Write("run/logs/train_0.stdout.txt", "hello\n");
  const std::unique_ptr<Process> monitor = Dispatch();
  monitor->Signal(SIGINT);
  const ProcessResult result = monitor->Wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.out + result.err, "");
}

TEST_F(MonitorTest, UnaskedRowsAreThinnedButEndWithTheLast) {
  std::string csv = "step,acc\n";
  for (int step = 1; step <= 1025; ++step) absl::StrAppend(&csv, step, ",", step, "\n");
  box_.Write("run/train_0/metrics.csv", csv);
  Once({});
  const std::vector<Json> rows = Rows();
  EXPECT_EQ(rows.size(), 1003);
  EXPECT_EQ(rows.back()["last/acc"], Json(1025.0));
}

class WandbTest : public MonitorTest {
 protected:
  WandbTest() {
    box_.Write(LogOf(0), Evaluation(1, 0.25) + Evaluation(5, 0.5));
    box_.SetEnv("WANDB_MODE", "offline");
    box_.SetEnv("WANDB_ERROR_REPORTING", "false");
    box_.SetEnv("HOME", box_.Path());
  }

  ProcessResult LogWith(const std::string& python, const std::string& timeout = "5m") {
    return Once({"--use_wandb", "--project", "p", "--group", "g1", "--name", "n", "--python",
                 python, "--wandb-timeout", timeout});
  }
  ProcessResult LogWithModule(const std::string& source, const std::string& timeout = "5m") {
    box_.Write("modules/wandb.py", source);
    box_.SetEnv("PYTHONPATH", box_.Path("modules"));
    return LogWith("python3", timeout);
  }
  void ExpectOneWarning(const ProcessResult& result, const std::string& cause) {
    EXPECT_EQ(result.exit_code, 0);
    EXPECT_THAT(result.err, AllOf(HasSubstr("not logged to wandb"), HasSubstr(cause)));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1);
    EXPECT_EQ(Rows().size(), 2);
  }
};

TEST_F(WandbTest, TheClientGetsEveryRow) {
  const ProcessResult result = LogWithModule(R"(
import json
class init:
    def __init__(self, **settings): self.calls = [settings]
    def log(self, row, step, commit): self.calls.append([step, row])
    def finish(self): json.dump(self.calls, open("calls.json", "w"))
)");
  EXPECT_EQ(result.err, "");
  const Json calls = box_.ReadJson("calls.json");
  EXPECT_EQ(calls.at(0)["project"], Json("p"));
  EXPECT_EQ(calls.at(0)["id"], Json("g1_metrics"));
  EXPECT_EQ(calls.at(2), Json(Json::Array{5, Rows().at(1)}));
}

TEST_F(WandbTest, AMissingFailingOrSlowClientCostsOneWarning) {
  ExpectOneWarning(LogWith("no-such-python"), "no-such-python");
  ExpectOneWarning(LogWithModule("raise ImportError('no wandb')"), "ImportError: no wandb");
  ExpectOneWarning(LogWithModule("import time; time.sleep(600)", "0.2"), "had not finished");
  EXPECT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
}

TEST_F(WandbTest, ARealOfflineRunHoldsTheRows) {
  const std::optional<std::string> python = GetEnv("SEEDBED_TEST_WANDB_PYTHON");
  if (!python) GTEST_SKIP() << "set SEEDBED_TEST_WANDB_PYTHON to a Python that has wandb";
  box_.Write("run/config.yaml", "logging: {project: other, mode: disabled, id: null, tags: [t]}\n");
  EXPECT_EQ(LogWith(*python).err, "");
  const ProcessResult read =
      box_.Run({*python, SourcePath("tests/metrics/monitor/read_wandb_run.py"), "run/metrics"});
  ASSERT_EQ(read.exit_code, 0) << read;
  const Json run = ParseJson(read.out);
  EXPECT_EQ(run["run"], ParseJson(R"(["p", "g1", "n", "g1_metrics"])"));
  const std::vector<Json> rows = Rows();
  ASSERT_EQ(run["rows"].as_array().size(), rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(run["rows"].at(i)["_step"], rows[i]["global_step"]);
    for (const auto& [key, value] : rows[i].as_object())
      ExpectClose(run["rows"].at(i)[key].as_number(), value);
  }
}

TEST_F(MonitorTest, AMistypedKeyLeavesEarlierResults) {
  box_.Write(LogOf(0), Evaluation(1, 0.5));
  ASSERT_EQ(Once().exit_code, 0);
  EXPECT_EQ(Once({"-k", "test_mean_score"}).exit_code, 1);
  EXPECT_EQ(Rows().size(), 1);
  EXPECT_EQ(Newest()["global_step"], Json(1));
  EXPECT_EQ(Summary()["mean"].as_number(), 0.5);
}

TEST_F(MonitorTest, AMistypedKeyLeavesAnotherMonitorsSummary) {
  box_.Write(LogOf(0), Evaluation(1, 0.5));
  box_.Write("run/metrics/summary.json", R"({"mine": 1})");
  EXPECT_EQ(Once({"-k", "typo"}).exit_code, 1);
  EXPECT_EQ(box_.Read("run/metrics/summary.json"), R"({"mine": 1})");
}

}  // namespace
}  // namespace seedbed::metrics
