// A run whose logs, or whose program, lie on a file system that is not this machine's own.
#include <csignal>
#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "common/os/files.h"
#include "tests/support/hung_mount.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

bool ComesToSay(const Process& process, const std::string& text) {
  return Eventually([&] { return absl::StrContains(process.Err(), text); });
}

// Only the logs' folder hangs, so that the run itself can end.
class HungLogs : public ::testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_HUNG_MOUNT();
    mount_ = std::make_unique<HungMount>(box_, "back", "mount");
    box_.Write("train.sh", R"sh(echo hello > back/train_0.stdout.txt; : > back/train_0.stderr.txt
      mv run/logs run/old; ln -s ../mount run/logs; : > moved
      until [ -e go ]; do sleep 0.05; done
      echo goodbye >> back/train_0.stdout.txt; exit $1)sh");
  }

  std::unique_ptr<Process> ExecUntilHung(const std::string& status) {
    auto exec = box_.Start({"exec", "--run-dir", "run", "--", "sh", "train.sh", status});
    EXPECT_TRUE(Eventually([&] { return exec->Out() == "hello\n"; }));
    mount_->Hang();
    EXPECT_TRUE(ComesToSay(*exec, "waiting for the file system"));
    return exec;
  }

  Sandbox box_;
  std::unique_ptr<HungMount> mount_;
};

TEST_F(HungLogs, CtrlCStillStopsTheRunAndEndsEachFollower) {
  const auto exec = ExecUntilHung("0");
  for (const auto& follower :
       {box_.Start({"attach", "run"}), box_.Start({"logs", "run"}),
        box_.Start({"logs", "-f", "run"}), box_.Start({"logs", "-n", "1", "run"})}) {
    EXPECT_TRUE(ComesToSay(*follower, "waiting for the file system"));
    follower->Signal(SIGTERM);
    EXPECT_THAT(follower->Wait(), ExitsWith(128 + SIGTERM));
  }
  exec->Signal(SIGINT);
  EXPECT_THAT(exec->Wait(), ExitsSaying(130, "some output was not shown"));
}

TEST_F(HungLogs, AFailureIsReportedWithoutThem) {
  const auto exec = ExecUntilHung("7");
  box_.Write("go", "");
  EXPECT_THAT(exec->Wait(), ExitsSaying(7, "some output was not shown"));
}

TEST_F(HungLogs, ASuccessWaitsForThem) {
  const auto exec = ExecUntilHung("0");
  box_.Write("go", "");
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsWith(0));
  mount_->Recover();
  EXPECT_THAT(exec->Wait(), ExitsWith(0));
  EXPECT_EQ(exec->Out(), "hello\ngoodbye\n");
}

TEST(LostLogs, AreSaidAndAreNoSuccess) {
  Sandbox box;
  EXPECT_THAT(box.Seedbed({"exec", "--run-dir", "run", "--", "rm", "run/logs/train_0.stdout.txt"}),
              ExitsSaying(125, "train_0.stdout.txt: No such file"));
  EXPECT_THAT(box.Seedbed({"logs", "run"}), ExitsSaying(1, "train_0.stdout.txt: No such file"));
}

TEST(SharedProgram, MayBeOverwrittenUnderARun) {
  SKIP_WITHOUT_HUNG_MOUNT();
  Sandbox box;
  const HungMount mount(box, "back", "home");
  ASSERT_THAT(box.Run({"cp", SeedbedPath(), "back/seedbed"}), ExitsWith(0));
  box.Write("train.sh", R"sh(: > started; until [ -e go ]; do sleep 0.05; done
    echo '{"score": 1}' > $SEEDBED_DIR/metrics.jsonl)sh");
  const auto run = box.StartProgram({"home/seedbed", "run", "--run-dir", "run", "--seeds", "1,2",
                                     "--num-gpus", "0", "--", "sh", "train.sh", "{seed}"});
  ASSERT_TRUE(Eventually([&] { return box.Has("started"); }));
  EXPECT_EQ(*ReadFile("/proc/" + std::to_string(run->pid()) + "/comm"), "seedbed\n");
  // Reading it makes the mount drop the pages that it had.
  ASSERT_THAT(box.Run({"sh", "-c", "echo new > back/seedbed; cat home/seedbed"}), ExitsWith(0));
  box.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_THAT(box.Read("run/metrics/summary.json"), ::testing::HasSubstr("score"));
}

}  // namespace
}  // namespace seedbed
