// Commands, while a run's directory hangs or its host is stopped.
#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/e2e/embedded_run.h"
#include "tests/support/hung_mount.h"

namespace seedbed {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using HungCommands = EmbeddedRun;

[[nodiscard]] bool Says(const Process& process, const std::string& text) {
  return Eventually([&] { return absl::StrContains(process.Err(), text); });
}

TEST_F(HungCommands, StatusAndCancelNeedNoFileOfALiveRun) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount mount(box_, "back", "mnt");
  Trainer(R"sh([ $seed = 1 ] && exit; trap 'mark stopped; exit' INT; ready; await never)sh");
  const std::string ended = Detach("-s 1 --run-dir mnt/ended");
  ASSERT_THAT(box_.Seedbed({"wait", ended}), ExitsWith(0));
  const std::string live = Detach("-s 2 --no-monitor --run-dir mnt/live");
  ASSERT_TRUE(AllReady(1));
  mount.Hang();

  const std::string overview = box_.Seedbed({"status"}).out;
  EXPECT_THAT(overview, ContainsRegex(live + " .* running"));
  EXPECT_THAT(overview, ContainsRegex(ended + " .* unknown"));
  EXPECT_THAT(overview, HasSubstr(box_.Path("mnt/ended") + " does not answer"));
  for (const std::string& name :
       {live, live.substr(0, 6), std::string("last"), std::string("mnt/live")}) {
    EXPECT_THAT(box_.Seedbed({"status", name}), ExitsSaying(0, "does not answer")) << name;
  }
  const auto stuck = box_.Start({"status", ended});
  EXPECT_TRUE(Says(*stuck, "waiting for the file system at " + box_.Path("mnt/ended")));
  EXPECT_THAT(box_.Seedbed({"cancel", live}), ExitsSaying(0, "stopping"));

  mount.Recover();
  EXPECT_TRUE(Eventually([&] { return box_.Has("stopped"); }));
  EXPECT_THAT(stuck->Wait(), ExitsWith(0));
}

TEST_F(HungCommands, CtrlCReachesTheHostAndGetsOutWhileTheLogsHang) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount mount(box_, "back", "mnt");
  Trainer("trap '' INT; ready; await never");
  const auto run = Start("-s 1 --no-monitor --grace 1h --run-dir mnt/run");
  ASSERT_TRUE(AllReady(1));
  mount.Hang();
  ASSERT_TRUE(Says(*run, "waiting for"));
  run->Signal(SIGINT);
  ASSERT_TRUE(Says(*run, "stopping the run"));
  EXPECT_TRUE(Eventually([&] {
    return ParseJson(box_.Seedbed({"status", "last", "--json"}).out)["reason"] ==
           Json("stopped by Ctrl-C");
  }));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsSaying(130, "killing the run"));
}

TEST_F(HungCommands, AStoppedHostIsNamedWithItsRemedy) {
  Trainer("ready; await go");
  const auto run = Start("-s 1");
  ASSERT_TRUE(AllReady(1));
  const pid_t host = HostPid();
  kill(host, SIGSTOP);
  const std::string remedy = absl::StrCat("kill -CONT ", host);
  const auto wait = box_.Start({"wait", "last"});
  const auto overview = box_.Start({"status"});
  EXPECT_TRUE(Says(*run, remedy));
  EXPECT_TRUE(Says(*wait, remedy));
  EXPECT_THAT(overview->Wait().out, HasSubstr(remedy));

  kill(host, SIGCONT);
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_THAT(wait->Wait(), ExitsWith(0));
}

TEST_F(HungCommands, CancelFailsOnAStoppedHostAndCtrlCStillGetsOut) {
  Trainer("ready; await never");
  const auto run = Start("-s 1");
  ASSERT_TRUE(AllReady(1));
  kill(HostPid(), SIGSTOP);
  const auto cancel = box_.Start({"cancel", "last"});
  run->Signal(SIGINT);
  ASSERT_TRUE(Says(*run, "stopping the run"));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsSaying(130, "may go on"));
  EXPECT_THAT(cancel->Wait(), ExitsSaying(3, "kill -CONT"));
}

TEST_F(HungCommands, ASlowOnFinishIsSaidAndCtrlCLeavesItRunning) {
  Trainer("true");
  box_.Write("hook", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.05; done; : > done\n");
  const auto run = Start("-s 1 --on-finish ./hook");
  ASSERT_TRUE(Says(*run, "--on-finish"));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsSaying(130, "has ended"));
  box_.Write("go", "");
  EXPECT_TRUE(Eventually([&] { return box_.Has("done"); }));
}

}  // namespace
}  // namespace seedbed
