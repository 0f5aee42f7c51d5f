// status, attach, wait, logs and cancel, the output flags, and exec's pass-through.

#include <csignal>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/os/files.h"
#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Commands = EmbeddedRun;

TEST_F(Commands, ADetachedRunIsFoundByIdPrefixDirectoryOrLast) {
  Trainer("ready; await go");
  const ProcessResult detached = Run("-s 1,2 --max-parallel 1 --detach");
  ASSERT_THAT(detached, ExitsWith(0));
  const std::string id(absl::StripSuffix(detached.out, "\n"));
  ASSERT_TRUE(AllReady(1));
  for (const std::string& name : {id, id.substr(0, 4), std::string("run/"), std::string("last")}) {
    EXPECT_EQ(ParseJson(box_.Seedbed({"status", name, "--json"}).out)["id"], Json(id)) << name;
  }
  EXPECT_EQ(ParseJson(box_.Seedbed({"status", "--json"}).out)["runs"].at(0)["id"], Json(id));
  EXPECT_THAT(box_.Seedbed({"status"}).out, HasSubstr(id));
  EXPECT_THAT(box_.Seedbed({"status", id}).out, ContainsRegex("train_1 +2 +pending +waiting"));

  box_.Write("go", "");
  const ProcessResult waited = box_.Seedbed({"wait", id, "--json"});
  EXPECT_THAT(waited, ExitsWith(0));
  EXPECT_EQ(waited.err, "");
  EXPECT_EQ(ParseJson(waited.out), Record());
}

TEST_F(Commands, StatusShowsAMachineOnceHoweverManyRunsUseIt) {
  Trainer(R"sh(mark "ready.$seed"; await never)sh");
  Detach("-s 0,1 --no-monitor --local-cpus 4");
  Detach("-s 2 --no-monitor --run-dir other --local-cpus 6");
  ASSERT_TRUE(AllReady(3));
  EXPECT_THAT(box_.Seedbed({"status"}).out,
              ContainsRegex("TASKS\n[^ ]+ +ready +3 of 6 used +- +3[^\n]*\n$"));
  const Json workers = ParseJson(box_.Seedbed({"status", "--json"}).out)["workers"];
  ASSERT_EQ(workers.as_array().size(), 1);
  EXPECT_EQ(workers.at(0)["holders"].as_array().size(), 3);
}

TEST_F(Commands, NextPointsToTheSeedThatFailedFirst) {
  Trainer("[ $seed = 2 ] || await go; exit 1");
  const auto run = Start("-s 1,2 --keep-going");
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Err(), "(seed 2) failed"); }));
  box_.Write("go", "");
  EXPECT_THAT(run->Wait().err, AllOf(ContainsRegex("because +train_1 "),
                                     ContainsRegex("seedbed logs [^ ]+ train_1 "),
                                     ContainsRegex("peak +[0-9.]+ .iB of memory")));
}

TEST_F(Commands, AKilledHostsSocketIsClearedAwayByItsFollowerOrTheNextCommand) {
  const auto socket_dir = [&](const std::string& run) {
    const Json access = box_.ReadJson(run + "/.seedbed/host.json");
    return DirName(absl::StripPrefix(access["address"].as_string(), "unix:"));
  };
  Trainer(R"sh(mark "ready.$seed"; await never)sh");
  const auto run = Start("-s 0 --no-monitor");
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(IsDirectory(socket_dir("run")));
  kill(HostPid(), SIGKILL);
  EXPECT_THAT(run->Wait(), ExitsWith(1));
  EXPECT_FALSE(Exists(socket_dir("run")));

  Detach("-s 1 --no-monitor --run-dir other");
  ASSERT_TRUE(AllReady(2));
  // A host that cannot be reached may yet live.
  ASSERT_OK(RemoveTree(socket_dir("other") + "/socket"));
  box_.Seedbed({"status"});
  EXPECT_TRUE(Exists(socket_dir("other")));
  kill(HostPid(), SIGKILL);
  ASSERT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
  ASSERT_THAT(box_.Seedbed({"status"}), ExitsWith(0));
  EXPECT_FALSE(Exists(socket_dir("other")));
}

TEST_F(Commands, AttachShowsRecentLinesAndExitsAsRunWould) {
  Trainer("seq 1000; ready; await go; echo bye; exit 4");
  ASSERT_THAT(Run("-s 1 --detach"), ExitsWith(0));
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(Eventually(
      [&] { return absl::StrContains(box_.Seedbed({"status", "run"}).out, "1 running"); }));
  const auto attach = box_.Start({"attach", "run"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(attach->Out(), "] 1000\n"); }));
  box_.Write("go", "");
  const ProcessResult result = attach->Wait();
  EXPECT_THAT(result, ExitsWith(1));
  EXPECT_THAT(result.out, AllOf(HasSubstr("] bye\n"), Not(HasSubstr("] 900\n"))));

  for (const char* command : {"attach", "wait"}) {
    const ProcessResult late = box_.Seedbed({command, "run"});
    EXPECT_THAT(late, ExitsWith(1));
    EXPECT_THAT(late.err, HasSubstr("exited with status 4"));
  }
}

