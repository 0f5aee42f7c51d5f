#include "common/code/code_state.h"

#include "common/code/archive.h"
#include "common/code/digest.h"
#include "common/code/restore.h"
#include "common/os/files.h"
#include "tests/support/checkout.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;

class CodeStateTest : public ::testing::Test {
 protected:
  CodeStateTest() { box_.Write("train.py", "print(1)\n"); }

  CodeState State(const std::string& dir = "") { return ReadCodeState(box_.Path(dir)).value(); }
  // Stores the code, and returns a function that restores it in ../restored.
  auto Archive(const std::string& dir = "") {
    box_.Write("../run/.seedbed/id", "");
    const CodeArchive archive(box_.Path("../run"));
    const CodeState state = State(dir);
    EXPECT_OK(archive.Add(state));
    return [=, this] {
      return RestoreFromArchive(
          archive, {state.code, box_.Path(dir), AbsolutePath(box_.Path("../restored"))});
    };
  }

  Checkout box_;
};

TEST_F(CodeStateTest, ADigestIsGits) {
  box_.Write("large", std::string(700'000, 'x'));
  EXPECT_EQ(DigestOfFile(box_.Path("large")).value(), box_.Shell("git hash-object large"));
  EXPECT_EQ(DigestOf("print(1)\n"), box_.Shell("git hash-object train.py"));
}

TEST_F(CodeStateTest, TheIdFollowsTheFilesAndNotTheCommits) {
  const std::string outside_git = State().code.id();
  const std::string commit = box_.Commit();
  const pb::Code clean = State().code;
  EXPECT_EQ(clean.commit(), commit);
  EXPECT_FALSE(clean.dirty());
  EXPECT_EQ(clean.id(), outside_git);

  box_.Write("train.py", "print(2)\n");
  box_.Write("model.py", "");
  const pb::Code edited = State().code;
  EXPECT_TRUE(edited.dirty());
  EXPECT_NE(edited.id(), clean.id());
  box_.Write("README.md", "prose");
  EXPECT_NE(box_.Commit(), commit);
  EXPECT_EQ(State().code.id(), edited.id());
  box_.Shell("rm model.py; git checkout -q HEAD~ train.py");
  EXPECT_EQ(State().code.id(), clean.id());
}

TEST_F(CodeStateTest, OutputsSecretsAndIgnoredFilesAreNoCode) {
  box_.Write(".gitignore", "private.py\n");
  box_.Write("conf/.env", "A=1\n");
  box_.Commit();
  for (const char* path :
       {".env", ".env.yaml", "conf/.env", "private.py", "scores.csv", "ready", "exp/config.yaml",
        "runs/a/train.py", "src/wandb/x.py", "old/.seedbed/id", "old/copy.py", "env/pyvenv.cfg",
        "env/lib/x.py", "conf/new/group.yaml", "pkg/data/loader.py", "sweep.yaml"}) {
    box_.Write(path, "hunter2\n");
  }
  box_.Write("launch", "#!/bin/sh\n");
  EXPECT_THAT(State().uncommitted,
              ElementsAre("conf/new/group.yaml", "launch", "pkg/data/loader.py", "sweep.yaml"));
  box_.Write("train.py", "edited\n");
  EXPECT_THAT(ReadPatch(State()).value(), Not(HasSubstr(".env")));
}

TEST_F(CodeStateTest, EditsThatGitDoesNotShowCountToo) {
  box_.Commit();
  box_.Shell(
      "git update-index --assume-unchanged train.py; touch ../lib.py config.json; ln -s ../lib.py "
      "lib.py");
  for (const char* path : {"train.py", "../lib.py", "config.json"}) {
    const std::string before = State().code.id();
    box_.Write(path, "edited\n");
    EXPECT_NE(State().code.id(), before) << path;
  }
}

TEST_F(CodeStateTest, AFolderThatItsRepositoryIgnoresStandsAlone) {
  box_.Write(".gitignore", "project/\n");
  box_.Commit();
  box_.Write("project/main.py", "");
  EXPECT_EQ(State("project").code.commit(), "");
  EXPECT_THAT(State("project").files, ElementsAre(Key("main.py")));
}

TEST_F(CodeStateTest, AnEditInASubmoduleCounts) {
  box_.Shell("git init -q lib; echo a > lib/a.py; cd lib; git add -A; git commit -qm a");
  box_.Commit();
  const std::string before = State().code.id();
  const auto restore = Archive();
  box_.Write("lib/a.py", "b\n");
  EXPECT_NE(State().code.id(), before);
  EXPECT_THAT(restore().value().unrestored, ElementsAre("lib"));
}

TEST_F(CodeStateTest, RestoresEveryKindOfChangeAfterTheCheckoutHasMovedOn) {
  box_.Write(".gitignore", "cache/\n");
  box_.Write("gone.py", "x\n");
  box_.Write("weights.bin", std::string("\0a", 2));
  box_.Commit();
  box_.Shell("rm gone.py; git config diff.noprefix true; git config color.ui always");
  const std::map<std::string, std::string> files = {
      {"train.py", "print(2)\r\n"},   {"weights.bin", std::string("\0b", 2)},
      {"pkg/__init__.py", ""},        {"pkg/no end.py", "a\n\nb"},
      {"pkg/é \"q\" 'r'\n.py", "\n"}, {"run.sh", "#!/bin/sh\n"}};
  for (const auto& [path, text] : files) box_.Write(path, text);
  const auto restore = Archive();
  box_.Shell("rm -r pkg; echo later > train.py; echo later > later.py; echo 1 > table.csv");
  box_.Write("cache/big", "data");
  box_.Shell("git add train.py later.py; git commit -qm later");

  EXPECT_THAT(restore().value().unrestored, IsEmpty());
  for (const auto& [path, text] : files) EXPECT_EQ(box_.Read("../restored/" + path), text) << path;
  EXPECT_EQ(box_.Shell("cd ../restored; ./run.sh; cat table.csv cache/big"), "1\ndata");
  EXPECT_FALSE(box_.Has("../restored/gone.py"));
  EXPECT_FALSE(box_.Has("../restored/later.py"));
}

TEST_F(CodeStateTest, RestoresAProjectThatHasNoCommit) {
  const auto restore = Archive();
  box_.Write("train.py", "later");
  EXPECT_OK(restore().status());
  EXPECT_EQ(box_.Read("../restored/train.py"), "print(1)\n");
}

TEST_F(CodeStateTest, ACommitThatIsGoneIsNamed) {
  const std::string commit = box_.Commit();
  const auto restore = Archive();
  box_.Shell("rm -rf .git; echo other > train.py");
  box_.Commit();
  EXPECT_THAT(restore().status().ToString(), HasSubstr(commit + " is not in"));
}

TEST_F(CodeStateTest, ChangesBeyondTheLimitAreNamedButNotKept) {
  box_.Write("table.bin", "");
  box_.Commit();
  box_.Shell("truncate -s 65M table.bin");
  EXPECT_THAT(ReadPatch(State()).status().ToString(), HasSubstr("the limit is 64 MiB"));
}

}  // namespace
}  // namespace seedbed
