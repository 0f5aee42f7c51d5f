// Run directories that are copied, moved, deleted, or seen from another machine.
#include <csignal>

#include "common/os/files.h"
#include "tests/e2e/embedded_run.h"
#include "tests/support/hung_mount.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Directories : public EmbeddedRun {
 protected:
  void Shell(const std::string& command) {
    ASSERT_THAT(box_.Run({"sh", "-c", command}), ExitsWith(0));
  }
  Json Status(const std::string& run) {
    return ParseJson(box_.Seedbed({"status", run, "--json"}).out);
  }

  // Its keepers record the ends of their tasks, and nobody else does.
  void KillHostOnceSeedsHaveEnded() {
    const pid_t host = HostPid();
    kill(host, SIGSTOP);
    box_.Write("go", "");
    ASSERT_TRUE(Eventually(
        [&] { return box_.Run({"sh", "-c", "ls run/.seedbed/attempts/*.exit"}).exit_code == 0; }));
    KillHost(host);
  }

  void KillHost(pid_t host) {
    kill(host, SIGKILL);
    ASSERT_TRUE(Eventually([&] { return !IsLocked(box_.Path("run/.seedbed/lock")); }));
  }
};

TEST_F(Directories, ACopyOfALiveRunIsNotThatRunAndResumesAsAnother) {
  Trainer(R"sh(echo $SEEDBED_RUN_ID >> "$dir/starts"; ready
    [ $seed = 1 ] || [ "$SEEDBED_RUN_DIR" != "$box/run" ] || await go)sh");
  const std::string id = Detach("-s 1,2 --max-parallel 1 --no-monitor");
  ASSERT_TRUE(AllReady(2));
  Shell("cp -a run copy || test -d copy");

  EXPECT_THAT(box_.Seedbed({"cancel", "copy"}), ExitsSaying(0, "is a copy"));
  EXPECT_THAT(box_.Seedbed({"wait", "copy"}), ExitsSaying(1, "is a copy"));
  ASSERT_THAT(box_.Seedbed({"resume", "copy"}), ExitsSaying(0, "under a new id"));
  const std::string new_id = Status("copy")["id"].as_string();
  EXPECT_NE(new_id, id);
  EXPECT_EQ(box_.Read("copy/train_0/starts"), id + "\n");
  EXPECT_EQ(box_.Read("copy/train_1/starts"), id + "\n" + new_id + "\n");

  EXPECT_EQ(Status(id)["state"], Json("running"));
  EXPECT_EQ(Status(id)["dir"], Json(box_.Path("run")));
  box_.Write("go", "");
  EXPECT_THAT(box_.Seedbed({"wait", id}), ExitsWith(0));
}

TEST_F(Directories, AMovedRunKeepsItsIdAndIsFoundByItAgain) {
  Trainer(R"sh(echo >> "$dir/starts"; [ $seed = 1 ] || [ -e "$box/fixed" ])sh");
  ASSERT_THAT(Run("-s 1,2 --keep-going"), ExitsWith(1));
  const std::string id = Record()["id"].as_string();
  Shell("mv run moved; touch fixed");
  EXPECT_THAT(box_.Seedbed({"status", id}), ExitsSaying(2, "is no longer in " + box_.Path("run")));
  EXPECT_EQ(Status("moved")["id"], Json(id));
  EXPECT_EQ(Status(id)["dir"], Json(box_.Path("moved")));
  ASSERT_THAT(box_.Seedbed({"resume", id}), ExitsWith(0));
  EXPECT_EQ(Status("moved")["id"], Json(id));
  EXPECT_EQ(box_.Read("moved/train_0/starts"), "\n");
}

TEST_F(Directories, ARunThatWasMovedWhileLiveSaysWhereAndResumesByItsId) {
  Trainer("echo $seed >> starts; ready; await go");
  const auto run = Start("-s 1,2 --max-parallel 1");
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/run.json"); }));
  const std::string id = Record()["id"].as_string();
  Shell("mv run moved; touch go");
  EXPECT_THAT(run->Wait(), ExitsSaying(1, "has been moved to " + box_.Path("moved")));
  EXPECT_THAT(box_.Seedbed({"report", id}).err, HasSubstr("may be cut short"));

  const ProcessResult resumed = box_.Seedbed({"resume", id});
  EXPECT_THAT(resumed, ExitsWith(0));
  EXPECT_THAT(resumed.err, Not(HasSubstr("the monitor failed")));
  EXPECT_EQ(box_.Read("starts"), "1\n2\n");
}

TEST_F(Directories, ARunDoesNotEndWithTheNumbersOfAnotherThatTookItsPath) {
  Trainer(R"sh(echo '{"their_score": 1}' > "$dir/metrics.json")sh");
  ASSERT_THAT(Run("-s 1,2").out, HasSubstr("their_score"));
  Shell("mv run other");
  Trainer("ready; await go");
  const auto run = Start("-s 1 --no-monitor");
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(Eventually([&] { return box_.Has("run/run.json"); }));
  Shell("mv run moved; mv other run; touch go");
  EXPECT_THAT(run->Wait().out, Not(HasSubstr("their_score")));
}

TEST_F(Directories, AResumeWithNothingToDoStillLeadsTheIdToTheNewPlace) {
  Trainer("true");
  ASSERT_THAT(Run("-s 1"), ExitsWith(0));
  const std::string id = Record()["id"].as_string();
  Shell("cp -a run moved; rm -r run");
  EXPECT_THAT(box_.Seedbed({"resume", "moved"}), ExitsSaying(0, "nothing to resume"));
  EXPECT_EQ(Status(id)["dir"], Json(box_.Path("moved")));
}

