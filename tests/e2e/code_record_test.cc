// The record of what ran, and `show`, `diff` and `reproduce`.
#include <sys/stat.h>

#include "absl/strings/match.h"
#include "tests/e2e/code_test.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using CodeRecord = CodeTest;

TEST_F(CodeRecord, SeedsAddedAfterAnEditAreNotPooledInSilence) {
  WriteTrainer(0);
  const std::string commit = box_.Commit();
  EXPECT_THAT(Train("-s 1,2 --run-dir runs/a").err, Not(HasSubstr("different code")));
  const Json first = AttemptOf("runs/a", 0)["code"];
  EXPECT_EQ(first["commit"], commit);
  EXPECT_EQ(first["dirty"], Json(false));
  EXPECT_EQ(AttemptOf("runs/a", 1)["code"], first);

  WriteTrainer(1000);
  EXPECT_THAT(Seedbed("resume runs/a --add-seeds 3 --dry-run"),
              ExitsSaying(0, "the code has changed since seeds finished with commit " +
                                 commit.substr(0, 7) + ", in train.sh"));
  EXPECT_THAT(Seedbed("resume runs/a --add-seeds 3 -q"),
              ExitsSaying(0, "seeds ran different code"));
  EXPECT_EQ(AttemptOf("runs/a", 2)["code"]["dirty"], Json(true));
  EXPECT_NE(AttemptOf("runs/a", 2)["code"]["id"], first["id"]);
  EXPECT_THAT(Out("report runs/a --json"), HasSubstr("seeds ran different code"));
  EXPECT_THAT(Out("show runs/a"), HasSubstr("which differs in train.sh (train_2)"));
  EXPECT_THAT(Seedbed("show runs/a --patch"), ExitsSaying(2, "name one"));
}

TEST_F(CodeRecord, AnEditBetweenTwoSeedsIsNoticedInARepositoryOrOutside) {
  for (const std::string run : {"runs/outside", "runs/inside"}) {
    box_.Write("train.sh", "until [ -e $SEEDBED_RUN_DIR/go ]; do sleep 0.02; done\n");
    box_.Write("model.py", run);
    if (run == "runs/inside") box_.Commit();
    const auto running =
        Start("run -ng 0 -s 1,2 --max-parallel 1 --run-dir " + run + " -- sh train.sh {seed}");
    ASSERT_TRUE(
        Eventually([&] { return absl::StrContains(box_.Read(run + "/run.json"), "\"code\""); }));
    box_.Write("model.py", "edited");
    box_.Write(run + "/go", "");
    EXPECT_THAT(running->Wait(), ExitsSaying(0, "seeds ran different code"));
    EXPECT_NE(AttemptOf(run, 0)["code"]["id"], AttemptOf(run, 1)["code"]["id"]);
  }
}

TEST_F(CodeRecord, AFixAfterEverySeedFailedIsNoMixture) {
  box_.Write("train.sh", "exit 1\n");
  box_.Commit();
  ASSERT_THAT(Train("-s 1,2 --run-dir runs/a"), ExitsWith(1));
  WriteTrainer(0);
  const ProcessResult resumed = Seedbed("resume runs/a");
  EXPECT_THAT(resumed, ExitsWith(0));
  EXPECT_THAT(resumed.err, Not(HasSubstr("warning")));
}

TEST_F(CodeRecord, AComparisonOfDifferentCodeSaysSoInItsSentence) {
  WriteTrainer(0);
  box_.Commit();
  Train("-s 1-3 --run-dir runs/a");
  Train("-s 4-6 --run-dir runs/same --snapshot");
  WriteTrainer(1000);
  Train("-s 1-3 --run-dir runs/b");
  EXPECT_THAT(Out("report runs/a runs/same --json"), Not(HasSubstr("different code")));
  EXPECT_THAT(
      ParseJson(Out("report runs/a runs/b --json"))["comparisons"].at(0)["verdict"].as_string(),
      HasSubstr("but the seeds ran different code"));
}

