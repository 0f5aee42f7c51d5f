// `seedbed exec`.
#include <csignal>
#include <memory>
#include <utility>

#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using ExecTest = PlanTest;

TEST_F(ExecTest, OutputAndStatusPassThroughAndNothingRemains) {
  const ProcessResult result =
      Seedbed({"exec", "--local-gpus=1", "sh", "-c",
               "printf 'gpu %s\\r\\377' \"$CUDA_VISIBLE_DEVICES\"; echo oops >&2; exit 7"});
  EXPECT_EQ(result.exit_code, 7);
  EXPECT_EQ(result.out, "gpu 0\r\377");
  EXPECT_EQ(result.err, "oops\n");
  EXPECT_THAT(Tree(), ElementsAre());
  EXPECT_THAT(Tree("../home/exec"), ElementsAre());
  EXPECT_THAT(Tree("../home/runs"), ElementsAre());
}

TEST_F(ExecTest, NeedsNoHome) {
  SetEnv("SEEDBED_HOME", "/proc/nonexistent");
  const ProcessResult result = Seedbed({"exec", "-ng", "0", "echo", "hi"});
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_EQ(result.out, "hi\n");
  EXPECT_THAT(Tree(), ElementsAre());
}

TEST_F(ExecTest, OutputLostToAFullDiskFailsAllButARun) {
  const std::pair<Words, int> cases[] = {
      {{"exec", "-ng", "0", "echo", "hi"}, 125},
      {{"status", "--json"}, 2},
      {{"run", "-ng", "0", "--no-monitor", "--json", "--", "echo", "{seed}"}, 0}};
  for (const auto& [args, status] : cases) {
    const ProcessResult result =
        Run(Words{"sh", "-c", "exec \"$@\" > /dev/full", "sh", SeedbedPath()} + args);
    EXPECT_EQ(result.exit_code, status) << result;
    EXPECT_THAT(result.err, HasSubstr("cannot write standard output: No space left"));
  }
}

TEST_F(ExecTest, OwnErrorsExit125) {
  for (const Words& args : {Words{}, Words{"--", "no-such-program"}, Words{"-ng", "1.5", "true"},
                            Words{"--local-gpus=0", "-ng", "1", "true"}, Words{"--sedes=1"}}) {
    EXPECT_EQ(Seedbed(Words{"exec"} + args).exit_code, 125);
  }
}

TEST_F(ExecTest, CtrlCStopsTheCommand) {
  const std::unique_ptr<Process> exec =
      Start({"exec", "-ng", "0", "sh", "-c", "echo up; exec sleep 1000"});
  ASSERT_TRUE(Eventually([&] { return exec->Out() == "up\n"; }));
  exec->Signal(SIGINT);
  EXPECT_EQ(exec->Wait().exit_code, 130);
  EXPECT_TRUE(Eventually([&] { return Processes().empty(); }));
}

TEST_F(ExecTest, WhatTheCommandWroteInItsSnapshotIsKept) {
  Write("../disk/input", "7\n");
  const ProcessResult result =
      Seedbed({"exec", "-ng", "0", "-d", "../disk", "cp", "data/input", "result"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr("is kept in"));
  EXPECT_THAT(Tree("../home/exec"), testing::Contains(testing::EndsWith("snapshot/result")));
}

TEST_F(ExecTest, ATimeoutExits124) {
  const ProcessResult result = Seedbed({"exec", "-ng", "0", "--timeout=0.1", "sleep", "1000"});
  EXPECT_EQ(result.exit_code, 124) << result;
}

}  // namespace
}  // namespace seedbed
