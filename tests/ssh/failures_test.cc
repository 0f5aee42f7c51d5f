// Runs under --ssh in which links, machines and disks fail.
#include <csignal>
#include <set>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "tests/ssh/ssh_lab.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

class SshFailure : public SshLab {
 protected:
  // Its first attempt saves a checkpoint, and goes on only when it is told to.
  static constexpr char kResumable[] = R"(echo "on $host"
if [ -n "$3" ]; then cat "$3/state" > "$dir/result"; mark resumed; await finish; exit; fi
mkdir "$dir/checkpoint-1"; echo "saved on $host" > "$dir/checkpoint-1/state"
await go; echo stale > "$dir/result"; echo stale; mark "wrote"; await finish)";

  // Starts that on a, and once its checkpoint is at home lets b be reached.
  std::unique_ptr<Process> StartResumable() {
    Boot("a");
    Boot("b");
    Unplug("b");
    Trainer(kResumable);
    auto run = Start("--ssh a,b --seeds 0 --worker-timeout 0.5s --resume-args {checkpoint}");
    EXPECT_TRUE(ComesToHold("run/train_0/checkpoint-1/state", "saved on a\n")) << run->Err();
    PlugIn("b");
    return run;
  }

  // Deletes that on the host, while a finished seed waits for its link.
  void ExpectRestartAfterDeleting(const std::string& path) {
    Boot("a");
    Trainer(R"(if [ -n "$3" ]; then cat "$3" > "$dir/result"; exit; fi
echo saved > "$dir/last.ckpt"; await go; mark done)");
    const auto run = Start("--ssh a --seeds 0 --resume-args {checkpoint}");
    ASSERT_TRUE(ComesToHold("run/train_0/last.ckpt", "saved\n"));
    Unplug("a");
    ASSERT_TRUE(ComesToWaitFor("No route to host"));
    Mark("go");
    ASSERT_TRUE(Marked("done"));
    On("a", absl::StrCat("until rm -rf ", path, "; do :; done"));
    PlugIn("a");
    ASSERT_THAT(run->Wait(), ExitsWith(0));
    EXPECT_EQ(Attempts(0), "a:lost a:succeeded");
    EXPECT_EQ(box_.Read("run/train_0/result"), "saved\n");
  }

  void KillEmbeddedServer() {
    for (const pid_t pid : box_.Processes()) {
      if (box_.Read(absl::StrCat("/proc/", pid, "/comm")) != "seedbed-host\n") continue;
      kill(pid, SIGKILL);
    }
    // Its lock lasts until its last thread has gone.
    EXPECT_TRUE(Eventually([&] { return !IsLocked(box_.Path("run/.seedbed/lock")); }));
  }
};

TEST_F(SshFailure, ACheckpointGoesOnFromWhereTheLinkWasCut) {
  constexpr int64_t kBytes = 1'000'000'000;
  Boot("a", "--down-after 600000000");
  Trainer(R"(mkdir "$dir/saving"; head -c 1000000 /dev/urandom > "$lab/block"
for i in $(seq 1000); do cat "$lab/block"; done > "$dir/saving/state"
cksum < "$dir/saving/state" > "$lab/sum"; mv "$dir/saving" "$dir/checkpoint-1"; await finish)");
  const auto run = Start("--ssh a --seeds 0 --worker-timeout 0.2s");
  ASSERT_TRUE(Marked("sum"));
  ASSERT_TRUE(Marked("a/down"));
  ASSERT_TRUE(ComesToWaitFor("No route to host"));
  EXPECT_FALSE(box_.Has("run/train_0/checkpoint-1"));
  PlugIn("a");
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/train_0/checkpoint-1/state"); }));
  Mark("finish");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:succeeded");
  EXPECT_EQ(box_.Run({"sh", "-c", "cksum < run/train_0/checkpoint-1/state"}).out,
            box_.Read(Lab("sum")));
  EXPECT_LT(Carried("a", "received"), kBytes + (kBytes / 20));
}

TEST_F(SshFailure, ADeadHostsSeedRestartsElsewhereFromTheCheckpointAtHome) {
  const auto run = StartResumable();
  PowerOff("a");
  Mark("finish");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:lost b:succeeded");
  EXPECT_EQ(box_.Read("run/train_0/result"), "saved on a\n");
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "on a\non b\n");
  EXPECT_EQ(Record()["tasks"].at(0)["attempts"].at(1)["checkpoint"].as_string(),
            box_.Path("run/train_0/checkpoint-1"));
}