TEST_F(Commands, LogsGivesOneTasksBytesOrEverySeedsLines) {
  Trainer(R"sh(printf 'a\rb\377\nlast %s\n' $seed; echo oops >&2)sh");
  ASSERT_THAT(Run("-s 7,8 --quiet"), ExitsWith(0));
  for (const char* task : {"train_1", "8"}) {
    const ProcessResult one = box_.Seedbed({"logs", "run", task});
    EXPECT_EQ(one.out, "a\rb\xff\nlast 8\n");
    EXPECT_EQ(one.err, "oops\n");
  }
  const std::string last_lines = "[train_0 seed 7] last 7\n[train_1 seed 8] last 8\n";
  EXPECT_EQ(box_.Seedbed({"logs", "run", "--tail", "1"}).out, last_lines);
  EXPECT_EQ(box_.Seedbed({"logs", "run", "--tail", "1", "-f"}).out, last_lines);
}

TEST_F(Commands, FollowingOneTaskEndsWithIt) {
  Trainer("echo first; ready; await go.$seed; echo second");
  const auto run = Start("-s 1,2");
  ASSERT_TRUE(AllReady(2));
  const auto logs = box_.Start({"logs", "run", "train_0", "-f"});
  ASSERT_TRUE(Eventually([&] { return logs->Out() == "first\n"; }));
  box_.Write("go.1", "");
  const ProcessResult result = logs->Wait();
  EXPECT_THAT(result, ExitsWith(0));
  EXPECT_EQ(result.out, "first\nsecond\n");
}

TEST_F(Commands, CancelStopsOneSeedOrTheRunAndRunExitsOne) {
  Trainer("[ $seed = 1 ] || trap '' INT; strays; ready; await never");
  const auto run = Start("-s 1,2 --grace 1d");
  ASSERT_TRUE(AllReady(2));
  ASSERT_THAT(box_.Seedbed({"cancel", "run", "train_0"}), ExitsWith(0));
  ASSERT_TRUE(Eventually([&] { return States() == "cancelled running"; }));
  ASSERT_THAT(box_.Seedbed({"cancel", "run", "--force"}), ExitsWith(0));
  EXPECT_THAT(run->Wait(), ExitsWith(1));
  ExpectNothingLeft();
  EXPECT_THAT(box_.Seedbed({"cancel", "run"}).err, HasSubstr("already ended"));
}

TEST_F(Commands, AWrongRunOrTaskExitsTwoWithAHint) {
  Trainer("true");
  ASSERT_THAT(Run("-s 1,2"), ExitsWith(0));
  const auto error = [&](const std::vector<std::string>& args) {
    const ProcessResult result = box_.Seedbed(args);
    EXPECT_THAT(result, ExitsWith(2));
    return result.err;
  };
  EXPECT_THAT(error({"attach"}), HasSubstr("name a run"));
  EXPECT_THAT(error({"cancel", ""}), HasSubstr("name a run"));
  EXPECT_THAT(error({"wait", "no-such-run"}), HasSubstr("no-such-run"));
  EXPECT_THAT(error({"logs", "run", "trian_1"}), HasSubstr("did you mean 'train_1'"));
  EXPECT_THAT(error({"cancel", "run", "9"}), HasSubstr("no seed '9'"));
  EXPECT_THAT(error({"wait", "run", "train_0"}), HasSubstr("too many"));
}

TEST_F(Commands, ALongRecordIsGivenInPagesJustAsItWasWritten) {
  Trainer("[ $seed != 3 ]");
  ASSERT_THAT(Run("-s 1-2100 --max-parallel 1 --no-monitor"), ExitsWith(1));
  const std::string record = box_.Read("run/run.json");
  EXPECT_TRUE(box_.Seedbed({"status", "run", "--json"}).out == record);
  const ProcessResult waited = box_.Seedbed({"wait", "run", "--json"});
  EXPECT_TRUE(waited.out == record);
  EXPECT_EQ(waited.exit_code, 1);
  EXPECT_THAT(waited.err, HasSubstr("train_2 (seed 3) failed"));
  EXPECT_THAT(box_.Seedbed({"status", "run"}).out, ContainsRegex("train_19 .*\nand 2080 more"));

  box_.Write("run/run.json", record.substr(0, record.size() / 2));
  EXPECT_THAT(box_.Seedbed({"status", "run"}), ExitsSaying(2, "run.json is damaged"));
}

