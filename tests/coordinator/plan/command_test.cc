// A plain command: its seeds, resources, directory and environment, and what is refused.
#include <csignal>
#include <memory>
#include <utility>

#include "common/os/files.h"
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using CommandTest = PlanTest;

Words SeedEcho() { return {"--", "echo", "{seed}"}; }

TEST_F(CommandTest, SeedsKeepTheirOrder) {
  EXPECT_THAT(OfTasks(DryRun(SeedEcho()), "seed"), ElementsAre("42", "43", "44"));
  for (const char* list : {"7,0-2", " 7, 0 - 2 ", "7 0 1 2", "[7, 0-2]"}) {
    EXPECT_THAT(OfTasks(DryRun(Words{"-s", list} + SeedEcho()), "seed"),
                ElementsAre("7", "0", "1", "2"));
  }
  EXPECT_THAT(OfTasks(DryRun(Words{"--seeds=-1,9223372036854775807"} + SeedEcho()), "seed"),
              ElementsAre("-1", "9223372036854775807"));
}

TEST_F(CommandTest, BadFlagsAreRefusedByName) {
  const std::pair<Words, const char*> cases[] = {
      {{"--seeds=1-3,2"}, "seed 2 is repeated"},
      {{"--seeds=5-1"}, "runs backwards"},
      {{"--seeds=1,,2"}, "a seed is missing"},
      {{"--seeds="}, "a seed is missing"},
      {{"--seeds=1.5"}, "'1.5' is not a seed"},
      {{"--seeds=1 -3"}, "is not a seed"},
      {{"--seeds=0-9223372036854775807"}, "limit of 2000000"},
      {{"--seeds=1-900000", "--vary=a=1,2,3"}, "limit of 2000000"},
      {{"--num-gpus=1.5"}, "cannot have 1.5 GPUs"},
      {{"--num-gpus=1"}, "needs 1 GPU, but this machine has 0 GPUs"},
      {{"--num_cpus=5"}, "needs 5 CPUs, but this machine has 4"},
      {{"--memory=64T"}, "lower --memory"},
      {{"--memory=16"}, "give a unit"},
      {{"--gpu-memory=16000"}, "give a unit"},
      {{"--name", "--dry-run"}, "--name needs a value"},
      {{"--run-dir", "--seeds=1"}, "--run-dir needs a value"},
      {{"--dry-run\r"}, "carriage return"},
      {{"--gpu-memory=1G"}, "needs 1 GPU"},
      {{"--gpu-memory=1G", "-ng", "0"}, "--gpu-memory needs a GPU"},
      {{"--nodes=2"}, "needs a cluster"},
      {{"--nodes=2", "-sn"}, "contradict"},
      {{"--require=rack=7"}, "--require names labels"},
      {{"--max-parallel=0"}, "--max-parallel"},
      {{"--stop-signal=STOP"}, "not one of INT"},
      {{"--timeout=soon"}, "--timeout"},
      {{"--env=A-NAME"}, "not KEY=VALUE"},
      {{"--run-dir="}, "--run-dir is empty"},
      {{"--resume-args='open"}, "--resume-args"},
      {{"--snapshot", "--no-snapshot"}, "contradict"},
      {{"--script=main.py"}, "add --config-name"},
      {{"-k", "a/b", "-k", "a_b"}, "would both be written"},
      {{"--metrics-from={dir}/m.csv"}, "within each seed's directory"},
      {{"stray"}, "unexpected 'stray'"},
  };
  for (const auto& [flags, message] : cases) {
    EXPECT_THAT(Refusal(flags + SeedEcho()), HasSubstr(message));
  }
  EXPECT_THAT(Refusal({}), HasSubstr("nothing to run"));
}