TEST_F(SshFailure, NothingOfASupersededAttemptGetsIn) {
  const auto run = StartResumable();
  Unplug("a");
  ASSERT_TRUE(Marked("resumed"));
  Mark("go");
  ASSERT_TRUE(Marked("wrote"));
  PlugIn("a");
  ASSERT_TRUE(Eventually([&] { return On("a", "find . -name train_0").out.empty(); }));
  Mark("finish");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:lost b:succeeded");
  EXPECT_EQ(box_.Read("run/train_0/result"), "saved on a\n");
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "on a\non b\n");
  ExpectNothingLeftOn("a");
}

TEST_F(SshFailure, ResumeCollectsWhatFinishedAndTakesBackWhatStillRuns) {
  Boot("a");
  Trainer(
      R"(echo started; mark "started.$seed"; await "go.$seed"; echo "$seed" > "$dir/result"; mark "done.$seed")");
  const auto run = Start("--ssh a --seeds 0-2 --num-cpus 0.1 --max-parallel 2");
  ASSERT_TRUE(Marked("started.0") && Marked("started.1"));
  run->Signal(SIGKILL);
  KillEmbeddedServer();
  Mark("go.0");
  Mark("go.2");
  ASSERT_TRUE(Marked("done.0"));
  const auto resume = box_.Start({"resume", "run"});
  ASSERT_TRUE(ComesToHold("run/train_0/result", "0\n")) << resume->Err();
  Mark("go.1");
  ASSERT_THAT(resume->Wait(), ExitsSaying(0, "taking back"));
  for (int index = 0; index < 3; ++index) {
    EXPECT_EQ(Attempts(index), "a:succeeded");
    EXPECT_EQ(box_.Read(absl::StrCat("run/logs/train_", index, ".stdout.txt")), "started\n");
  }
  ExpectNothingLeftOn("a");
  ASSERT_THAT(box_.Seedbed({"resume", "run", "--redo", "train_0"}), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:succeeded a:succeeded");
}

TEST_F(SshFailure, CancelReachesSeedsThatHaveOutlivedTheirCoordinator) {
  Boot("a");
  Trainer(R"(trap 'echo saved > "$dir/last"; exit 1' INT; mark started; await never)");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(Marked("started"));
  run->Signal(SIGKILL);
  KillEmbeddedServer();
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--local"}), ExitsSaying(2, "may still be running"));
  Unplug("a");
  EXPECT_THAT(box_.Seedbed({"cancel", "run"}), ExitsSaying(3, "No route to host"));
  PlugIn("a");
  ASSERT_THAT(box_.Seedbed({"cancel", "run"}), ExitsSaying(0, "stopping"));
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsWith(1));
  EXPECT_EQ(box_.Read("run/train_0/last"), "saved\n");
  ExpectNothingLeftOn("a");
}

TEST_F(SshFailure, AWorkspaceThatIsDeletedCostsHomeNothing) {
  ExpectRestartAfterDeleting(".cache/seedbed");
}

TEST_F(SshFailure, ASeedsFolderThatIsDeletedCostsHomeNothing) {
  ExpectRestartAfterDeleting(".cache/seedbed/visits/*/runs/*/train_0");
}

