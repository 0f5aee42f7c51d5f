// The coordinator's writing of run.json, when directories hang or refuse it.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "tests/cluster/lab.h"
#include "tests/support/hung_mount.h"

namespace seedbed {
namespace {

class ClusterRecords : public Lab {};

TEST_F(ClusterRecords, ManyHungDirectoriesHoldUpOnlyTheirOwnRunsAndSaySo) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount mount(box_, "back", "mnt");
  StartCoordinator();
  std::string id;
  for (int run = 0; run < 40; ++run) {
    const ProcessResult submitted =
        box_.Seedbed({"run", "--detach", "--require", "x=y", "--run-dir", absl::StrCat("mnt/", run),
                      "-s", "1", "--", "true", "{seed}"});
    ASSERT_THAT(submitted, ExitsWith(0));
    id = submitted.out.substr(0, submitted.out.find('\n'));
  }
  mount.Hang();
  StartWorker("w");  // Changes every run's reason for waiting, and so its record.
  LetSeedsFinish();
  EXPECT_THAT(box_.Seedbed(RunArgs({"-s", "1"})), ExitsWith(0));
  EXPECT_EQ(Record()["state"], Json("succeeded"));
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(coordinator_->Err(), id + " is waiting for the file system");
  }));
  mount.Recover();
}

TEST_F(ClusterRecords, AFinalRecordIsStillOwedAfterARestart) {
  StartCoordinator();
  StartWorker("w");
  const auto run = StartRun({"-s", "1"}, 1);
  ASSERT_TRUE(Eventually([&] {
    return RemoveTree(box_.Path("run/run.json")).ok() &&
           MakeDirectories(box_.Path("run/run.json/in-the-way")).ok();
  }));
  LetSeedsFinish();
  EXPECT_THAT(run->Wait(), ExitsSaying(0, "the final run.json could not be written"));
  Kill(coordinator_);
  ASSERT_OK(RemoveTree(box_.Path("run/run.json")));
  StartCoordinator();
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/run.json"); }));
  EXPECT_EQ(Record()["state"], Json("succeeded"));
  EXPECT_TRUE(Eventually([&] { return box_.Seedbed({"wait", "run"}).err.empty(); }));
}

}  // namespace
}  // namespace seedbed
