// Runs under --ssh in which no link or machine fails.
#include "common/base/text.h"
#include "common/os/files.h"
#include "tests/ssh/ssh_lab.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using SshRun = SshLab;

TEST_F(SshRun, ResultsEqualALocalRunsByteForByte) {
  Boot("a");
  Boot("b");
  box_.Write(Lab("a/home/.bashrc"), "echo Welcome; printf 'no line end'; echo careful >&2\n");
  box_.Write("lib/words.txt", "from the project\n");
  Trainer(R"(cat lib/words.txt; echo warned >&2
mkdir -p "$dir/deep/er" "$dir/empty"
seq "$seed" 300000 > "$dir/deep/er/a b.bin"
ln -s deep/er "$dir/latest"
install -m 755 train.sh "$dir/tool"
for step in 1 2 3; do echo "{\"step\": $step, \"loss\": $seed}" >> "$dir/metrics.jsonl"; done
mark "ran.$host"; await ran.a; await ran.b)");
  ASSERT_THAT(Run("--ssh a,b --seeds 0-3 --num-cpus " + On("a", "nproc").out), ExitsWith(0));
  ExpectNothingLeftOn("a");
  ExpectNothingLeftOn("b");
  EXPECT_TRUE(box_.Has("run/metrics/summary.json"));
  ASSERT_THAT(Run("--seeds 0-3 --run-dir here"), ExitsWith(0));
  EXPECT_THAT(box_.Run({"sh", "-ec", R"(for i in 0 1 2 3; do
diff -r --no-dereference run/train_$i here/train_$i; test -x run/train_$i/tool
for log in stdout stderr; do cmp run/logs/train_$i.$log.txt here/logs/train_$i.$log.txt; done
done)"}),
              ExitsWith(0));
  EXPECT_THAT(box_.Seedbed({"report", "run"}).out, HasSubstr("loss"));
}

TEST_F(SshRun, LogsAndMetricsComeAsTheyGrowAndTheRestAtTheEnd) {
  Boot("a");
  Trainer(R"(echo weights > "$dir/model.bin"; echo 7 > "$dir/state.json"; echo old > "$dir/gone.log"
echo one; echo a > "$dir/table.csv"; await 1
echo two; echo b,c > "$dir/table.csv"; await 2; rm "$dir/gone.log")");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(ComesToHold("run/logs/train_0.stdout.txt", "one\n"));
  ASSERT_TRUE(ComesToHold("run/train_0/table.csv", "a\n"));
  Mark("1");
  ASSERT_TRUE(ComesToHold("run/logs/train_0.stdout.txt", "one\ntwo\n"));
  ASSERT_TRUE(ComesToHold("run/train_0/table.csv", "b,c\n"));
  EXPECT_FALSE(box_.Has("run/train_0/model.bin") || box_.Has("run/train_0/state.json"));
  box_.Write("run/train_0/notes.md", "a person's");
  Mark("2");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_THAT(*ListDirectory(box_.Path("run/train_0")),
              testing::ElementsAre("model.bin", "notes.md", "state.json", "table.csv"));
}

TEST_F(SshRun, PathsConfigSetupAndActivationAreRightOverThere) {
  Boot("a");
  box_.Write("base.yaml", "out: '{dir}/x'\n");
  box_.Write("input.txt", "input\n");
  box_.Write("build.sh", "echo built | tee built\n");
  box_.Write(Lab("a/home/env.sh"), "export FROM_ENV=\"yes$#\"\n");
  box_.SetEnv("SECRET", "kept here");
  box_.SetEnv("PASSED", "on request");
  Trainer(R"(grep -q "$dir/x" "$CONFIG"; cat "$INPUT" built; echo "$FROM_ENV/${SECRET-}/$PASSED")");
  ASSERT_THAT(Run("--ssh a --seeds 0 --base-config base.yaml --env CONFIG={config} --env PASSED "
                  "--activate 'source ~/env.sh' --env INPUT=" +
                  box_.Path("input.txt") + " --setup 'sh " + box_.Path("build.sh'")),
              ExitsWith(0));
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "input\nbuilt\nyes0//on request\n");
  EXPECT_EQ(box_.Read("run/logs/setup.a.txt"), "built\n");
  EXPECT_TRUE(box_.Has("run/configs/train_0.yaml"));
}