TEST_F(CommandTest, MissingProgramIsRefusedWithTheLikelyCause) {
  Write("train.py", "pass\n");
  EXPECT_THAT(Refusal({"--", "no-such-trainer"}), HasSubstr("no program 'no-such-trainer'"));
  EXPECT_THAT(Refusal({"--", "echo {seed}"}), HasSubstr("no shell is involved"));
  EXPECT_THAT(Refusal({"--", "LR=1", "echo"}), HasSubstr("--env"));
  EXPECT_THAT(Refusal({"--", "./train.py"}), HasSubstr("not executable"));

  std::string notes;
  DryRun({"--", "no-such-trainer"}, &notes);
  EXPECT_THAT(notes, HasSubstr("warning: there is no program"));

  Write("bin/trainer", "#!/bin/sh\n");
  RunWell({"--no-monitor", "--env=PATH=" + Path("bin"), "--", "trainer", "{seed}"});
}

TEST_F(CommandTest, MissingScriptIsWarnedOfUnlessTheSeedsMayYetFindIt) {
  const auto said = [&](const Words& words) {
    return Seedbed(Words{"run", "--no-monitor", "-s", "1"} + words).err;
  };
  EXPECT_THAT(said({"--", "python3", "-u", "fit.py"}), HasSubstr("there is no script fit.py"));
  EXPECT_THAT(said({"--", "sh", "fit.sh"}), HasSubstr("there is no script fit.sh"));

  Write("src/fit.sh", "true\n");
  Write("seed1.sh", "true\n");
  for (const Words& words : {Words{"--chdir=src", "--", "sh", "fit.sh"},
                             {"--", "sh", "seed{seed}.sh"},
                             {"--setup=cp src/fit.sh .", "--", "sh", "fit.sh"}}) {
    EXPECT_THAT(said(words), Not(HasSubstr("there is no script")));
  }
}

TEST_F(CommandTest, ThePlanSaysHowSeedsArePlaced) {
  const auto plan = [&](const Words& flags) {
    return Seedbed(Words{"run", "--dry-run", "--local-gpus=2", "-ng", "0.25"} + flags + SeedEcho())
        .out;
  };
  EXPECT_THAT(plan({"--spread", "-sn"}),
              HasSubstr("all on one worker; spread over the emptiest GPUs\n"));
  EXPECT_THAT(plan({}), Not(HasSubstr("placed")));
}

TEST_F(CommandTest, ResourceDefaultsFollowTheMachine) {
  const auto defaults = [&](const Words& flags) {
    const Json resources = DryRun(flags + SeedEcho())["variants"].at(0)["resources"];
    return std::pair<int, int>(resources["cpu_millis"].as_int(), resources["gpu_millis"].as_int());
  };
  EXPECT_EQ(defaults({}), std::pair(1000, 0));
  EXPECT_EQ(defaults({"--local-cpus=64", "--local-gpus=2"}), std::pair(7000, 1000));
  EXPECT_EQ(defaults({"--local-cpus=2", "--local-gpus=3"}), std::pair(666, 1000));
  EXPECT_EQ(defaults({"--local-gpus=2", "-ng", "0.25"}), std::pair(500, 250));
  EXPECT_EQ(defaults({"--local-gpus=2", "-ng", "0"}), std::pair(1000, 0));
  EXPECT_EQ(defaults({"--local-gpus=2", "-nc", "0.5"}), std::pair(500, 1000));
}

TEST_F(CommandTest, SingleNodeSaysWhenItRunsInWaves) {
  const auto shown = [&](const char* gpus) {
    const ProcessResult result = Seedbed(Words{"run", "--dry-run", "-sn", gpus} + SeedEcho());
    return result.out + result.err;
  };
  EXPECT_THAT(shown("--local-gpus=2"), HasSubstr("waves of 2"));
  EXPECT_THAT(shown("--local-gpus=3"), AllOf(HasSubstr("echo 44"), Not(HasSubstr("waves"))));
}

TEST_F(CommandTest, AnotherProgramsFlagsMayBeSpelledAsOurs) {
  RunWell(Words{"--no-monitor", "--resume-args", "--name"} + SeedEcho());
}

TEST_F(CommandTest, WarnsThatEnvCannotChooseTheCards) {
  std::string notes;
  DryRun(Words{"--env=CUDA_VISIBLE_DEVICES=3"} + SeedEcho(), &notes);
  EXPECT_THAT(notes, HasSubstr("--env CUDA_VISIBLE_DEVICES has no effect"));
}

