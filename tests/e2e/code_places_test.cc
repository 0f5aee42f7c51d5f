// Where seeds find their code and leave their files: snapshots, --chdir and resumes.
#include "absl/strings/match.h"
#include "tests/e2e/code_test.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class CodePlaces : public CodeTest {
 protected:
  // Runs a seed in a snapshot, with `edit` done between the submission and its start.
  std::string OutputAfter(const std::string& edit, const std::string& command) {
    const std::string run = "../run" + std::to_string(++runs_);
    Out("run -ng 0 -s 1 --snapshot --run-dir " + run + " --setup " +
        ShellQuote("cd " + box_.Path() + "; " + edit) + " -- " + command);
    return box_.Read(run + "/logs/train_0.stdout.txt");
  }

  std::string ImportAfterAnEdit() {
    box_.Write("src/pkg/__init__.py", "");
    box_.Write("src/pkg/part.py", "V = 'old'\n");
    return OutputAfter("sed -i s/old/new/ src/pkg/part.py",
                       "sh -c 'python3 -c \"import pkg.part; print(pkg.part.V)\"'");
  }

  std::string UserSite() {
    box_.SetEnv("PYTHONUSERBASE", box_.Path("../user"));
    return box_.Shell("python3 -m site --user-site");
  }

  int runs_ = 0;
};

TEST_F(CodePlaces, APthFileLeadsIntoTheSnapshot) {
  box_.Write(UserSite() + "/project.pth", box_.Path("src") + "\n");
  EXPECT_EQ(ImportAfterAnEdit(), "old\n");
}

TEST_F(CodePlaces, AnImportHookLeadsIntoTheSnapshot) {
  box_.Write(UserSite() + "/project.pth", "import hook\n");
  box_.Write(UserSite() + "/hook.py", R"(
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, ")" +
                                          box_.Path("src") + R"(/pkg/__init__.py")
sys.meta_path.append(Finder)
)");
  EXPECT_EQ(ImportAfterAnEdit(), "old\n");
}

TEST_F(CodePlaces, PythonPathLeadsIntoTheSnapshotAndTheUsersSitecustomizeStillRuns) {
  box_.Write("../site/sitecustomize.py",
             "import os\nif 'SEEDBED_SEED' in os.environ: print('mine')\n");
  box_.SetEnv("PYTHONPATH", box_.Path("src") + ":" + box_.Path("../site"));
  EXPECT_EQ(ImportAfterAnEdit(), "mine\nold\n");
}

TEST_F(CodePlaces, AScriptNamedByItsAbsolutePathOrFoundOnPathIsTheCopy) {
  box_.SetEnv("PATH", box_.Path("bin") + ":/usr/bin:/bin");
  for (const std::string& command : {box_.Path("bin/train.sh"), std::string("train.sh")}) {
    box_.Write("bin/train.sh", "#!/bin/sh\necho old\n");
    EXPECT_EQ(OutputAfter("sed -i s/old/new/ bin/train.sh", command), "old\n") << command;
  }
  EXPECT_THAT(
      Seedbed("run --dry-run --snapshot -- sh -c 'cd " + box_.Path("bin") + "; ./train.sh'"),
      ExitsSaying(0, "stays live in spite of the snapshot; if it is code, write bin"));
}

TEST_F(CodePlaces, APackageCalledDataIsCopiedAndOtherCodeThereIsSaidToBeLive) {
  box_.Write("data/load.sh", "echo old\n");
  box_.Write("train.sh", "");
  box_.Commit();
  EXPECT_THAT(Train("-s 1 --snapshot --run-dir ../a"), ExitsSaying(0, "data/load.sh stays live"));
  box_.Write("data/load.sh", "echo old; cat data/set.txt\n");
  EXPECT_THAT(Seedbed("resume ../a --add-seeds 2"), ExitsSaying(0, "changed outside the snapshot"));
  box_.Write("data/__init__.py", "");
  box_.Write("data/set.txt", "old\n");
  EXPECT_EQ(OutputAfter("sed -i s/old/new/ data/*", "sh data/load.sh"), "old\nnew\n");
}

TEST_F(CodePlaces, GitInTheSnapshotDescribesWhatWasSubmitted) {
  WriteTrainer(0);
  const std::string commit = box_.Commit();
  box_.Shell("git tag -a -m first v1");
  WriteTrainer(1);
  EXPECT_EQ(OutputAfter("git commit -qam later",
                        "sh -c 'git rev-parse HEAD; git branch --show-current; git describe; git "
                        "diff --name-only'"),
            commit + "\ntrunk\nv1\ntrain.sh\n");
}