TEST_F(SshRun, AStateComesHomeWithTheFilesBesideItsCheckpoint) {
  Boot("a");
  Trainer(R"(cd "$dir"; echo 7 > state.json; echo best > best.ckpt; echo last > last.ckpt; await 1
rm best.ckpt; mkdir -p flip.log; echo 8 > state.json; await 2)");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(ComesToHold("run/train_0/last.ckpt", "last\n"));
  EXPECT_EQ(box_.Read("run/train_0/state.json") + box_.Read("run/train_0/best.ckpt"), "7\nbest\n");
  Mark("1");
  ASSERT_TRUE(ComesToHold("run/train_0/state.json", "8\n"));
  EXPECT_TRUE(Eventually([&] { return !box_.Has("run/train_0/best.ckpt"); }));
  Mark("2");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
}

TEST_F(SshRun, AFileMayBecomeAFolderAndALinkMayBeAbsolute) {
  Boot("a");
  Trainer(R"(cd "$dir"; echo file > flip.log; await 1; rm flip.log; mkdir flip.log
echo inside > flip.log/x.log; ln -s "$dir/flip.log/../flip.log/x.log" link; echo next; await 2)");
  const auto run = Start("--ssh a --seeds 0");
  ASSERT_TRUE(ComesToHold("run/train_0/flip.log", "file\n"));
  Mark("1");
  ASSERT_TRUE(ComesToHold("run/logs/train_0.stdout.txt", "next\n"));
  Mark("2");
  ASSERT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/link"), "inside\n");
}

TEST_F(SshRun, ASeedKeepsItsPathOnOneHostAndIsWarnedOfOnAnother) {
  Boot("a");
  Boot("b");
  Trainer(R"(echo "$dir" >> "$dir/paths"; echo > "$dir/last.ckpt"; [ "$host" = b ])");
  ASSERT_THAT(Run("--ssh a --seeds 0"), ExitsWith(1));
  const std::string path = box_.Read("run/train_0/paths");
  const ProcessResult again = box_.Seedbed({"resume", "run", "--leave", "*.ckpt"});
  EXPECT_EQ(box_.Read("run/train_0/paths"), path + path);
  EXPECT_THAT(again.err, AllOf(HasSubstr("--leave kept last.ckpt from coming home"),
                               Not(HasSubstr("under another {dir}"))));
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--ssh", "b"}), ExitsSaying(0, "under another {dir}"));
}

TEST_F(SshRun, AHydraConfigGetsItsVariablesAndOthersThatStayAreNamed) {
  Boot("a");
  box_.Write(Lab("a/home/.bashrc"), "export WD=theirs\n");
  box_.Write("conf/c.yaml",
             "seed: 0\nlr: ${oc.env:LR,1}\nwd: ${oc.env:WD,0}\napi_key: ${oc.env:K}\n");
  box_.Write("train.py", R"(import os
print(os.getenv("LR"), os.getenv("WD"), os.environ.get("EPOCHS"), os.getenv("PASSED"), os.getenv("K"))
os.environ["HOME"], os.getenv("UNSET_HERE")
)");
  for (const char* name : {"LR", "EPOCHS", "PASSED", "K"}) box_.SetEnv(name, "5");
  EXPECT_THAT(box_.Seedbed({"run", "--ssh", "a", "--seeds", "0", "--config-name", "c", "--python",
                            "python3", "--env", "PASSED", "--run-dir", "run"}),
              ExitsSaying(0, "do not get your EPOCHS, K, though train.py reads EPOCHS"));
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "5 None None 5 None\n");
  EXPECT_THAT(Record()["warnings"].Dump(), HasSubstr("do not get your EPOCHS"));
}

