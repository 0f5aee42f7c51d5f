// A finished seed's result reaches its own run's directory, whatever befalls that meanwhile.

#include <cstdio>

#include "common/os/files.h"
#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

class KeptResults : public EmbeddedRun {
 protected:
  KeptResults() { Trainer("strays; echo $seed >> starts; ready; await go"); }
};

TEST_F(KeptResults, TheRecordFollowsAMovedDirectoryAndLeavesItsSuccessorAlone) {
  box_.Write("hook", "#!/bin/sh\ntouch $SEEDBED_RUN_DIR/hooked\n");
  const auto run = Start("-s 1 --no-monitor --on-finish ./hook");
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/run.json"); }));
  ASSERT_EQ(std::rename(box_.Path("run").c_str(), box_.Path("moved").c_str()), 0);
  box_.Write("run/run.json", "another's");
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  ExpectNothingLeft();
  EXPECT_EQ(box_.ReadJson("moved/run.json")["state"], Json("succeeded"));
  EXPECT_EQ(box_.Read("run/run.json"), "another's");
  EXPECT_TRUE(box_.Has("moved/hooked"));
  EXPECT_THAT(box_.Seedbed({"resume", "moved"}), ExitsWith(0));
  EXPECT_EQ(box_.Read("starts"), "1\n");
}

TEST_F(KeptResults, ADeletedDirectoryIsNotWaitedFor) {
  const auto run = Start("-s 1 --no-monitor");
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/run.json"); }));
  ASSERT_TRUE(Eventually([&] { return RemoveTree(box_.Path("run")).ok(); }));
  box_.Write("go", "");
  run->Wait();
  ExpectNothingLeft();
  EXPECT_FALSE(box_.Has("run"));
}

TEST_F(KeptResults, AResultOutlastsAFullDisk) {
  const auto on_small_disk = [&](const std::string& command) {
    return box_.Run({"unshare", "--map-root-user", "--mount", "sh", "-c",
                     "mkdir -p disk && mount -t tmpfs -o size=4m none disk && " + command});
  };
  if (on_small_disk("true").exit_code != 0) GTEST_SKIP() << "here a tmpfs takes root";
  Trainer("strays; cat /dev/zero > disk/filler; true");
  const ProcessResult result = on_small_disk(
      RunCommand("-s 1 --no-monitor --run-dir disk/run") +
      "; rm disk/filler; until grep -q '^  \"state\": \"succeeded' disk/run/run.json && "
      "ls disk/run/.seedbed/attempts/*.exit; do sleep 0.05; done");
  EXPECT_THAT(result, ExitsWith(0));
  EXPECT_THAT(result.err, HasSubstr("keeps trying"));
  ExpectNothingLeft();
}

}  // namespace
}  // namespace seedbed