TEST_F(CommandTest, WarnsWhenNothingMentionsTheSeed) {
  const auto warns = [&](const Words& args) {
    std::string notes;
    DryRun(args, &notes);
    return notes.find("nothing mentions {seed}") != std::string::npos;
  };
  EXPECT_TRUE(warns({"--", "echo", "{dir}", "${seed}", "{{seed}}"}));
  EXPECT_FALSE(warns({"--", "echo", "--seed={seed}"}));
  EXPECT_FALSE(warns({"--env=S={seed}", "--", "true"}));
  EXPECT_FALSE(warns({"--set=seed={seed}", "--", "cat", "{config}"}));
  EXPECT_FALSE(warns({"--", "sh", "-c", "echo $SEEDBED_SEED"}));
}

TEST_F(CommandTest, RunDirectoryMustBeNewOrEmpty) {
  Write("used/result.txt", "precious");
  EXPECT_THAT(Refusal(Words{"--run-dir=used"} + SeedEcho()), HasSubstr("is not empty"));
  EXPECT_THAT(Refusal(Words{"--run-dir=used/result.txt/x"} + SeedEcho()),
              HasSubstr("result.txt is not a directory"));
  EXPECT_THAT(Refusal(Words{"--run-dir=new/" + std::string(300, 'x')} + SeedEcho()),
              HasSubstr("too long"));
  EXPECT_THAT(Refusal(Words{"--run-dir=/proc/seedbed"} + SeedEcho()), HasSubstr("/proc"));

  ASSERT_OK(MakeDirectories(Path("empty")));
  RunWell(Words{"--run-dir=empty", "--no-monitor"} + SeedEcho());
  EXPECT_THAT(Refusal(Words{"--run-dir=empty"} + SeedEcho()), HasSubstr("seedbed resume"));
}

TEST_F(CommandTest, FailureWhileWritingLeavesNothing) {
  Write(".git/HEAD", "");  // So that runs/ gets a .gitignore.
  const ProcessResult result = Run({"sh", "-c", "ulimit -f 8; exec \"$@\"", "sh", SeedbedPath(),
                                    "run", "-ng", "0", "--seeds=1-500", "--", "echo", "{seed}"});
  EXPECT_EQ(result.exit_code, 2) << result;
  EXPECT_THAT(result.err, HasSubstr("File too large"));
  EXPECT_THAT(Tree(), ElementsAre(".git", ".git/HEAD"));
}

TEST_F(CommandTest, InterruptWhileWritingLeavesNothing) {
  const std::unique_ptr<Process> run =
      Start(Words{"run", "-ng", "0", "--run-dir=deep/out", "--seeds=1-1000000"} + SeedEcho());
  ASSERT_TRUE(Eventually([&] { return Has("deep/out/train_0"); }));
  run->Signal(SIGINT);
  EXPECT_EQ(run->Wait().exit_code, 130);
  EXPECT_THAT(Tree(), ElementsAre());
}

TEST_F(CommandTest, DirectoryHoldsThePlanAndAFolderForEachSeed) {
  const Json record = RunWell({"--seeds=5,3", "-nc", "0.5", "--", "echo", "src/fit.py", "{seed}"});
  const std::string dir = record["dir"].as_string();
  EXPECT_THAT(dir, testing::MatchesRegex(Path("runs") + "/[-0-9]{10}_[-0-9]{8}_fit"));
  EXPECT_THAT(Tree(dir + "/train_1"), ElementsAre());
  EXPECT_FALSE(Has(dir + "/config.yaml"));
  const Json plan = ReadJson(dir + "/plan.json");
  EXPECT_EQ(plan["tasks"].at(1), ParseJson(R"({"name": "train_1", "variant": "", "seed": 3,
      "resources": {"cpus": 0.5, "gpus": 0}, "placement": "any worker",
      "command": ["echo", "src/fit.py", "3"]})"));
  EXPECT_THAT(CommandOf(plan["tasks"].at(2)), ElementsAre("seedbed", "monitor", "--input", dir));
}

