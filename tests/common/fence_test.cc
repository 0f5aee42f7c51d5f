#include "common/rundir/fence.h"

#include <cstdio>

#include "common/os/files.h"
#include "common/rundir/anchor.h"
#include "common/rundir/run_writer.h"
#include "tests/support/memory_file_system.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

class FenceTest : public ::testing::Test {
 protected:
  FenceTest() { EXPECT_OK(writer_.Mark("ours")); }

  static pb::AttemptKey Key() {
    pb::AttemptKey key;
    key.set_run_id("ours");
    return key;
  }
  absl::StatusOr<Fence::Reading> Probe(bool revoke = false) {
    return Fence("/run", Key(), fs_).Probe(revoke, TaskFiles::In("/run", "train_0"));
  }
  void SubmitGeneration(int generation) {
    pb::RunSpec spec;
    spec.set_generation(generation);
    EXPECT_OK(writer_.SaveSpec(spec));
  }

  MemoryFileSystem fs_;
  const RunWriter writer_{"/run", fs_};
  Fence keeper_{"/run", Key(), fs_};
};

TEST_F(FenceTest, ALeaseIsRenewedOnAFullDiskAndItsRevocationIsSeen) {
  EXPECT_OK(keeper_.Renew());
  const std::string first = Probe()->life;
  EXPECT_EQ(Probe()->life, first);
  fs_.SetFull(true);
  EXPECT_OK(keeper_.Renew());
  EXPECT_NE(Probe()->life, first);
  EXPECT_FALSE(Probe(/*revoke=*/true)->revoked);
  EXPECT_OK(keeper_.Check());
  fs_.SetFull(false);
  EXPECT_TRUE(Probe(/*revoke=*/true)->revoked);
  EXPECT_TRUE(absl::IsAborted(keeper_.Renew()));
}

TEST_F(FenceTest, ATrainerThatWritesIsAliveWithoutItsKeeper) {
  for (const char* path : {"/run/logs/train_0.stderr.txt", "/run/train_0/metrics.csv"}) {
    fs_.Put(path, "1\n");
    const std::string before = Probe()->life;
    EXPECT_OK(fs_.Overwrite(path, "1\n2\n"));
    EXPECT_NE(Probe()->life, before) << path;
  }
}

TEST_F(FenceTest, ADirectoryThatVanishesInTheMiddleOfACheckHidesNoRevocation) {
  struct Vanishing : MemoryFileSystem {
    absl::StatusOr<FileStamp> Stat(const std::string& path) override {
      if (path.ends_with(".revoked")) Move("/run", "/elsewhere");
      return MemoryFileSystem::Stat(path);
    }
  } fs;
  ASSERT_OK(RunWriter("/run", fs).Mark("ours"));
  Fence fence("/run", Key(), fs);
  ASSERT_TRUE(fence.Probe(/*revoke=*/true, TaskFiles::In("/run", "train_0"))->revoked);
  EXPECT_FALSE(fence.Renew().ok());
}

TEST_F(FenceTest, ALogThatWasOnceMissingStillShowsLife) {
  // As an NFS client, which remembers a missing name until its folder is opened.
  struct Forgetful : MemoryFileSystem {
    absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override {
      std::erase_if(missing, [&](const std::string& name) { return DirName(name) == path; });
      if (missing.contains(path) || !Stat(path).ok()) {
        missing.insert(path);
        return absl::NotFoundError(path);
      }
      return MemoryFileSystem::Open(path);
    }
    std::set<std::string> missing;
  } fs;
  ASSERT_OK(RunWriter("/run", fs).Mark("ours"));
  const Fence fence("/run", Key(), fs);
  const TaskFiles files = TaskFiles::In("/run", "train_0");
  const std::string before = fence.Probe(/*revoke=*/false, files)->life;
  fs.Put(files.stdout_path, "step 1\n");
  EXPECT_NE(fence.Probe(/*revoke=*/false, files)->life, before);
}

TEST_F(FenceTest, ADirectoryOutOfSightProvesNothingToEitherSide) {
  fs_.Move("/run", "/elsewhere");
  EXPECT_FALSE(Probe(/*revoke=*/true).ok());
  EXPECT_TRUE(absl::IsNotFound(keeper_.Renew()));
  fs_.Move("/elsewhere", "/run");
  EXPECT_OK(keeper_.Renew());
}

TEST_F(FenceTest, AnotherRunsDirectoryEndsTheAttemptAndIsNotWritten) {
  EXPECT_OK(writer_.Mark("theirs"));
  EXPECT_EQ(keeper_.Renew(), absl::AbortedError("/run now belongs to run theirs"));
  EXPECT_FALSE(Probe(/*revoke=*/true).ok());
  EXPECT_THAT(*fs_.List("/run/.seedbed/attempts", 9), ::testing::IsEmpty());
}

TEST_F(FenceTest, AResumeEndsTheAttemptUnlessItWasTakenBack) {
  SubmitGeneration(1);
  EXPECT_TRUE(absl::IsAborted(keeper_.Check()));
  SubmitGeneration(0);
  EXPECT_OK(keeper_.Check());
}

TEST(RunAnchorTest, FollowsAMovedDirectoryUntilItIsDeleted) {
  const Sandbox box;
  RunAnchor anchor(box.Path("run"), "ours", 0);
  EXPECT_TRUE(absl::IsNotFound(anchor.Find().status()));
  ASSERT_OK(RunWriter(box.Path("run")).Mark("ours"));
  EXPECT_EQ(anchor.Find().value_or(""), box.Path("run"));

  ASSERT_EQ(std::rename(box.Path("run").c_str(), box.Path("moved").c_str()), 0);
  ASSERT_OK(RunWriter(box.Path("run")).Mark("theirs"));
  ASSERT_OK(WriteFileAtomically(JoinPath(anchor.Find().value(), "note"), "hello"));
  EXPECT_EQ(box.Read("moved/note"), "hello");

  ASSERT_OK(RemoveTree(box.Path("moved")));
  EXPECT_TRUE(absl::IsAborted(anchor.Find().status()));
}

}  // namespace
}  // namespace seedbed
