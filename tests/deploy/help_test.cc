// What helps a user get going: doctor, the completions and the manual page.
#include <string>

#include "absl/strings/str_cat.h"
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
                              HasSubstr("seedbed resume runs/pusht --add-seeds 45-49\n")));
}

}  // namespace
}  // namespace seedbed
