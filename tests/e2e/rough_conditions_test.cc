// Floods, full disks, and awkward names, paths and environments.

#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;
using RoughConditions = EmbeddedRun;

int64_t PeakMemoryKib(pid_t pid) {
  const std::string status = ReadFile(absl::StrCat("/proc/", pid, "/status")).value();
  return std::stoll(status.substr(status.find("VmHWM:") + 6));
}

TEST_F(RoughConditions, ABurstOfLinesArrivesWhole) {
  Trainer("seq 200000");
  const ProcessResult result = Run("-s 1");
  std::string expected;
  for (int line = 1; line <= 200'000; ++line) {
    absl::StrAppend(&expected, "[train_0 seed 1] ", line, "\n");
  }
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_TRUE(result.out == expected) << result.out.size() << " bytes of " << expected.size();
}

TEST_F(RoughConditions, GigabytesWithoutALineEndAreSkippedWithANote) {
  // A hole in a file reads as zeros, and takes no disk.
  Trainer("echo before; await flood; truncate -s 8G /proc/$$/fd/1; echo; echo after; await go");
  const auto run = Start("-s 1");
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Out(), "] before\n"); }));
  const int64_t before_kib = PeakMemoryKib(run->pid());
  box_.Write("flood", "");
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Out(), "] after\n"); }));
  EXPECT_LT(PeakMemoryKib(run->pid()) - before_kib, 64 << 10);
  box_.Write("go", "");
  const ProcessResult result = run->Wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, HasSubstr("skipped 8 GiB"));
  EXPECT_LT(result.out.size(), size_t{1} << 20);
}

TEST_F(RoughConditions, AFloodDrownsNoSiblingAndStopsAtCtrlC) {
  Trainer(R"sh(
    if [ $seed = 1 ]; then yes "$(seq -s ' ' 50)" | head -c 100000000; ready
    else await ready.0; echo still here; fi
    await never)sh");
  const auto run = Start("-s 1,2");
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(run->Out(), "] still here\n"); }));
  run->Signal(SIGINT);
  EXPECT_EQ(run->Wait().exit_code, 130);
}

TEST_F(RoughConditions, InvalidUtf8AndEscapesReachNeitherScreenNorRecord) {
  Trainer(R"sh(printf 'caf\351 \033[2J\033]0;x\007\000ok\n' | tee /dev/stderr; exit 1)sh");
  const ProcessResult result = Run("-s 1 --json");
  ASSERT_THAT(result, ExitsWith(1));
  EXPECT_EQ(result.err, ValidUtf8(result.err));
  EXPECT_EQ(result.err.find_first_of({'\x1b', '\a', '\0'}), std::string::npos);
  EXPECT_THAT(result.err, HasSubstr("] caf\uFFFD ok\n"));
  EXPECT_EQ(ParseJson(result.out), Record());
  EXPECT_THAT(box_.Read("run/logs/train_0.stdout.txt"), HasSubstr("caf\xe9 \x1b[2J"));
}

TEST_F(RoughConditions, AwkwardArgumentsNamesAndPathsArriveIntact) {
  const std::string awkward = "a b 'c' \"d\",e=$f `g` é;*\\";
  const std::vector<std::string> words = {awkward, "", "--", "${seed}", "two\nlines", "\xff"};
  box_.Write("show", "#!/bin/sh\ndir=$1; shift; printf '<%s>' \"$X\" \"$@\" > \"$dir/args\"\n");
  std::vector<std::string> args = {
      "run",       "--local-cpus=1", "--local-gpus=0", "-s",           "1",  "--name", awkward,
      "--run-dir", awkward,          "--env",          "X=" + awkward, "--", "./show", "{dir}"};
  args.insert(args.end(), words.begin(), words.end());
  ASSERT_THAT(box_.Seedbed(args), ExitsWith(0));
  std::string expected = "<" + awkward + ">";
  for (const std::string& word : words) absl::StrAppend(&expected, "<", word, ">");
  EXPECT_EQ(box_.Read(awkward + "/train_0/args"), expected);
  EXPECT_EQ(ParseJson(box_.Seedbed({"status", awkward, "--json"}).out)["name"], Json(awkward));
}

TEST_F(RoughConditions, PathsTooLongForASocketWork) {
  const std::string deep = box_.Path(JoinPath(std::string(200, 'a'), std::string(200, 'b')));
  ASSERT_OK(MakeDirectories(deep));
  for (const char* name : {"TMPDIR", "XDG_RUNTIME_DIR", "SEEDBED_HOME"}) box_.SetEnv(name, deep);
  Trainer("ready; await never");
  const auto run = Start("-s 1 --run-dir " + deep + "/run");
  ASSERT_TRUE(AllReady(1));
  ASSERT_THAT(box_.Seedbed({"cancel", "last"}), ExitsWith(0));
  EXPECT_THAT(run->Wait(), ExitsWith(1));
}

TEST_F(RoughConditions, AConfigAboveGrpcsUsualLimitReachesTheTrainer) {
  for (const std::string name : {"a", "b"})
    box_.Write(name + ".yaml", name + ": " + std::string(3'000'000, 'x'));
  Trainer("[ $(wc -c < $CONFIG) -gt 6000000 ]");
  EXPECT_THAT(Run("-s 1 --base-config a.yaml --base-config b.yaml --env CONFIG={config}"),
              ExitsWith(0));
}

TEST_F(RoughConditions, ProxyVariablesReachTheTrainerAndDivertNothing) {
  // The proxy is a port that this test holds, and that refuses every connection.
  const Fd holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  ASSERT_EQ(bind(holder.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(holder.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string proxy = absl::StrCat("http://127.0.0.1:", ntohs(address.sin_port));
  for (const char* name : {"http_proxy", "https_proxy", "grpc_proxy", "ALL_PROXY"}) {
    box_.SetEnv(name, proxy);
  }
  Trainer("echo $https_proxy");
  const ProcessResult result = Run("-s 1");
  EXPECT_THAT(result, ExitsWith(0));
  EXPECT_THAT(result.out, HasSubstr(proxy));
}

TEST_F(RoughConditions, AStdoutWithNoRoomChangesNothing) {
  Trainer("seq 1000");
  EXPECT_THAT(box_.Run({"sh", "-c", RunCommand("-s 1") + " >/dev/full"}), ExitsWith(0));
}

TEST_F(RoughConditions, AFullDiskEndsTheRunAndLeavesNothingBehind) {
  const auto on_small_disk = [&](const std::string& command) {
    return box_.Run({"unshare", "--map-root-user", "--mount", "sh", "-c",
                     "mkdir -p disk && mount -t tmpfs -o size=4m none disk && " + command});
  };
  if (on_small_disk("true").exit_code != 0) GTEST_SKIP() << "here a tmpfs takes root";
  Trainer(R"sh(strays; ready
    if [ $seed = 1 ]; then await ready.1; cat /dev/zero > "$dir/checkpoint"; exit 1; fi
    await never)sh");
  const ProcessResult result = on_small_disk(RunCommand("-s 1,2 --run-dir disk/run"));
  EXPECT_THAT(result, ExitsWith(1));
  EXPECT_THAT(result.err, HasSubstr("train_0 (seed 1) failed"));
  EXPECT_THAT(result.err, HasSubstr("the final run.json could not be written"));
  ExpectNothingLeft();
}

}  // namespace
}  // namespace seedbed
