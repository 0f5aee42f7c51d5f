// A real Hydra and PyTorch project under --ssh.
#include "common/base/text.h"
#include "common/os/files.h"
#include "tests/ssh/ssh_lab.h"

namespace seedbed {
namespace {

using TorchOverSsh = SshLab;

TEST_F(TorchOverSsh, IsKilledOnOneHostAndFinishesOnAnotherFromItsCheckpoint) {
  const std::optional<std::string> prefix = GetEnv("SEEDBED_TRAINERS_ENV");
  if (!prefix) GTEST_SKIP() << "needs PyTorch: ./dev test --trainers";
  Boot("a");
  Boot("b");
  Unplug("b");
  ASSERT_THAT(box_.Run({"cp", "-R", SourcePath("configs/hydra_torch") + "/.", "."}), ExitsWith(0));
  const std::string line =
      "run --config-name config --seeds 0 --num-gpus 0 --activate 'PATH=" + *prefix +
      "/bin:$PATH' --resume-args resume_from={checkpoint} epochs=250 data.points=16384 ";
  const auto run =
      box_.Start(ShellSplit(line + "--run-dir run --ssh a,b --worker-timeout 1s").value());
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/train_0/last.ckpt"); })) << run->Err();
  PowerOff("a");
  PlugIn("b");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:lost b:succeeded");
  EXPECT_THAT(box_.Read("run/logs/train_0.stdout.txt"), testing::HasSubstr("resuming after epoch"));
  EXPECT_THAT(box_.Seedbed({"show", "run", "train_0"}).out, testing::HasSubstr("torch"));

  ASSERT_THAT(box_.Seedbed(ShellSplit(line + "--run-dir whole").value()), ExitsWith(0));
  const auto last_row = [&](const std::string& dir) {
    return box_.Run({"tail", "-1", JoinPath(dir, "train_0/metrics.jsonl")}).out;
  };
  EXPECT_THAT(last_row("run"), testing::HasSubstr("\"epoch\": 250"));
  EXPECT_EQ(last_row("run"), last_row("whole"));
}

}  // namespace
}  // namespace seedbed