TEST_F(CodeRecord, ThePatchIsPrivateAndRebuildsWhatRan) {
  WriteTrainer(0);
  box_.Commit();
  WriteTrainer(5);
  box_.Write("new.py", "x = 1\n");
  box_.Write(".env", "TOKEN=hunter2\n");
  Train("-s 1 --run-dir runs/a");
  box_.Write("../change.patch", Out("show runs/a train_0 --patch"));
  EXPECT_EQ(box_.Shell("git clone -q . ../clone; cd ../clone; git apply ../change.patch; sh "
                       "train.sh 1; cat new.py"),
            "step=1 loss=11\nstep=2 loss=6\nx = 1");
  EXPECT_EQ(box_.Shell("! grep -r hunter2 runs; stat -c %a runs/a/.seedbed/code"), "700");
}

TEST_F(CodeRecord, ShowAndDiffNamePackagesConfigKeysAndFiles) {
  box_.Write("train.py", "print('loss=1')\n");
  box_.Write("../site/Some_Lib-1.2.dist-info/METADATA", "");
  box_.SetEnv("PYTHONPATH", box_.Path("../site"));
  box_.Commit();
  const std::string command = " -- python3 train.py {seed} {config}";
  Out("run -ng 0 -s 1 --run-dir runs/a --set net.lr=0.1 --set net.depth=2 --env API_KEY=hunter2" +
      command);
  EXPECT_THAT(Out("show runs/a"), AllOf(HasSubstr("of Python 3."), HasSubstr("some-lib==1.2")));
  EXPECT_EQ(Out("diff runs/a runs/a"), "Nothing that was recorded differs.\n");

  box_.Shell("mv ../site/Some_Lib-1.2.dist-info ../site/Some_Lib-1.3.dist-info; echo >> train.py");
  Out("run -ng 0 -s 1 --run-dir runs/b --set net.lr=0.2 --set net.depth=2" + command + " --fast");
  EXPECT_THAT(Out("diff runs/a runs/b"),
              AllOf(HasSubstr("config net.lr: 0.1 -> 0.2"), Not(HasSubstr("depth")),
                    HasSubstr("'{config}' --fast"), HasSubstr("file train.py"),
                    HasSubstr("package some-lib: 1.2 -> 1.3"), Not(HasSubstr("hunter2"))));
  EXPECT_EQ(ParseJson(Out("diff runs/a runs/b --json"))["differences"].at(0)["name"], "net.lr");
  EXPECT_THAT(Seedbed("resume runs/a --add-seeds 2"), ExitsSaying(0, "different Python packages"));
}

TEST_F(CodeRecord, ReproduceRunsTheRecordedCodeThoughTheCheckoutHasMovedOn) {
  WriteTrainer(0);
  box_.Write(".gitignore", "runs/\n");
  box_.Commit();
  WriteTrainer(5);
  Train("-s 1,2 --run-dir runs/live");
  Train("-s 1,2 --run-dir runs/frozen --snapshot");
  WriteTrainer(1000);
  box_.Commit();
  for (const std::string run : {"runs/live", "runs/frozen"}) {
    EXPECT_THAT(Out("reproduce " + run + " train_1"),
                HasSubstr("was reproduced: the same 2 values"));
    EXPECT_EQ(AttemptOf(run + "_reproduced", 0)["code"], AttemptOf(run, 1)["code"]);
  }
}

TEST_F(CodeRecord, ReproduceWorksFromAFolderOfTheRepository) {
  WriteTrainer(0);
  box_.Write("scripts/go.sh", "sh ../train.sh $1\n");
  box_.Commit();
  box_.Shell("cd scripts; " + SeedbedPath() +
             " run -ng 0 -s 1 --run-dir ../runs/a -- sh go.sh {seed}");
  WriteTrainer(1000);
  EXPECT_THAT(Seedbed("reproduce runs/a 1"), ExitsWith(0));
}

TEST_F(CodeRecord, ReproduceRestoresAScriptThatIsNamedByItsPathInOrOutOfTheProject) {
  for (const std::string& script : {box_.Path("train.sh"), std::string("../other/train.sh")}) {
    box_.Write(script, "echo loss=1\n");
    box_.Shell("rm -rf runs");
    Out("run -ng 0 -s 1 --run-dir runs/a -- sh " + script + " {seed}");
    box_.Write(script, "echo loss=1000\n");
    EXPECT_THAT(Seedbed("resume runs/a --add-seeds 2"), ExitsSaying(0, "different code")) << script;
    EXPECT_THAT(Seedbed("reproduce runs/a 1"), ExitsWith(0)) << script;
  }
}

