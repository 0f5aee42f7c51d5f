// What each signal, and each trouble with standard output, does to a run.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <csignal>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "common/os/files.h"
#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

class Stopping : public EmbeddedRun {
 protected:
  // Starts a run whose standard output is a pipe that only `reader_` could read.
  std::unique_ptr<Process> StartIntoPipe(const std::string& flags, const std::string& redirection) {
    EXPECT_EQ(mkfifo(box_.Path("pipe").c_str(), 0600), 0);
    reader_ = OpenFile(box_.Path("pipe"), O_RDONLY | O_NONBLOCK).value();
    return box_.StartProgram({"sh", "-c", "exec " + RunCommand(flags) + " >pipe " + redirection});
  }

  // A pipe is full well before its nominal size when writes leave pages part empty.
  bool PipeFills() const {
    return Eventually([&] {
      int bytes = 0;
      return ioctl(reader_.get(), FIONREAD, &bytes) == 0 && bytes > (32 << 10);
    });
  }

  Fd reader_;
};

TEST_F(Stopping, CtrlCStopsEverySeedAndExits130) {
  Trainer("strays; ready; await never");
  const auto run = Start("-s 1-3 --max-parallel 2 --max-retries 2");
  ASSERT_TRUE(AllReady(2));
  run->Signal(SIGINT);
  ASSERT_THAT(run->Wait(), ExitsWith(130));
  ExpectNothingLeft();
  EXPECT_TRUE(box_.Has("run/train_0/signalled") && box_.Has("run/train_1/signalled"));
  // They exited 0, and had retries left.
  EXPECT_EQ(States(), "cancelled cancelled cancelled");
  EXPECT_EQ(Attempts(0).as_array().size(), 1U);
  EXPECT_EQ(Record()["state"], Json("cancelled"));
}

TEST_F(Stopping, SigtermExits143AndSendsTheChosenStopSignal) {
  Trainer("trap 'mark usr1; exit 9' USR1; strays; ready; await never");
  const auto run = Start("-s 1 --stop-signal USR1 --max-retries 1 --json");
  ASSERT_TRUE(AllReady(1));
  run->Signal(SIGTERM);
  const ProcessResult result = run->Wait();
  ASSERT_THAT(result, ExitsWith(143));
  ExpectNothingLeft();
  EXPECT_TRUE(box_.Has("usr1"));
  EXPECT_EQ(States(), "cancelled");
  EXPECT_EQ(ParseJson(result.out), Record());
}

TEST_F(Stopping, ATrainerThatIgnoresTheSignalIsKilledAfterTheGrace) {
  Trainer("trap '' INT; strays; ready; await never");
  const auto run = Start("-s 1 --grace 0.2");
  ASSERT_TRUE(AllReady(1));
  run->Signal(SIGINT);
  ASSERT_THAT(run->Wait(), ExitsWith(130));
  ExpectNothingLeft();
  EXPECT_EQ(Attempts(0).at(0)["signal"], Json(SIGKILL));
}

TEST_F(Stopping, ASecondCtrlCKillsAtOnce) {
  Trainer("trap 'mark asked' INT; strays; ready; await never");
  const auto run = Start("-s 1-3 --grace 1d");
  ASSERT_TRUE(AllReady(3));
  run->Signal(SIGINT);
  ASSERT_TRUE(Eventually([&] { return box_.Has("asked"); }));
  run->Signal(SIGINT);
  ASSERT_THAT(run->Wait(), ExitsWith(130));
  ExpectNothingLeft();
}

TEST_F(Stopping, ASignalThatAWrapperRepeatsIsOneRequest) {
  Trainer("trap 'mark asked; await saved; exit 0' INT; ready; await never");
  const auto run = Start("-s 1");
  ASSERT_TRUE(AllReady(1));
  // Two of one kind would merge while it is stopped.
  for (const int signal : {SIGSTOP, SIGINT, SIGTERM, SIGCONT}) run->Signal(signal);
  ASSERT_TRUE(Eventually([&] { return box_.Has("asked"); }));
  box_.Write("saved", "");
  EXPECT_THAT(run->Wait().err, ::testing::Not(::testing::HasSubstr("killing")));
  EXPECT_EQ(Attempts(0).at(0)["exit_code"], Json(0));
}

TEST_F(Stopping, CtrlCStopsExec) {
  Trainer("strays; ready; await never");
  const auto exec =
      box_.Start({"exec", "--local-cpus=1", "--local-gpus=0", "--", "./train.sh", "1", "."});
  ASSERT_TRUE(AllReady(1));
  exec->Signal(SIGINT);
  ASSERT_THAT(exec->Wait(), ExitsWith(130));
  ExpectNothingLeft();
}