TEST_F(CommandTest, SeedsGetWandbNamesUnlessTheyAreSet) {
  SetEnv("WANDB_RUN_GROUP", "mine");
  const Json record = RunWell(
      {"--run-dir=out", "--name=a {seed}", "--no-monitor", "-u", "--env=X={seed} $y", "--", "sh",
       "-c", "echo \"$WANDB_RUN_GROUP|$WANDB_NAME|$WANDB_RUN_ID|$PYTHONUNBUFFERED|$X\""});
  const std::string group = record["variants"].at(0)["group"].as_string();
  EXPECT_EQ(Read("out/logs/train_1.stdout.txt"),
            "mine|a {seed}_train_1|" + group + "_train_1|1|43 $y\n");
}

TEST_F(CommandTest, MonitorIsBuiltInOrYourOwnOrNone) {
  const auto monitor = [&](const Words& flags) {
    return CommandOf(DryRun(Words{"--run-dir=out"} + flags + SeedEcho())["tasks"].at(3));
  };
  EXPECT_THAT(monitor({"-k", "loss", "-k", "{seed}", "--metrics-from=m.csv"}),
              ElementsAre("seedbed", "monitor", "--input", Path("out"), "--key", "loss", "--key",
                          "{seed}", "--metrics-from", "m.csv"));
  EXPECT_THAT(monitor({"--monitor-cmd=watch {run_dir}"}),
              ElementsAre("sh", "-c", "watch " + Path("out")));
  EXPECT_THAT(monitor({"--no-monitor"}), ElementsAre());
}

TEST_F(CommandTest, RecordsTheCommit) {
  EXPECT_EQ(DryRun(SeedEcho())["git"]["commit"].as_string(), "");
  Write("train.py", "pass\n");
  CommitAll();
  Write("untracked.txt", "");
  const Json clean = DryRun(SeedEcho())["git"];
  EXPECT_EQ(clean["commit"].as_string() + "\n", Run({"git", "rev-parse", "HEAD"}).out);
  EXPECT_EQ(clean["ref"], Json("trunk"));
  EXPECT_EQ(clean["dirty"], Json(false));
  Write("train.py", "changed\n");
  EXPECT_EQ(DryRun(SeedEcho())["git"]["dirty"], Json(true));
}

TEST_F(CommandTest, GitIgnoresTheRunsThatSeedbedNamedAndNothingElse) {
  const auto untracked = [&] { return Run({"git", "status", "--short"}).out; };
  const Words once = Words{"-s", "1", "--no-monitor"} + SeedEcho();
  Write("train.py", "pass\n");
  CommitAll();
  RunWell(once);
  const std::string dir = RunWell(Words{"--snapshot"} + once)["dir"].as_string();
  EXPECT_EQ(untracked(), "");
  // What a trainer writes to ./runs stays in its snapshot.
  EXPECT_TRUE(IsWithin(RealPath(dir + "/.seedbed/snapshot/runs"), dir));

  Write("runs/notes.txt", "");
  RunWell(Words{"--run-dir=runs/final"} + once);
  EXPECT_EQ(
      Run({"git", "ls-files", "-o", "--exclude-standard", "runs/notes.txt", "runs/*/run.json"}).out,
      "runs/final/run.json\nruns/notes.txt\n");

  ASSERT_OK(RemoveTree(Path("runs/.gitignore")));
  RunWell(once);
  EXPECT_FALSE(Has("runs/.gitignore"));

  ASSERT_OK(RemoveTree(Path("runs")));
  RunWell(Words{"--run-dir=runs"} + once);
  EXPECT_FALSE(Has("runs/.gitignore"));
}

TEST_F(CommandTest, HangingGitStatusDoesNotHoldTheRunUp) {
  Write(".git/HEAD", "");
  Write("bin/git", "#!/bin/sh\n[ $1 = rev-parse ] || exec sleep 1000\necho abc123; echo trunk\n");
  SetEnv("PATH", Path("bin") + ":/usr/bin:/bin");
  EXPECT_EQ(DryRun(SeedEcho())["git"],
            ParseJson(R"({"commit": "abc123", "ref": "trunk", "dirty": true})"));
}

}  // namespace
}  // namespace seedbed
