// What helps a user get going: --help, doctor, the completions and the manual page.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/os/files.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class DoctorTest : public ::testing::Test {
 protected:
  DoctorTest() {
    box_.Write("bin/sinfo", "#!/bin/sh\necho 'gpu*'; echo cpu");
    box_.Write("bin/slurm.conf", "");
    box_.SetEnv("SLURM_CONF", box_.Path("bin/slurm.conf"));
    box_.SetEnv("PATH", box_.Path("bin") + ":" + GetEnv("PATH").value_or(""));
  }

  Sandbox box_;
};

TEST_F(DoctorTest, PassesASoundMachineAndLeavesNothingBehind) {
  const ProcessResult result = box_.Seedbed({"doctor", "--python", "python3"});
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.out, AllOf(ContainsRegex("ok +Python +/.* is 3\\."),
                                ContainsRegex("ok +coordinator +none"),
                                ContainsRegex("ok +Slurm +has the partitions gpu\\* cpu")));
  EXPECT_THAT(ListDirectory(box_.Path()).value(), ElementsAre("bin"));
}

TEST_F(DoctorTest, WarnsOfABrokenDriverAndLowLimits) {
  box_.Write("bin/nvidia-smi", "#!/bin/sh\necho 'Driver/library version mismatch'; exit 18");
  const ProcessResult result =
      box_.Run({"bash", "-c", "ulimit -n 256; \"$0\" doctor --python nosuch", SeedbedPath()});
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.out, AllOf(ContainsRegex("warning +GPUs .*version mismatch"),
                                ContainsRegex("warning +limits +256 open files"),
                                ContainsRegex("warning +Python .*'nosuch'")));
}

TEST_F(DoctorTest, AsksNothingOfASlurmThatHasNoConfiguration) {
  box_.Write("bin/sinfo", "#!/bin/sh\ntouch asked");
  box_.SetEnv("SLURM_CONF", box_.Path("none"));
  EXPECT_THAT(box_.Seedbed({"doctor"}).out,
              ContainsRegex("ok +Slurm +installed, but with no conf"));
  EXPECT_FALSE(box_.Has("asked"));
}

TEST_F(DoctorTest, SaysWhatCardsCannotDo) {
  box_.Write("bin/nvidia-smi",
             "#!/bin/sh\n"
             "echo '0, GPU-a, 8000, 8000, 0, 0, Exclusive_Process, [N/A], T4'\n"
             "echo '1, GPU-b, [N/A], [N/A], [N/A], 0, Default, [N/A], GB10'\n"
             "echo '2, GPU-c, 8000, 8000, 0, 0, Prohibited, [N/A], T4'\n");
  EXPECT_THAT(box_.Seedbed({"doctor"}).out,
              AllOf(ContainsRegex("0: T4.* seeds cannot share it"),
                    ContainsRegex("1: GB10.* --gpu-memory is not checked"),
                    ContainsRegex("warning +GPUs +GPU 2 .*Prohibited"),
                    ContainsRegex("warning +GPUs +they are of different models")));
}

// Becomes `seedbed status`, on a kernel that answers getrandom as one before 3.17 does.
void RunWithoutGetrandom() {
  sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrandom, 0, 1),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program = {std::size(filter), filter};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
  execl(SeedbedPath().c_str(), "seedbed", "status", "--local", nullptr);
}

TEST(OldKernelDeathTest, IsRefusedWithTheLeastVersion) {
  EXPECT_EXIT(RunWithoutGetrandom(), ::testing::ExitedWithCode(2), "needs Linux 3.17");
}

TEST_F(DoctorTest, FailsOnADeadCoordinatorAndAnUnusableDirectory) {
  auto coordinator = box_.Start({"coordinator", "--listen", "127.0.0.1:0"});
  ASSERT_TRUE(
      Eventually([&] { return coordinator->Err().find("listening") != std::string::npos; }));
  EXPECT_THAT(box_.Seedbed({"doctor"}).out, HasSubstr("answers, with 0 ready workers"));
  coordinator.reset();

  const ProcessResult result = box_.Seedbed({"doctor", "missing", "--json"});
  EXPECT_EQ(result.exit_code, 1);
  std::string problems;
  const Json report = ParseJson(result.out);
  for (const Json& check : report["checks"].as_array()) {
    if (check["level"] != "problem") continue;
    absl::StrAppend(&problems, check["topic"].as_string(), " ");
    EXPECT_NE(check["fix"], "");
  }
  EXPECT_EQ(problems, "coordinator directory ");
}

TEST(HelpTest, StartsWithWhatMostPeopleNeed) {
  Sandbox box;
  EXPECT_THAT(box.Seedbed({"--help"}).out, HasSubstr("\n\nEveryday commands:\n  run "));
  EXPECT_THAT(box.Seedbed({"run", "--help"}).out, HasSubstr("\n\nFlags:\n  --seeds, -s "));
}

// A row that names no topic lands in the first group, which would otherwise grow unnoticed.
TEST(HelpTest, NoGroupOfFlagsIsLong) {
  Sandbox box;
  for (const char* command :
       {"run", "resume", "set", "exec", "bench", "profile", "report", "plot"}) {
    int rows = 0;
    const std::vector<std::string> lines =
        absl::StrSplit(box.Seedbed({command, "--help"}).out, '\n');
    for (const std::string& line : lines) {
      if (line.empty()) rows = 0;
      if (absl::StartsWith(line, "  --")) ++rows;
      ASSERT_LE(rows, 16) << command << line;
    }
  }
}

TEST(CompletionTest, BashCompletesCommandsAndTheirFlags) {
  Sandbox box;
  box.Write("completion", box.Seedbed({"completion", "bash"}).out);
  const auto complete = [&](const std::string& line) {
    const std::string script = R"(. ./completion; COMP_WORDS=($0)
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _seedbed; echo -n "${COMPREPLY[@]}")";
    return box.Run({"bash", "-c", script, line}).out;
  };
  EXPECT_EQ(complete("seedbed doc"), "doctor");
  EXPECT_EQ(complete("seedbed run --max-w"), "--max-workers");
  EXPECT_EQ(complete("seedbed cancel --max-w"), "");
  EXPECT_EQ(complete("seedbed run -- python --max-w"), "");
}

TEST(CompletionTest, ZshCompletesAtATerminal) {
  Sandbox box;
  if (!FindProgram("zsh", box.environment()).ok()) GTEST_SKIP() << "zsh is not installed";
  box.Write("_seedbed", box.Seedbed({"completion", "zsh"}).out);
  box.Write("type.zsh", R"(zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -Du'
zpty -w shell 'seedbed() { print -r "got:$*." }'
zpty -w shell $'seedbed resu\t--max-w\t'
zpty -r shell output '*got:resu*.*'
print -r -- $output)");
  EXPECT_THAT(box.Run({"zsh", "-f", "type.zsh"}).out, HasSubstr("got:resume --max-workers"));
}

TEST(ManualTest, RendersWithoutWarningsAndKeepsExamplesWhole) {
  Sandbox box;
  if (!FindProgram("groff", box.environment()).ok()) GTEST_SKIP() << "groff is not installed";
  box.Write("seedbed.1", box.Seedbed({"manual"}).out);
  const ProcessResult page = box.Run({"groff", "-man", "-Tascii", "-ww", "-P-cbou", "seedbed.1"});
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, AllOf(HasSubstr("--slurm 'SBATCH ARGS'"), HasSubstr("--num-gpus, -ng"),
                              HasSubstr("Hydra projects:\n"),
                              HasSubstr("seedbed resume runs/pusht --add-seeds 45-49\n")));
}

}  // namespace
}  // namespace seedbed