TEST_F(Directories, WhatASeedLeftRunningIsSaidEvenWhenQuiet) {
  Trainer("nohup sleep 300 >/dev/null 2>&1 &");
  EXPECT_THAT(Run("-s 1 --quiet"), ExitsSaying(0, "which seedbed killed"));
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsSaying(0, "which seedbed killed"));
}

TEST_F(Directories, ALiveRunWhoseDirectoryIsGoneKeepsItsPathAndCanBeCancelled) {
  Trainer("ready; await never");
  const std::string id = Detach("-s 1 --no-monitor");
  ASSERT_TRUE(AllReady(1));
  ASSERT_TRUE(Eventually([&] { return RemoveTree(box_.Path("run")).ok(); }));

  EXPECT_THAT(box_.Seedbed({"status"}).out, HasSubstr(id));
  EXPECT_THAT(Run("-s 2"), ExitsSaying(2, "seedbed cancel " + id));
  EXPECT_FALSE(box_.Has("run"));
  EXPECT_THAT(box_.Seedbed({"cancel", "run"}), ExitsSaying(0, "stopping run " + id));
  EXPECT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
  Trainer("true");
  EXPECT_THAT(Run("-s 2"), ExitsWith(0));
}

TEST_F(Directories, AnotherRunsRecordsAreNoSuccess) {
  Trainer("[ $seed = 1 ]");
  ASSERT_THAT(Run("-s 1"), ExitsWith(0));
  Shell("mv run other");
  ASSERT_THAT(Run("-s 2"), ExitsWith(1));
  Shell("cp other/run.json run; cp other/.seedbed/attempts/*.exit run/.seedbed/attempts");
  EXPECT_THAT(box_.Seedbed({"wait", "run"}), ExitsSaying(1, "seed 2"));
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsWith(1));
}

TEST_F(Directories, WhereLocksAreLocalAnotherMachineNeitherBuriesNorDoublesALiveRun) {
  SKIP_WITHOUT_HUNG_MOUNT();
  const HungMount view(box_, "run", "view");
  box_.Write("tmp/keep", "");
  box_.SetEnv("TMPDIR", box_.Path("tmp"));
  Trainer(R"sh(echo >> "$dir/starts"; ready; await go)sh");
  Detach("-s 1 --no-monitor");
  ASSERT_TRUE(AllReady(1));
  const auto elsewhere = [&](const std::string& command) {
    return box_.Run({"unshare", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                     "hostname other && mount -t tmpfs none tmp && exec \"$0\" " + command,
                     SeedbedPath()});
  };
  const Json seen = ParseJson(elsewhere("status view --json").out);
  EXPECT_THAT(seen["state"].as_string(), ::testing::AnyOf("pending", "running"));
  EXPECT_THAT(seen["doubt"].as_string(), HasSubstr("started on " + HostName()));
  EXPECT_THAT(elsewhere("resume view"), ExitsSaying(2, "still going on " + HostName()));
  box_.Write("go", "");
  EXPECT_THAT(elsewhere("wait view"), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/starts"), "\n");
}

TEST_F(Directories, ARunThatDiedOnAnotherMachineResumesUnattendedAfterASilence) {
  Trainer("ready; await go");
  Detach("-s 1 --no-monitor");
  ASSERT_TRUE(AllReady(1));
  KillHost(HostPid());
  box_.Write("run/.seedbed/lock", "not-" + box_.Read("run/.seedbed/lock"));
  box_.Write("go", "");
  EXPECT_THAT(box_.Seedbed({"status"}).out, HasSubstr("started on not-"));
  EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(0, "no sign of life"));
  EXPECT_EQ(Record()["state"], Json("succeeded"));
}

TEST_F(Directories, ResumeFinalizesOnceARunWhoseHostDiedAfterItsSeeds) {
  Trainer("ready; await go");
  box_.Write("hook", "#!/bin/sh\ngrep -m1 '\"state\"' >> calls\n");
  Detach("-s 1 --no-monitor --on-finish ./hook");
  ASSERT_TRUE(AllReady(1));
  KillHostOnceSeedsHaveEnded();
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--dry-run"}), ExitsSaying(0, "nothing to resume"));
  EXPECT_FALSE(box_.Has("calls"));
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT(box_.Seedbed({"resume", "run"}), ExitsSaying(0, "nothing to resume"));
    EXPECT_EQ(Record()["state"], Json("succeeded"));
    EXPECT_EQ(box_.Read("calls"), "  \"state\": \"succeeded\",\n");
  }
}

TEST_F(Directories, ResumeRunsAnOnFinishThatWasCutShortAndNoOther) {
  Trainer("true");
  box_.Write("hook", "#!/bin/sh\necho >> calls; until [ -e go ]; do sleep 0.05; done\n");
  Detach("-s 1 --on-finish ./hook");
  ASSERT_TRUE(Eventually([&] { return box_.Has("calls"); }));
  KillHost(HostPid());
  box_.Write("go", "");
  for (int time = 0; time < 2; ++time) ASSERT_THAT(box_.Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_EQ(box_.Read("calls"), "\n\n");

  ASSERT_THAT(box_.Seedbed({"resume", "run", "--add-seeds", "2"}), ExitsWith(0));
  ASSERT_THAT(box_.Seedbed({"resume", "run"}), ExitsWith(0));
  EXPECT_EQ(box_.Read("calls"), "\n\n\n");
}

}  // namespace
}  // namespace seedbed
