// What is said while reading metrics takes long.

#include <sys/stat.h>

#include <memory>
#include <string>

#include "absl/strings/match.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

TEST(SlowReadingTest, AReportThatWaitsForAFileSaysSo) {
  Sandbox box;
  box.Write("r/train_0/m.csv", "step,score\n1,2\n");
  ASSERT_EQ(mkfifo(box.Path("r/run.json").c_str(), 0600), 0);
  const std::unique_ptr<Process> report = box.Start({"report", "r"});
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(report->Err(), "waiting for the file system at") &&
           absl::StrContains(report->Err(), "r/run.json");
  }));
}

TEST(SlowReadingTest, ARunThatWaitsForItsMonitorSaysSo) {
  Sandbox box;
  box.Write("monitor", "#!/bin/sh\ntrap '' INT TERM\ntouch " + box.Path("began") + "\nuntil [ -e " +
                           box.Path("go") + " ]; do sleep 0.05; done\n");
  const std::unique_ptr<Process> run =
      box.Start({"run", "--seeds", "1", "--num-cpus", "0.1", "--monitor-cmd", box.Path("monitor"),
                 "--", "sh", "-c", "until [ -e " + box.Path("began") + " ]; do sleep 0.05; done"});
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(run->Err(), "monitor is still reading"); }));
  box.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

}  // namespace
}  // namespace seedbed
