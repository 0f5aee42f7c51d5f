// `pause`, `set` and a `resume` that adds, on this machine alone.
#include <csignal>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Steering : public EmbeddedRun {
 protected:
  // A seed's score is in the file `score`, when it starts. It ends once there is go or go.SEED.
  Steering() {
    box_.SetEnv("USER", "ada");
    box_.Write("score", "1");
    Trainer(R"sh(
echo "{\"step\": 1, \"score\": $(cat "$box/score")}" >> "$dir/metrics.jsonl"
echo "lr=$LR note=$NOTE"
ready
until [ -e "$box/go" ] || [ -e "$box/go.$seed" ]; do sleep 0.02; done)sh");
  }

  ProcessResult Do(const std::string& line) { return box_.Seedbed(ShellSplit(line).value()); }
  ProcessResult Resume(const std::string& flags = "") {
    return Do("resume run --local-cpus 8 " + flags);
  }
  bool Become(const std::string& states) const {
    return Eventually([&] { return States() == states; });
  }
  void KillHost() const {
    kill(HostPid(), SIGKILL);
    ASSERT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
  }
  // Of the first variant, by the report and by the monitor.
  std::string Scores() {
    return ParseJson(Do("report run --format json").out)["variants"]
        .at(0)["metrics"]["score"]["values"]
        .Dump();
  }
  std::string MonitorsScores() const {
    return box_.ReadJson("run/metrics/summary.json")["variants"]
        .at(0)["metrics"]["score"]["values"]
        .Dump();
  }
};

TEST_F(Steering, APausedRunStartsNothingAndSaysSoUntilItIsResumed) {
  const auto run = Start("--seeds 1,2 --max-parallel 1");
  ASSERT_TRUE(AllReady(1));
  EXPECT_THAT(Do("pause run"), ExitsSaying(0, "1 running seed will finish"));
  EXPECT_EQ(Record()["paused"], Json(true));
  box_.Write("go", "");
  ASSERT_TRUE(Become("succeeded pending"));
  EXPECT_EQ(Record()["state"], Json("running"));
  EXPECT_THAT(Do("status run").out,
              AllOf(HasSubstr("is paused"), HasSubstr("pause (ada@"), HasSubstr("let it go on")));
  EXPECT_THAT(Do("status").out, HasSubstr("since the run is paused"));

  EXPECT_THAT(Resume(), ExitsWith(0));
  EXPECT_EQ(States(), "succeeded succeeded");
  EXPECT_EQ(Record()["paused"], Json(false));
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_THAT(Do("pause run"), ExitsSaying(2, "has ended"));
}

TEST_F(Steering, PausingNowGivesTheCardBackAndSpendsNoRetry) {
  // The seed outlasts the command, which counts only those that are still running.
  Trainer(R"sh(trap ': > "$dir/signalled"; await saved; exit 0' INT; ready; await go)sh");
  const std::string on_card = "run -q --local-cpus 8 --local-gpus 1 --seeds 1 ";
  ASSERT_THAT(Do(on_card + "--detach --run-dir run -- ./train.sh {seed} {dir}"), ExitsWith(0));
  ASSERT_TRUE(AllReady(1));
  EXPECT_THAT(Do("pause run --now"), ExitsSaying(0, "stopping 1 seed"));
  box_.Write("saved", "");
  EXPECT_THAT(Do(on_card + "--run-dir other -- true {seed}"), ExitsWith(0));
  ASSERT_TRUE(Become("pending"));
  EXPECT_TRUE(box_.Has("run/train_0/signalled"));
  box_.Write("go", "");
  EXPECT_THAT(Resume(), ExitsWith(0));
  EXPECT_EQ(Attempts(0).as_array().size(), 2);
}

TEST_F(Steering, EachChangeOutlastsAHostThatIsKilledJustAfterIt) {
  Detach("--seeds 1 --vary lr=1 --env LR={lr} --max-parallel 1");
  for (const char* change :
       {"pause run", "set run --priority -3 --max-retries 2", "resume run --detach --add-seeds 2",
        "resume run --detach --vary lr=2"}) {
    ASSERT_THAT(Do(change), ExitsWith(0));
    KillHost();
    ASSERT_THAT(Resume("--detach"), ExitsWith(0));
  }
  box_.Write("go", "");
  ASSERT_THAT(Do("wait run"), ExitsWith(0));
  EXPECT_EQ(States(), "succeeded succeeded succeeded succeeded");
  EXPECT_THAT(box_.Read("run/lr-2/logs/train_1.stdout.txt"), HasSubstr("lr=2"));
  EXPECT_TRUE(box_.Has("run/lr-2/metrics/summary.json"));
  const Json record = Record();
  EXPECT_EQ(record["priority"].as_int(), -3);
  ASSERT_EQ(record["amendments"].as_array().size(), 4);
  const Json& change = record["amendments"].at(1);
  EXPECT_EQ(change["what"], Json("set --priority -3 --max-retries 2"));
  EXPECT_THAT(change["who"].as_string(), HasSubstr("ada@"));
  EXPECT_GE(change["made_at"].as_string(), record["created_at"].as_string());
}

