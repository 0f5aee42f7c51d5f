// Run directories that are copied, moved or hung, on a cluster.
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/lab.h"
#include "tests/support/hung_mount.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

class ClusterDirectories : public Lab {
 protected:
  void SetUp() override {
    can_hang_ = HungMount::Prepare();
    StartCoordinator();
    StartWorker("a");
  }
  void Shell(const std::string& command) {
    ASSERT_THAT(box_.Run({"sh", "-c", command}), ExitsWith(0));
  }

  bool can_hang_ = false;
};

TEST_F(ClusterDirectories, ACopyAndItsOriginalEachRunTheirOwnSeeds) {
  ASSERT_THAT(box_.Seedbed({"run", "--run-dir", "run", "--seeds", "1", "--", "sh", "-c",
                            "test -e ok && echo {seed} > {dir}/model"}),
              ExitsWith(1));
  Shell("cp -a run copy; cp -a run backup; touch ok");
  for (const std::string dir : {"copy", "run"}) {
    EXPECT_THAT(box_.Seedbed({"wait", dir}), ExitsWith(1));
    EXPECT_THAT(box_.Seedbed({"resume", dir}), ExitsWith(0));
    EXPECT_EQ(box_.Read(dir + "/train_0/model"), "1\n");
  }
  EXPECT_NE(box_.ReadJson("copy/run.json")["id"], Record()["id"]);

  Shell("rm -r run; mv backup run");
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsWith(1));
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/model"), "1\n");
}

TEST_F(ClusterDirectories, ACopyMadeMidRunGainsNoSuccessOnceItsOriginalIsGone) {
  const auto run = StartRun({"--seeds", "1"}, 1);
  Shell("cp -a run copy || test -d copy");
  EXPECT_THAT(box_.Seedbed({"cancel", "copy"}), ExitsSaying(0, "is a copy"));
  ExpectUndisturbed(*run, 1);
  Shell("rm -r run");
  EXPECT_THAT(box_.Seedbed({"wait", "copy"}), ExitsWith(1));
  EXPECT_THAT(box_.Seedbed({"resume", "copy"}), ExitsWith(0));
  EXPECT_THAT(Starts(0), SizeIs(2));
}

// On ext4 the restored folders get the inodes of the deleted ones.
TEST_F(ClusterDirectories, ABackupRestoredOverItsOriginalGainsNoSuccess) {
  ASSERT_THAT(box_.Seedbed({"run", "--run-dir", "run", "--seeds", "1", "--", "sh", "-c",
                            "test -e ok # {seed}"}),
              ExitsWith(1));
  Shell("cp -a run backup; touch ok");
  ASSERT_THAT(box_.Seedbed({"resume", "run"}), ExitsWith(0));
  Shell("rm -r run; cp -a backup run");
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsWith(1));
}

TEST_F(ClusterDirectories, ALiveRunKeepsItsPathByAnyName) {
  const auto run = StartRun({"--seeds", "1", "--no-monitor"}, 1);
  Shell("mv run moved; ln -s . here");
  EXPECT_THAT(box_.Seedbed({"run", "--run-dir", "here/run", "--", "true", "{seed}"}),
              ExitsSaying(2, "is still going, and writes to"));
  EXPECT_FALSE(box_.Has("run"));
  ASSERT_THAT(box_.Seedbed({"status", "moved"}), ExitsWith(0));
  EXPECT_THAT(box_.Seedbed({"status"}).out, HasSubstr("moved"));
}

TEST_F(ClusterDirectories, ARunThatWasMovedWhileLiveRepeatsNoSeed) {
  const auto run = StartRun({"--seeds", "1", "--no-monitor"}, 1);
  Shell("mv run moved");
  EXPECT_THAT(box_.Seedbed({"resume", "moved"}), ExitsSaying(2, "still going"));
  LetSeedsFinish();
  ASSERT_TRUE(Eventually([&] {
    return ParseJson(box_.Seedbed({"status", "moved", "--json"}).out)["state"] == Json("succeeded");
  }));
  EXPECT_THAT(box_.Seedbed({"resume", "moved"}), ExitsSaying(0, "nothing to resume"));
  EXPECT_EQ(box_.ReadJson("moved/run.json")["state"], Json("succeeded"));
  EXPECT_THAT(Starts(0), SizeIs(1));
}

TEST_F(ClusterDirectories, CommandsAskTheCoordinatorAndNotAHungDirectory) {
  if (!can_hang_) GTEST_SKIP() << "hanging a file system takes root, FUSE and bindfs";
  const HungMount mount(box_, "back", "mnt");
  const auto run = StartRun({"--seeds", "1", "--detach"}, 1);
  const std::string queued =
      box_.Seedbed({"run", "--detach", "--run-dir", "mnt/run", "--", "true", "{seed}"})
          .out.substr(0, 8);
  mount.Hang();
  EXPECT_THAT(box_.Seedbed({"status"}).out, HasSubstr(queued));
  EXPECT_THAT(box_.Seedbed({"status", queued}).out, HasSubstr("is pending"));
  EXPECT_THAT(box_.Seedbed({"cancel", "mnt/run"}), ExitsSaying(0, "stopping run " + queued));
  EXPECT_THAT(box_.Seedbed({"cancel", "last"}), ExitsSaying(0, "has already ended"));
}

TEST_F(ClusterDirectories, AStoppedCoordinatorIsNamedAndOutlasted) {
  const auto run = StartRun({"--seeds", "1"}, 1);
  coordinator_->Signal(SIGSTOP);
  const auto workers = Start({"workers"});
  for (const Process* command : {run.get(), workers.get()}) {
    EXPECT_TRUE(Eventually([&] {
      return absl::StrContains(command->Err(), absl::StrCat("kill -CONT ", coordinator_->pid()));
    }));
  }
  coordinator_->Signal(SIGCONT);
  ExpectUndisturbed(*run, 1);
}

}  // namespace
}  // namespace seedbed
