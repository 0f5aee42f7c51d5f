#include "tests/trainers/real_trainer.h"

#include <optional>

#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

constexpr int kPatienceMinutes = 10;

}  // namespace

void RealTrainer::SetUp() {
  const std::optional<std::string> prefix = GetEnv("SEEDBED_TRAINERS_ENV");
  if (!prefix) GTEST_SKIP() << "needs PyTorch: ./dev test --trainers";
  ASSERT_TRUE(Exists(JoinPath(*prefix, "bin/torchrun"))) << *prefix << " has no PyTorch";
  box_.SetEnv("PATH", *prefix + "/bin:" + GetEnv("PATH").value_or(""));
  box_.SetEnv("HF_HOME", box_.Path(".huggingface"));
  box_.SetEnv("HF_HUB_OFFLINE", "1");
  box_.SetEnv("HF_HUB_DISABLE_TELEMETRY", "1");
  box_.SetEnv("GLOO_SOCKET_IFNAME", "lo");
}

void RealTrainer::Use(const std::string& folder) {
  ASSERT_EQ(box_.Run({"cp", "-R", SourcePath(folder) + "/.", "."}).exit_code, 0);
}

void RealTrainer::Start(const std::string& arguments) {
  const std::string pool = daemons_.empty() ? "--local-cpus=4 " : "";
  run_ = box_.Start(
      ShellSplit("run --run-dir=run --seeds=0 --num-gpus=0 " + pool + arguments).value());
}

void RealTrainer::StartCluster(int gpus) {
  daemons_.push_back(box_.Start({"coordinator", "--listen=127.0.0.1:0"}));
  const std::string home = GetEnv(box_.environment(), "SEEDBED_HOME").value_or("");
  ASSERT_TRUE(Eventually([&] { return Exists(home + "/access.json"); })) << daemons_[0]->Err();
  for (const char* name : {"a", "b"}) {
    // Each stands for a host, and so has its own locks.
    box_.SetEnv("SEEDBED_LOCK_DIR", box_.Path("../locks-") + name);
    daemons_.push_back(box_.Start({"worker", "--name", name, "--cpus=1",
                                   "--gpus=" + std::to_string(gpus), "--advertise=127.0.0.1"}));
  }
}

testing::AssertionResult RealTrainer::RunReaches(const std::function<bool()>& condition) const {
  for (int minute = 0; minute < kPatienceMinutes; ++minute) {
    if (Eventually([&] { return condition() || !IsAlive(run_->pid()); })) break;
  }
  if (condition()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the run never got there:\n" << run_->Out() << run_->Err();
}

testing::AssertionResult RealTrainer::RunWrites(const std::string& path) const {
  return RunReaches([&] { return box_.Has(path); });
}

testing::AssertionResult RealTrainer::RunExitsWith(int status) {
  const testing::AssertionResult ended = RunReaches([&] { return !IsAlive(run_->pid()); });
  if (!ended) return ended;
  const ProcessResult result = run_->Wait();
  if (result.exit_code == status) return testing::AssertionSuccess();
  return testing::AssertionFailure() << result;
}

Json RealTrainer::Task(int position) const {
  return Json::Parse(box_.Read("run/run.json")).value_or(Json())["tasks"].at(position);
}

pid_t RealTrainer::AwaitPid(int position) const {
  pid_t pid = 0;
  EXPECT_TRUE(RunReaches([&] {
    pid = static_cast<pid_t>(Task(position)["attempts"].at(0)["pid"].as_int());
    return pid > 0;
  }));
  return pid;
}

}  // namespace seedbed