TEST_F(Steering, CommandsAtOnceLoseNoChangeWhetherTheRunIsLiveOrHasEnded) {
  box_.Write("go.1", "");
  ASSERT_THAT(Run("--seeds 1 --vary lr=1 --vary wd=1 --env LR={lr},{wd} --no-monitor"),
              ExitsWith(0));
  std::vector<std::unique_ptr<Process>> commands;
  for (const char* flag : {"--vary=lr=2", "--vary=wd=2", "--add-seeds=2", "--add-seeds=3"}) {
    commands.push_back(box_.Start({"resume", "run", "--local-cpus=8", "--detach", flag}));
  }
  for (const auto& command : commands) EXPECT_THAT(command->Wait(), ExitsWith(0));
  box_.Write("go", "");
  ASSERT_THAT(Do("wait run"), ExitsWith(0));
  EXPECT_EQ(Record()["counts"]["succeeded"].as_int(), 12);
  EXPECT_EQ(Record()["amendments"].as_array().size(), 4);
}

TEST_F(Steering, ARedoneSeedOfAnEndedRunStartsAfreshAndItsOldFilesAreKept) {
  box_.Write("go", "");
  ASSERT_THAT(Run("--seeds 1,2"), ExitsWith(0));
  box_.Write("run/train_1/checkpoint-5/weights", "old");
  const std::string group = Record()["variants"].at(0)["group"].as_string();
  const std::string wandb = absl::StrCat("wandb/run-20260101_120000-", group, "_train_1");
  box_.Write(wandb + "/files/wandb-summary.json", R"({"_step": 1, "old_only": 99})");
  ASSERT_THAT(Do("export run").out, HasSubstr("old_only"));

  box_.Write("score", "7");
  ASSERT_THAT(Resume("--redo train_1 --env NOTE=hunter2"), ExitsSaying(0, "starts afresh"));
  EXPECT_EQ(Scores(), "[1.0,7.0]");
  EXPECT_EQ(MonitorsScores(), "[1.0,7.0]");
  EXPECT_THAT(Do("export run").out, Not(HasSubstr("old_only")));
  EXPECT_THAT(Do("report run").err, AllOf(HasSubstr("redone: train_1"), Not(HasSubstr("resumed"))));
  EXPECT_EQ(box_.Read("run/logs/train_1.stdout.txt"), "lr= note=hunter2\n");
  EXPECT_FALSE(box_.Has("run/train_1/checkpoint-5"));
  const std::string aside = Record()["tasks"].at(1)["superseded_dir"].as_string();
  EXPECT_EQ(box_.Read(aside + "/train_1/checkpoint-5/weights"), "old");
  EXPECT_EQ(box_.Read(aside + "/train_1.stdout.txt"), "lr= note=\n");
  EXPECT_EQ(Attempts(0).as_array().size(), 1);
  EXPECT_EQ(Attempts(1).at(0)["superseded"], Json(true));
  EXPECT_EQ(Record()["amendments"].at(0)["what"], Json("resume --redo train_1 --env NOTE"));
  EXPECT_THAT(Record()["warnings"].Dump(), HasSubstr("--env changed NOTE"));
}

TEST_F(Steering, AVariableThatChangesUnderAnInterruptedSeedIsWarnedOf) {
  Detach("--seeds 1");
  ASSERT_TRUE(Eventually([&] { return !box_.Read("run/logs/train_0.stdout.txt").empty(); }));
  ASSERT_THAT(Do("pause run --now"), ExitsWith(0));
  ASSERT_TRUE(Eventually([&] { return States() == "pending" && !Attempts(0).as_array().empty(); }));
  EXPECT_THAT(Do("set run --env NOTE=new"), ExitsSaying(0, "--env changed NOTE"));
}

TEST_F(Steering, ReproducingASeedFromBeforeAChangeOfVariablesSaysSo) {
  box_.Write("go", "");
  ASSERT_THAT(Run("--seeds 1 --no-monitor"), ExitsWith(0));
  ASSERT_THAT(Resume("--add-seeds 2 --env NOTE=new"), ExitsWith(0));
  const std::string warning = "the seed ran before 'resume --add-seeds 2 --env NOTE'";
  EXPECT_THAT(Do("reproduce run train_0").err, HasSubstr(warning));
  EXPECT_THAT(Do("reproduce run train_1").err, Not(HasSubstr(warning)));
}