TEST_F(SshFailure, ACheckpointThatIsRewrittenFasterThanItTravelsStillComesHome) {
  Boot("a");
  // Each save waits until the one before is on its way.
  Trainer(R"(for i in $(seq 1000); do head -c 80000000 /dev/zero > "$dir/last.ckpt"
await "save.$i"; [ ! -e "$lab/finish" ] || exit 0; done)");
  const auto run = Start("--ssh a --seeds 0");
  std::set<std::string> seen;
  ASSERT_TRUE(Eventually([&] {
    for (const auto& part : ListDirectory(box_.Path("run/.seedbed/incoming")).value_or(Words())) {
      const std::string staging = box_.Path("run/.seedbed/incoming/" + part);
      for (const std::string& name : ListDirectory(staging).value_or(Words())) {
        if (seen.insert(name).second) Mark(absl::StrCat("save.", seen.size()));
      }
    }
    return box_.Has("run/train_0/last.ckpt");
  }));
  EXPECT_LE(seen.size(), 2);
  Mark("finish");
  Mark(absl::StrCat("save.", seen.size() + 1));
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(SshFailure, ACheckpointThatIsSavedTenTimesASecondComesHome) {
  Boot("a");
  Trainer(
      R"(cd "$dir"; until [ -e "$lab/finish" ]; do echo saved > new; mv new last.ckpt; sleep 0.1; done)");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(ComesToHold("run/train_0/last.ckpt", "saved\n"));
  Mark("finish");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(SshFailure, AWorkerThatIsKilledHasASuccessorDeliverItsSeed) {
  Boot("a");
  Trainer(R"(cd "$dir"; echo old > old.log; await go; rm old.log; echo whole > result)");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(ComesToHold("run/train_0/old.log", "old\n"));
  Unplug("a");
  // Keepers and their server have the worker's command line too, under names of their own.
  ASSERT_THAT(On("a", R"sh(for p in /proc/[0-9]*; do
if [ "$(cat $p/comm)" = seedbed ] && grep -qa -e --tunnel $p/cmdline; then kill -9 ${p#/proc/}; echo killed; fi; done)sh")
                  .out,
              HasSubstr("killed"));
  Mark("go");
  PlugIn("a");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:succeeded");
  EXPECT_EQ(box_.Read("run/train_0/result"), "whole\n");
  EXPECT_FALSE(box_.Has("run/train_0/old.log"));
}

TEST_F(SshFailure, SlotsAreFreeWhileFilesTravelAndForceEndsTheWait) {
  Boot("a", "--hold-after 5000000");
  Trainer(R"(mark "started.$seed"; [ "$seed" = 0 ] || await never; truncate -s 500M "$dir/model")");
  const auto run = Start("--ssh a --seeds 0-1 --num-cpus " + On("a", "nproc").out);
  ASSERT_TRUE(Marked("started.1"));
  ASSERT_TRUE(ComesToWaitFor("train_0: sending its files home"));
  EXPECT_EQ(Record()["counts"]["succeeded"], Json(0));
  box_.Seedbed({"cancel", "run", "--force"});
  EXPECT_THAT(run->Wait(), ExitsWith(1));
  EXPECT_EQ(Attempts(0), "a:cancelled");
  EXPECT_FALSE(box_.Has("run/train_0/model"));
  EXPECT_FALSE(box_.Has("run/.seedbed/incoming"));
}

TEST_F(SshFailure, WhatAStoppedSeedSavesComesHome) {
  Boot("a");
  Trainer(R"(trap 'echo saved > "$dir/last"; exit 1' INT; mark started; await never)");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(Marked("started"));
  run->Signal(SIGINT);
  EXPECT_THAT(run->Wait(), ExitsWith(130));
  EXPECT_EQ(box_.Read("run/train_0/last"), "saved\n");
  ExpectNothingLeftOn("a");
}

TEST_F(SshFailure, AFullDiskOverThereWaitsAndSaysSo) {
  Boot("a");
  ASSERT_THAT(
      On("a",
         "mkdir -p .cache/seedbed/visits; mount -t tmpfs -o size=4M tmpfs .cache/seedbed/visits"),
      ExitsWith(0));
  box_.Write("table.bin", std::string(8 << 20, 'x'));
  Trainer("true");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(ComesToWaitFor("on a is too full for table.bin")) << run->Err();
  ASSERT_THAT(On("a", "mount -o remount,size=64M .cache/seedbed/visits"), ExitsWith(0));
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(Attempts(0), "a:succeeded");
}

TEST_F(SshFailure, AFullDiskAtHomeWaitsAndSaysSo) {
  Boot("a");
  Trainer(R"(head -c 8000000 /dev/zero > "$dir/model")");
  // The small disk is mounted for this script alone.
  const ProcessResult result = box_.Run({"unshare", "--mount", "sh", "-ec", R"(
mkdir small; mount -t tmpfs -o size=4M tmpfs small
"$0" run --ssh a --seeds 0 --run-dir small/run -- ./train.sh {seed} {dir} &
until grep -qs 'too full for train_0/model' small/run/run.json; do kill -0 $!; sleep 0.02; done
mount -o remount,size=64M small; wait $!; wc -c < small/run/train_0/model > size)",
                                         SeedbedPath()});
  EXPECT_THAT(result, ExitsWith(0));
  EXPECT_EQ(box_.Read("size"), "8000000\n");
}

}  // namespace
}  // namespace seedbed