TEST_F(Commands, QuietPrintsNothingButFailures) {
  Trainer("echo chatter; echo why >&2; [ $seed = 1 ]");
  const ProcessResult good = Run("-s 1 --quiet");
  EXPECT_EQ(good.out + good.err, "");
  const ProcessResult bad = Run("-s 2 --quiet --run-dir bad");
  EXPECT_EQ(bad.out, "");
  EXPECT_THAT(bad.err, HasSubstr("| why\n"));
}

TEST_F(Commands, ResumeShowsOnlyNewLines) {
  Trainer(R"sh(if [ -e "$box/mended" ]; then echo new; else echo old; exit 1; fi)sh");
  ASSERT_THAT(Run("-s 1"), ExitsWith(1));
  box_.Write("mended", "");
  const ProcessResult resumed = box_.Seedbed({"resume", "run", "--local-cpus=1", "--local-gpus=0"});
  EXPECT_THAT(resumed, ExitsWith(0));
  EXPECT_EQ(resumed.out, "[train_0 seed 1] new\n");
}

TEST_F(Commands, ExecPassesBytesAndStatusThrough) {
  const ProcessResult result =
      box_.Seedbed({"exec", "--local-cpus=1", "--local-gpus=0", "--", "sh", "-c",
                    R"sh(printf 'a\r\377'; head -c 20000000 /dev/zero; printf e >&2; exit 7)sh"});
  EXPECT_EQ(result.exit_code, 7);
  EXPECT_EQ(result.out.size(), 20'000'003U);
  EXPECT_EQ(result.out.substr(0, 3), "a\r\xff");
  EXPECT_EQ(result.err, "e");
}

TEST_F(Commands, TheDemoLearnsAndDiffersBySeed) {
  const ProcessResult result =
      box_.Seedbed({"run", "--run-dir=run", "--local-cpus=2", "--local-gpus=0", "-s", "1,2", "--",
                    "python3", SourcePath("configs/cartpole/train.py"), "--seed={seed}",
                    "--out={dir}", "--epochs=12", "--population=20", "--rate=0.7"});
  ASSERT_THAT(result, ExitsWith(0));
  const Json score =
      box_.ReadJson("run/metrics/summary.json")["variants"].at(0)["metrics"]["test/mean_score"];
  EXPECT_GT(score["mean"].as_number(), 0.4);
  EXPECT_GT(score["std"].as_number(), 0);
}

TEST_F(Commands, TheSummaryOfAnEndedRunAgreesWithItsReport) {
  const auto run = [&](const char* dir) {
    return box_.Seedbed(
        {"run", "--run-dir", dir, "--local-cpus=2", "--local-gpus=0", "-s", "1-3", "--keep-going",
         "--vary=lr=0.1", "--", "sh", "-c",
         R"(echo '{"score": {seed}, "lr": {lr}}' > "$SEEDBED_DIR/metrics.jsonl"; [ {seed} != 3 ])"});
  };
  ASSERT_THAT(run("a"), ExitsWith(1));
  const Json report = ParseJson(box_.Seedbed({"report", "a", "--json"}).out);
  const auto expect_agreement = [&] {
    const Json summary = box_.ReadJson("a/lr-0.1/metrics/summary.json");
    EXPECT_EQ(summary["variants"].at(0)["name"], Json("lr=0.1"));
    EXPECT_EQ(summary["variants"].at(0)["metrics"]["score"]["mean"].as_number(), 1.5);
    EXPECT_EQ(summary["variants"].at(0)["metrics"]["score"],
              report["variants"].at(0)["metrics"]["score"]);
    EXPECT_EQ(summary["left_out"], report["left_out"]);
  };
  expect_agreement();
  ASSERT_THAT(box_.Seedbed({"monitor", "--input", "a/lr-0.1", "--once"}), ExitsWith(0));
  expect_agreement();

  ASSERT_THAT(run("b"), ExitsWith(1));
  const ProcessResult both = box_.Seedbed({"report", "a", "last", "--baseline", "last", "--json"});
  EXPECT_EQ(ParseJson(both.out)["comparisons"].at(0)["baseline"], Json("b/lr=0.1")) << both;
}

TEST_F(Commands, TheSummarySaysWhenTheMonitorWasKilled) {
  Trainer("ready; await never");
  ASSERT_THAT(Run("-s 1 --detach"), ExitsWith(0));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/metrics/summary.json"); }));
  ASSERT_THAT(box_.Seedbed({"cancel", "run", "--force"}), ExitsWith(0));
  ASSERT_THAT(box_.Seedbed({"wait", "run"}), ExitsWith(1));
  EXPECT_THAT(box_.Read("run/metrics/summary.json"), HasSubstr("no last pass"));
}

}  // namespace
}  // namespace seedbed