TEST_F(SshRun, WhatNoHostCouldRunAndOneMachineTwiceAreRefused) {
  Boot("a");
  Trainer("true");
  EXPECT_THAT(Run("--ssh a --no-snapshot"), ExitsSaying(2, "none of the hosts sees"));
  ExpectNothingLeftOn("a");
  EXPECT_THAT(Run("--ssh a,root@a --run-dir other"), ExitsSaying(2, "are one machine"));
}

TEST_F(SshRun, ASeedMaySpanHosts) {
  Boot("a");
  Boot("b");
  Trainer(R"(echo "$host" | tee "$dir/from.$host")");
  ASSERT_THAT(Run("--ssh a,b --seeds 0 --nodes 2"), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_0/from.a") + box_.Read("run/train_0/from.b"), "a\nb\n");
  EXPECT_THAT(
      box_.Read("run/logs/train_0.stdout.txt") + box_.Read("run/logs/train_0.node1.stdout.txt"),
      testing::AnyOf("a\nb\n", "b\na\n"));
}

TEST_F(SshRun, AHostThatSeesTheRunDirectoryUsesItBesideThisMachine) {
  Boot("a", "--delay 0", /*sees_project=*/true);
  Trainer(R"(echo "$dir"; mark "ran.$SEEDBED_WORKER"; await ran.a; await ran.local)");
  const std::string cpus = On("a", "nproc").out;
  ASSERT_THAT(Run("--ssh a,local --seeds 0-1 --local-cpus " + cpus + " --num-cpus " + cpus),
              ExitsWith(0));
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), box_.Path("run/train_0\n"));
  EXPECT_EQ(box_.Read("run/logs/train_1.stdout.txt"), box_.Path("run/train_1\n"));
  ExpectNothingLeftOn("a");
}

TEST_F(SshRun, NeitherTheProgramNorUnchangedCodeIsSentTwice) {
  Boot("a");
  ASSERT_THAT(box_.Run({"sh", "-c", "head -c 20000000 /dev/urandom > table.bin"}), ExitsWith(0));
  Trainer("cp table.bin \"$lab/seen\"");
  ASSERT_THAT(Run("--ssh a --seeds 0 --run-dir first"), ExitsWith(0));
  const int64_t first = Carried("a", "sent");
  ASSERT_OK(RemoveTree(Lab("seen")));
  ASSERT_THAT(Run("--ssh a --seeds 0"), ExitsWith(0));
  EXPECT_LT(Carried("a", "sent") - first, 200'000);
  EXPECT_TRUE(box_.Read(Lab("seen")) == box_.Read("table.bin"));
}

TEST_F(SshRun, MissingDataIsNamedAndCanBeSentOrFoundThere) {
  Boot("a");
  box_.Write("data/small/x", "sent\n");
  box_.Write("data/large/y", "");
  box_.Write(Lab("a/home/sets/small/x"), "theirs\n");
  Trainer("cat data/small/x; test ! -e data/large");
  EXPECT_THAT(Run("--ssh a --seeds 0"),
              ExitsSaying(1, "a does not have data: copy it with --send"));
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--remote-data", "none"}),
              ExitsSaying(1, "change --remote-data"));
  EXPECT_THAT(box_.Seedbed({"resume", "run", "--remote-data", "sets"}), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "theirs\n");
  EXPECT_THAT(Run("--ssh a --seeds 0 --send data/small --run-dir sent"), ExitsWith(0));
  EXPECT_EQ(box_.Read("sent/logs/train_0.stdout.txt"), "sent\n");
  EXPECT_THAT(Run("--ssh a --send ../lab --run-dir out"), ExitsSaying(2, "is not inside"));
}