TEST_F(CodeRecord, ReproduceNeitherReusesNorOverwritesWhatSeedsWrote) {
  box_.Write(".gitignore", "runs/\ncheckpoints/\n");
  box_.Write("checkpoints/model", "");
  box_.Write("train.sh",
             "sleep 0.02; [ -e split ] || echo $$ > split; echo $$ > checkpoints/model\n"
             "echo \"{\\\"loss\\\": $(cat split)}\" > $1/m.jsonl\n");
  box_.Commit();
  const std::string inputs = "cat checkpoints/model runs/live/train_0/m.jsonl";
  Out("run -ng 0 -s 1 --snapshot --run-dir runs/frozen -- sh train.sh {dir}");
  Out("run -ng 0 -s 1 --run-dir runs/live -- sh train.sh " + box_.Path("runs/live/train_{index}"));
  const std::string before = box_.Shell(inputs);
  for (const std::string run : {"runs/frozen", "runs/live"}) {
    const ProcessResult result = Seedbed("reproduce " + run + " 1");
    EXPECT_THAT(result, ExitsSaying(1, "the code was the same"));
    EXPECT_THAT(result.out, Not(HasSubstr("missing")));
  }
  EXPECT_EQ(box_.Shell(inputs), before);
}

TEST_F(CodeRecord, ReproduceDoesNotTrustASnapshotThatWasEdited) {
  WriteTrainer(0);
  Train("-s 1 --snapshot --run-dir runs/a");
  box_.Shell("sed -i 's/+ 0/+ 9/' runs/a/.seedbed/snapshot/train.sh");
  EXPECT_THAT(Seedbed("reproduce runs/a 1"), ExitsWith(0));
}

TEST_F(CodeRecord, ReproduceComparesANamedKeyWhateverItIsCalled) {
  box_.Write("train.sh",
             "echo \"{\\\"lr\\\": 1, \\\"survival_time\\\": $$}\" > $SEEDBED_DIR/m.jsonl\n");
  Train("-s 1 --run-dir runs/a");
  EXPECT_THAT(Seedbed("reproduce runs/a 1"), ExitsSaying(2, "nothing to compare"));
  Train("-s 1 --run-dir runs/b -k survival_time");
  EXPECT_THAT(Seedbed("reproduce runs/b 1"), ExitsWith(1));
}

TEST_F(CodeRecord, ReproduceFindsTheTrainerThatIgnoresItsSeed) {
  box_.Write("train.sh", "echo step=1 loss=5 fps=$$; echo step=2 loss=$$ fps=$$\n");
  Train("-s 1 --run-dir runs/chance");
  const ProcessResult result = Seedbed("reproduce runs/chance train_0 --json");
  EXPECT_THAT(result, ExitsWith(1));
  EXPECT_EQ(ParseJson(result.out)["first_difference"]["step"], Json(2));

  box_.Write("train.sh", "echo step=1 loss=5; echo step=2 loss=4\n");
  Train("-s 1,2 --run-dir runs/fixed");
  EXPECT_THAT(Seedbed("reproduce runs/fixed train_0"), ExitsSaying(0, "may ignore its seed"));
}

TEST_F(CodeRecord, ReproduceRefusesWhatItCouldNotJudge) {
  box_.Write("train.sh", "[ $1 = 1 ]\n");
  Train("-s 1,2 --keep-going --run-dir runs/a");
  EXPECT_THAT(Seedbed("reproduce runs/a train_0"), ExitsSaying(2, "nothing to compare"));
  EXPECT_THAT(Seedbed("reproduce runs/a train_1"), ExitsSaying(2, "not a seed that has succeeded"));
  EXPECT_FALSE(box_.Has("runs/a_reproduced"));
}

TEST_F(CodeRecord, AVariableThatIsOnlyNamedIsPassedAndNeverSaved) {
  box_.SetEnv("PLAIN", "hunter2");
  box_.Write("conf/c.yaml", "seed: 0\nvalue: ${oc.env:PLAIN}\n");
  box_.Write("train.py", "[ ${#PLAIN} = 7 ]\n");
  Out("run -ng 0 -s 1 --run-dir runs/a --env PLAIN -cn c --python sh");
  EXPECT_EQ(box_.Run({"grep", "-rl", "hunter2", "runs"}).out, "");
  EXPECT_THAT(Seedbed("run --dry-run --env UNSET -- true"), ExitsSaying(0, "passes nothing"));
}

}  // namespace
}  // namespace seedbed