TEST_F(CodePlaces, ThePlanNamesTheSnapshotAndAFailureThatItMayHaveCausedNamesTheWayOut) {
  box_.Write("../table.csv", "");
  box_.Write("train.sh", "cat ../table.csv\n");
  const ProcessResult result = Train("-s 1 --snapshot --run-dir runs/a");
  EXPECT_THAT(result.err, AllOf(HasSubstr("snapshot   of "), HasSubstr("try --no-snapshot")));
  box_.Write("train.sh", "exit 1\n");
  EXPECT_THAT(Train("-s 1 --snapshot").err, Not(HasSubstr("--no-snapshot")));
}

TEST_F(CodePlaces, EndedRunsShareTheirFilesAndASeedThatWritesChangesNoOtherRun) {
  box_.Write("table.txt", "old\n");
  box_.Write("train.sh", "[ $1 != 2 ] || echo new > table.txt\n");
  for (const std::string run : {"a", "b"}) Train("-s 1 --snapshot --run-dir ../" + run);
  const std::string inodes = "stat -c %i ../?/.seedbed/snapshot/table.txt | sort -u | wc -l";
  EXPECT_EQ(box_.Shell(inodes), "1");

  Out("resume ../a --add-seeds 2");
  Train("-s 2 --snapshot --run-dir ../c");
  EXPECT_EQ(box_.Shell("cat table.txt ../?/.seedbed/snapshot/table.txt"), "old\nnew\nold\nnew");
  EXPECT_EQ(box_.Shell("stat -c %i ../?/.seedbed/snapshot/train.sh | sort -u | wc -l"), "1");
}

TEST_F(CodePlaces, ASnapshotThatWasEditedByHandIsNoLongerVouchedFor) {
  WriteTrainer(0);
  Train("-s 1 --snapshot --run-dir ../a");
  box_.Shell("sed -i 's/+ 0/+ 9/' ../a/.seedbed/snapshot/train.sh");
  EXPECT_THAT(Seedbed("resume ../a --add-seeds 2"), ExitsSaying(0, "the snapshot was edited"));
  EXPECT_TRUE(AttemptOf("../a", 1)["code"].is_null());
}

TEST_F(CodePlaces, ChdirGivesATrainerWithNoOutputFlagItsOwnFolder) {
  box_.Write("train.sh",
             "mkdir -p out; echo \"{\\\"step\\\": 1, \\\"score\\\": $1}\" > out/m.jsonl\n");
  EXPECT_THAT(Train("-s 1,2 --run-dir runs/a"), ExitsSaying(0, "add --chdir {dir}"));
  EXPECT_THAT(Train("-s 1,2 --run-dir runs/b --chdir {dir}").err, Not(HasSubstr("--chdir")));
  EXPECT_EQ(ParseJson(Out("report runs/b --json"))["variants"].at(0)["metrics"]["score"]["mean"],
            Json(1.5));
}

TEST_F(CodePlaces, ChdirKeepsFilesAndModulesInReachAndLeavesSettingsAlone) {
  box_.Write("test/x", "");
  box_.Write("c.yaml", "");
  box_.Write("pkg/main.py",
             "import os, sys\nprint(os.path.basename(os.getcwd()), *sys.argv[1:])\n");
  Out("run -ng 0 -s 1 --run-dir runs/a --chdir {dir}/in -- python3 -m pkg.main test ./test "
      "--c=c.yaml new.txt ./");
  EXPECT_EQ(box_.Read("runs/a/logs/train_0.stdout.txt"),
            "in test " + box_.Path("./test") + " --c=" + box_.Path("c.yaml") + " new.txt ./\n");
}

TEST_F(CodePlaces, ResumeListsOnlyWhatItWillRunAndWarnsBeforeStartingOver) {
  box_.Write("train.sh",
             "cd $SEEDBED_DIR; echo a > last.ckpt; echo b > last-v1.ckpt; [ $1 = 1 ]\n");
  Train("-s 1,2 --keep-going --run-dir runs/a");
  EXPECT_THAT(Seedbed("resume runs/a --dry-run").err,
              AllOf(HasSubstr("nothing tells the trainer of train_1/last-v1.ckpt"),
                    HasSubstr("1 of 2 seeds"), Not(HasSubstr("train_0"))));
  EXPECT_THAT(Seedbed("resume runs/a -q").err, HasSubstr("it will start over"));
  EXPECT_THAT(Seedbed("resume runs/a --dry-run --resume-args {checkpoint}").err,
              AllOf(HasSubstr("2 in train_1, from last-v1.ckpt"), Not(HasSubstr("warning"))));
}

}  // namespace
}  // namespace seedbed
