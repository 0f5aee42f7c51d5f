// The snapshot, and where `data` leads.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>

#include "common/os/files.h"
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SnapshotTest : public PlanTest {
 protected:
  // Where a link in the snapshot of the run in `out` leads; empty if it is none.
  std::string LinkAt(const std::string& path, const std::string& out = "out") const {
    std::error_code ignored;
    return std::filesystem::read_symlink(Path(out + "/.seedbed/snapshot/" + path), ignored);
  }

  void WriteSparse(const std::string& path, off_t bytes) const {
    Write(path, "");
    ASSERT_EQ(truncate(Path(path).c_str(), bytes), 0);
  }

  const Words once_ = {"--snapshot",    "--no-monitor", "-s",   "1",
                       "--run-dir=out", "--",           "true", "{seed}"};
  const Words project_ = {"-cn", "train_diffusion_unet_lowdim_workspace", "--python=sh",
                          "--no-monitor"};
};

TEST_F(SnapshotTest, QueuedSeedsRunTheCodeAsSubmitted) {
  Write("train.sh", "#!/bin/sh\necho old; until [ -e \"$1\" ]; do sleep 0.02; done\n");
  const std::unique_ptr<Process> run =
      Start({"run", "-ng", "0", "--snapshot", "--max-parallel=1", "--no-monitor", "--run-dir=out",
             "--", "./train.sh", Path("go"), "{seed}"});
  ASSERT_TRUE(Eventually([&] { return Read("out/logs/train_0.stdout.txt") == "old\n"; }));
  Write("train.sh", "#!/bin/sh\necho new\n");
  Write("go", "");
  EXPECT_EQ(run->Wait().exit_code, 0);
  EXPECT_EQ(Read("out/logs/train_2.stdout.txt"), "old\n");
}

TEST_F(SnapshotTest, CopiesCodeAndLinksTheRest) {
  Write(".gitignore", "*.ckpt\ncache/\n");
  Write("src/data/loader.py", "tracked");
  Write("src/model.ckpt", "ignored");
  Write("cache/big", "ignored");
  Write("data/set.zarr", "not ignored");
  Write("../outside.txt", "outside");
  ASSERT_EQ(symlink("src/data/loader.py", Path("inner").c_str()), 0);
  ASSERT_EQ(symlink("../outside.txt", Path("outer").c_str()), 0);
  CommitAll();
  Write("new é\nfile.py", "untracked");
  Write("earlier/.seedbed/id", "a run");
  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  RunWell(once_);

  ASSERT_OK(RemoveTree(Path("out/.seedbed/snapshot/.git")));
  EXPECT_THAT(
      Tree("out/.seedbed/snapshot"),
      ElementsAre(".gitignore", "cache", "data", "earlier", "inner", "new é\nfile.py", "outer",
                  "pipe", "src", "src/data", "src/data/loader.py", "src/model.ckpt"));
  for (const char* path : {"cache", "data", "earlier", "src/model.ckpt"}) {
    EXPECT_EQ(LinkAt(path), Path(path));
  }
  EXPECT_EQ(LinkAt("new é\nfile.py"), "");
  Write("src/data/loader.py", "edited");
  EXPECT_EQ(Read("out/.seedbed/snapshot/inner"), "tracked");
  EXPECT_EQ(Read("out/.seedbed/snapshot/outer"), "outside");
}

TEST_F(SnapshotTest, ProjectThatAnOuterRepositoryIgnoresIsCopied) {
  Write("../.gitignore", "*\n");
  ASSERT_EQ(Run({"git", "init", "-q", ".."}).exit_code, 0);
  Write("train.py", "code");
  Write("lib/.gitignore", "*.bin\n");
  Write("lib/weights.bin", "");
  ASSERT_EQ(Run({"git", "init", "-q", "lib"}).exit_code, 0);
  RunWell(once_);
  EXPECT_EQ(Read("out/.seedbed/snapshot/train.py"), "code");
  EXPECT_EQ(LinkAt("train.py"), "");
  EXPECT_EQ(LinkAt("lib/weights.bin"), Path("lib/weights.bin"));
}

TEST_F(SnapshotTest, TooLargeIsRefusedNamingTheLargest) {
  WriteSparse("logs/old/dump.bin", off_t{400} << 20);
  WriteSparse("model.ckpt", off_t{200} << 20);
  EXPECT_THAT(Refusal(once_), HasSubstr("logs/old/dump.bin (400 MiB), model.ckpt (200 MiB)"));
}

TEST_F(SnapshotTest, DataIsALinkEvenIfGitDoesNotIgnoreIt) {
  WriteDiffusionPolicyProject();
  Write("train.py", "echo result > data/result.txt\n");
  CommitAll();
  WriteSparse("data/set.zarr", off_t{1} << 30);
  RunWell(project_);
  EXPECT_EQ(Read("data/result.txt"), "result\n");
}

TEST_F(SnapshotTest, EachRunHasOneTreeUnderItsOwnDataSource) {
  WriteDiffusionPolicyProject();
  Write("train.py", "cp data/which \"$SEEDBED_DIR\"\n");
  for (const std::string source : {"../disk", "local"}) {
    Write(source + "/which", source);
    const std::string dir = AbsolutePath(Path(source + "/outputs/unet_pusht"));
    EXPECT_EQ(RunWell(project_ + Words{"--data_src", source})["dir"], Json(dir));
    EXPECT_EQ(Read(dir + "/train_2/which"), source);
    EXPECT_TRUE(Has(dir + "/config.yaml"));
  }
  EXPECT_FALSE(Has("data"));
}

TEST_F(SnapshotTest, ConfigDirIsReachedFromTheSnapshot) {
  Write("train.py", "");
  Write("../shared/c.yaml", "seed: 0\n");
  Write("conf/c.yaml", "seed: 0\n");
  const auto passed = [&](const std::string& dir) {
    return CommandOf(DryRun({"-cn", "c", "-cd", dir})["tasks"].at(0)).at(3);
  };
  EXPECT_EQ(passed("../shared"), "--config-dir=" + AbsolutePath(Path("../shared")));
  EXPECT_EQ(passed(Path("conf")), "--config-dir=conf");
}

}  // namespace
}  // namespace seedbed