TEST_F(Stopping, CtrlCStopsResume) {
  Trainer("[ -e \"$box/second\" ] || exit 1; strays; ready; await never");
  ASSERT_THAT(Run("-s 1"), ExitsWith(1));
  box_.Write("second", "");
  const auto resume = box_.Start({"resume", "run", "--local-cpus=8", "--local-gpus=0"});
  ASSERT_TRUE(AllReady(1));
  resume->Signal(SIGINT);
  ASSERT_THAT(resume->Wait(), ExitsWith(130));
  ExpectNothingLeft();
}

TEST_F(Stopping, CtrlCToAFollowerOnlyStopsFollowing) {
  Trainer("echo hello; ready; await go");
  const auto run = Start("-s 1");
  ASSERT_TRUE(AllReady(1));
  for (const auto& args : std::vector<std::vector<std::string>>{
           {"attach", "run"}, {"wait", "run"}, {"logs", "run", "-f"}, {"status", "run", "-w"}}) {
    const auto follower = box_.Start(args);
    // It has threads once it is following.
    const std::string threads = "/proc/" + std::to_string(follower->pid()) + "/task";
    ASSERT_TRUE(Eventually([&] { return ListDirectory(threads).value().size() > 1; }));
    follower->Signal(SIGINT);
    EXPECT_THAT(follower->Wait(), ExitsWith(130)) << args[0];
  }
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(Stopping, SighupLeavesTheRunGoing) {
  Trainer("strays; ready; await go");
  const auto run = Start("-s 1,2");
  ASSERT_TRUE(AllReady(2));
  run->Signal(SIGHUP);
  EXPECT_THAT(run->Wait(), ExitsWith(129));
  box_.Write("go", "");
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsWith(0));
  ExpectNothingLeft();
}

TEST_F(Stopping, UnderNohupItKeepsFollowing) {
  Trainer("ready; await go");
  const auto run = box_.StartProgram({"sh", "-c", "exec nohup " + RunCommand("-s 1")});
  ASSERT_TRUE(AllReady(1));
  run->Signal(SIGHUP);
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(Stopping, QueuedSeedsStartWhileTheCommandIsSuspended) {
  Trainer("ready; await go; echo done");
  const auto run = Start("-s 1-3 --max-parallel 1");
  ASSERT_TRUE(AllReady(1));
  run->Signal(SIGSTOP);
  box_.Write("go", "");
  EXPECT_TRUE(RunBecomes("succeeded"));
  run->Signal(SIGCONT);
  const ProcessResult result = run->Wait();
  EXPECT_THAT(result, ExitsWith(0));
  EXPECT_THAT(result.out, ::testing::HasSubstr("[train_2 seed 3] done"));
}

TEST_F(Stopping, AClosedStdoutStopsNothing) {
  Trainer("ready; await go; seq 100000");
  const auto run = StartIntoPipe("-s 1,2 --max-parallel 1", "");
  ASSERT_TRUE(AllReady(1));
  reader_.Reset();
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_TRUE(absl::EndsWith(box_.Read("run/logs/train_1.stdout.txt"), "\n100000\n"));
}

TEST_F(Stopping, AStalledStdoutHoldsUpNoSeed) {
  Trainer("seq 200000; await go");
  const auto run = StartIntoPipe("-s 1-3 --max-parallel 1", "2>&1");
  ASSERT_TRUE(PipeFills());
  box_.Write("go", "");
  EXPECT_TRUE(RunBecomes("succeeded"));
  reader_.Reset();
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(Stopping, CtrlCWorksWhileStdoutIsStalled) {
  Trainer("strays; seq 200000; await never");
  const auto run = StartIntoPipe("-s 1", "2>&1");
  ASSERT_TRUE(PipeFills());
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsWith(130));
  ExpectNothingLeft();
}

TEST_F(Stopping, KillingTheCommandStopsAnEmbeddedRunGracefully) {
  Trainer("strays; ready; await never");
  const auto run = Start("-s 1,2");
  ASSERT_TRUE(AllReady(2));
  run->Signal(SIGKILL);
  ASSERT_TRUE(RunBecomes("cancelled"));
  ExpectNothingLeft();
  EXPECT_TRUE(box_.Has("run/train_0/signalled"));
}

TEST_F(Stopping, SomebodyElsesSigintCancelsOnlyThatSeed) {
  Trainer(R"sh(strays
    if [ $seed = 1 ]; then await ready.1; trap - INT; kill -INT $$; fi
    ready; [ $seed = 3 ] || await ready.2)sh");
  ASSERT_THAT(Run("-s 1-3 --max-parallel 2 --max-retries 1"), ExitsWith(1));
  ExpectNothingLeft();
  EXPECT_EQ(States(), "cancelled succeeded succeeded");
  EXPECT_EQ(Attempts(0).as_array().size(), 1U);
}

}  // namespace
}  // namespace seedbed