TEST_F(SshRun, WhatCannotComeHomeIsSaidUnlessItIsLeft) {
  Boot("a");
  Trainer(
      R"(for i in $(seq 50); do /bin/echo > stray; done; echo > "$dir.json"; cd "$dir"; ln -s /dev/zero endless; mkfifo pipe; ln -s ../../.. out
mkdir cache; echo > cache/a; echo > b.tmp; truncate -s 2T huge; echo > kept)");
  const ProcessResult refused = Run("--ssh a --seeds 0");
  EXPECT_THAT(refused, ExitsSaying(1, "train_0/huge is larger than"));
  EXPECT_THAT(refused.err, HasSubstr("lie there in " + Lab("a/home/.cache/seedbed/refused/")));
  EXPECT_THAT(On("a", "test -f .cache/seedbed/refused/*/kept"), ExitsWith(0));
  const ProcessResult left =
      Run("--ssh a --seeds 0 --run-dir left --leave huge --leave cache --leave '*.tmp'");
  EXPECT_THAT(left, ExitsSaying(0, "endless, out, pipe did not come home"));
  EXPECT_THAT(left.err, HasSubstr("outside {dir}, such as stray, did not come home"));
  EXPECT_THAT(left.err, HasSubstr("such as {run_dir}/train_0.json, did not come home"));
  EXPECT_THAT(*ListDirectory(box_.Path("left/train_0")), testing::ElementsAre("kept"));
}

TEST_F(SshRun, AnUnreachableHostIsSaidOnceAndTheOthersGoOn) {
  Boot("a");
  Trainer("true");
  const ProcessResult some = Run("--ssh nowhere,a --seeds 0");
  EXPECT_THAT(some,
              ExitsSaying(0, "cannot use nowhere: connect to host nowhere: No route to host"));
  EXPECT_EQ(some.err.find("No route"), some.err.rfind("No route"));
  EXPECT_THAT(Run("--ssh nowhere --run-dir none"), ExitsSaying(3, "No route to host"));
  EXPECT_FALSE(box_.Has("none"));
  EXPECT_THAT(Run("--ssh=-oProxyCommand=x --run-dir none"), ExitsSaying(2, "is no host"));
}

TEST_F(SshRun, AnotherProcessorAndAMissingInterpreterAreNamed) {
  Boot("a");
  Boot("arm");
  box_.Write(Lab("arm/home/bin/uname"), "#!/bin/sh\necho Linux sparc64\n");
  box_.Write(Lab("arm/home/.bashrc"), "PATH=~/bin:$PATH\n");
  const ProcessResult result =
      box_.Seedbed({"run", "--ssh", "a,arm", "--seeds", "0", "--", "python9", "{seed}"});
  EXPECT_THAT(result, ExitsSaying(1, "cannot use arm: it is Linux sparc64"));
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("no program 'python9' on PATH on a"), HasSubstr("--activate")));
}

TEST_F(SshRun, AnUnknownHostKeyIsAskedAboutOnATerminalAndRefusedElsewhere) {
  Boot("a");
  Boot("b");
  box_.Write(Lab("known_hosts"), "");
  Trainer("true");
  box_.Write("person.py", R"(import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
seen, answered = b"", 0
try:
    while text := os.read(terminal, 4096):
        seen += text
        if seen.count(b"continue connecting") > answered:
            answered += 1
            os.write(terminal, b"yes\n")
except OSError:
    pass
print(answered, seen, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
)");
  Words line = RunArgs("--ssh a,b --seeds 0");
  line.insert(line.begin(), {"setsid", "--wait", SeedbedPath()});
  EXPECT_THAT(box_.Run(line), ExitsSaying(3, "Host key verification failed"));
  line[0] = "python3";
  line[1] = "person.py";
  const ProcessResult asked = box_.Run(line);
  EXPECT_THAT(asked, ExitsWith(0));
  EXPECT_THAT(asked.err, AllOf(testing::StartsWith("2 "), Not(HasSubstr("cannot use"))));
}

}  // namespace
}  // namespace seedbed