TEST_F(Steering, ASmallerShareOfACardSaysThatASeedKeepsItsCpus) {
  Detach("--seeds 1 --local-gpus 1");
  for (const char* share : {"0.5", "auto"}) {
    EXPECT_THAT(Do(absl::StrCat("set run --num-gpus ", share)), ExitsSaying(0, "takes 7 CPUs"));
  }
  EXPECT_THAT(Do("set run --num-gpus 0.25 --num-cpus 2").err, Not(HasSubstr("still takes")));
}

TEST_F(Steering, ANamedVariantCannotBeAddedAndTheRefusalSaysWhatToDo) {
  box_.Write("sweep.yaml", "command: [echo, '{seed}']\nvariants: {small: {}, large: {}}\n");
  ASSERT_THAT(Do("run sweep.yaml --run-dir run --seeds 1 --no-monitor"), ExitsWith(0));
  EXPECT_THAT(Resume("--vary variant=huge"), ExitsSaying(2, "named variants, start a new run"));
}

TEST_F(Steering, TheOldSuccessOfARedoneSeedCountsNotEvenInARebuiltRecord) {
  box_.Write("go.1", "");
  Detach("--seeds 1,2 --max-parallel 1");
  ASSERT_TRUE(Become("succeeded running"));
  ASSERT_THAT(Resume("--detach --redo 1"), ExitsWith(0));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/.seedbed/superseded/1.1"); }));
  KillHost();
  EXPECT_THAT(Do("status run").out, HasSubstr("2 cancelled"));
  ASSERT_OK(RemoveTree(box_.Path("run/run.json")));
  EXPECT_THAT(Do("status run").out, HasSubstr("2 cancelled"));

  box_.Write("score", "7");
  box_.Write("go", "");
  ASSERT_THAT(Resume(), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/metrics.jsonl"), "{\"step\": 1, \"score\": 7}\n");
  EXPECT_THAT(box_.Read("run/.seedbed/superseded/1.1/train_0/metrics.jsonl"), HasSubstr("1}"));
}

TEST_F(Steering, AChangeThatCannotHoldIsRefusedAndLeavesTheRunAsItWas) {
  Detach("--seeds 1 --vary lr=0.1 --env LR={lr}");
  ASSERT_TRUE(AllReady(1));
  const std::string spec = box_.Read("run/.seedbed/spec.pb");
  for (const auto& [line, why] : std::vector<std::pair<std::string, std::string>>{
           {"set run --num-cpus 9", "lower --num-cpus"},
           {"set run --num-gpus 1 --priority 2", "lower --num-gpus"},
           {"set run --priority high", "not a whole number"},
           {"set run", "say what to set"},
           {"set run --env UNSET_HERE", "no such variable"},
           {"resume run --add-seeds 2 --vary wd=1", "no axis 'wd'; it varies lr"},
           {"resume run --vary lr=0.2,1e-1", "has lr=0.1 already"},
           {"resume run --vary lr=0.2 --add-seeds 1", "has seed 1 already"},
           {"resume run --vary lr=0.2 --redo train_0", "train_0 is running"},
           {"resume run --redo train_5", "has no task 'train_5'"},
           {"resume run --redo metrics", "not a monitor"},
           {"resume run --new-snapshot", "cancel it first"}}) {
    EXPECT_THAT(Do(line), ExitsSaying(2, why)) << line;
  }
  EXPECT_THAT(Resume("--dry-run --vary lr=0.2").out, HasSubstr("lr=0.2/train_0:"));
  EXPECT_EQ(box_.Read("run/.seedbed/spec.pb"), spec);
  EXPECT_FALSE(box_.Has("run/lr-0.2"));
  EXPECT_FALSE(box_.Has("run/lr-0.1/train_1"));
}

TEST_F(Steering, AStoppingRuleAllowsAPauseButNothingThatWouldSpoilItsErrorRate) {
  box_.Write("go.1", "");
  Detach("--seeds 1-3 --vary lr=1,2 --env LR={lr} -k score --until-decided --max-seeds 9");
  ASSERT_TRUE(Become("succeeded succeeded running running running running"));
  EXPECT_THAT(Do("pause run"), ExitsWith(0));
  EXPECT_THAT(Do("set run --max-parallel 2"), ExitsWith(0));
  for (const bool live : {true, false}) {
    for (const char* flags : {"--add-seeds 9", "--vary lr=3", "--redo lr=1/train_0", "--env A=1"}) {
      EXPECT_THAT(Resume(flags), ExitsSaying(2, "error rate")) << flags << live;
    }
    Do("cancel run");
    Do("wait run");
  }
}

}  // namespace
}  // namespace seedbed
