// Sweep files, their schema, and the examples in configs/sweeps.
#include <unistd.h>

#include <string>
#include <utility>

#include "absl/strings/str_replace.h"
#include "common/os/files.h"
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using SweepFileTest = PlanTest;

std::string AsUtf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST_F(SweepFileTest, ReadsAlikeHoweverItWasSaved) {
  const std::string clean =
      "seeds: 1-2\nrun-dir: out\nno-monitor: true\ncommand: echo {seed} 'a b'\n";
  const auto with = [&](const char* old_text, const char* new_text) {
    return absl::StrReplaceAll(clean, {{old_text, new_text}});
  };
  for (const std::string& text : {
           clean,
           "\xEF\xBB\xBF" + with("\n", "\r\n"),
           AsUtf16(with("\n", "\r\n")),
           "---\n" + clean + "timeout:\n---\n",
           with("1-2", "[1, 2]"),
           with("1-2", "\n  - 1\n  - 02"),
           with("1-2", "'1, 2'"),
           with("1-2", "1 2"),
           with("run-dir", "run_dir"),
           with("true", "Yes"),
           with("echo {seed} 'a b'", "[echo, {seed}, a b]"),
           with("echo {seed} 'a b'", "|\n  echo {seed} \\\n    \"a b\""),
       }) {
    Write("s.yaml", text);
    const Json record = DryRun({"s.yaml"});
    EXPECT_THAT(OfTasks(record, "command"),
                ElementsAre(Json(Json::Array{"echo", "1", "a b"}).Dump(),
                            Json(Json::Array{"echo", "2", "a b"}).Dump()))
        << text;
    EXPECT_EQ(record["dir"], Json(Path("out")));
    EXPECT_EQ(record["tasks"].as_array().size(), 2);
  }
}

TEST_F(SweepFileTest, ArgumentsStayAsWritten) {
  Write("s.yaml",
        "seeds: 010\nvary: {v: [1.10, 'a,b']}\n"
        "command: [echo, {seed}, {v}, 1e-4, no, 007, 1:30, '']\n");
  const Json record = DryRun({"s.yaml"});
  EXPECT_THAT(CommandOf(record["tasks"].at(0)),
              ElementsAre("echo", "10", "1.10", "1e-4", "no", "007", "1:30", ""));
  EXPECT_THAT(OfTasks(record, "variant"), ElementsAre("v=1.10", "v=a,b"));
}

TEST_F(SweepFileTest, VariantsWinOverTheFileAndFlagsOverBoth) {
  Write("s.yaml", R"(
seeds: 1-9
num_cpus: 2
monitor-cmd: 'true'
command: [sh, -c, 'echo $A $B $C "$@"; cat {config}', sh, {seed}]
env: {A: file, B: file, C: file}
set: {opt: {lr: 1e-3, tag: '007'}, seed: {seed}, depth: {depth}}
vary: {depth: [4]}
variants:
  plain:
  other: {args: --fast, env: {B: variant, C: variant}, set: {opt.lr: 2}, num-cpus: 3}
)");
  const Json record =
      RunWell({"s.yaml", "-s", "5", "--env=C=flag", "--run-dir=out", "--no-monitor"});
  EXPECT_EQ(Read("out/plain_depth-4/logs/train_0.stdout.txt"),
            "file file flag 5\nopt:\n  lr: 0.001\n  tag: \"007\"\nseed: 5\ndepth: 4\n");
  EXPECT_EQ(Read("out/other_depth-4/logs/train_0.stdout.txt"),
            "file variant flag 5 --fast\nopt:\n  lr: 2\n  tag: \"007\"\nseed: 5\ndepth: 4\n");
  EXPECT_EQ(record["variants"].at(0)["resources"]["cpu_millis"], Json(2000));
  EXPECT_EQ(record["variants"].at(1)["resources"]["cpu_millis"], Json(3000));
  EXPECT_EQ(record["tasks"].as_array().size(), 2);
}

TEST_F(SweepFileTest, ErrorsNameTheLineAndKey) {
  const std::pair<const char*, const char*> cases[] = {
      {"sedes: 1", "s.yaml:2: sedes: unknown key; did you mean 'seeds'?"},
      {"num-gpus: 1.5", "s.yaml:2: --num-gpus: a seed cannot have 1.5 GPUs"},
      {"keep-going: maybe", "s.yaml:2: keep-going: expected true or false"},
      {"timeout: [1, 2]", "s.yaml:2: timeout: expected one value, not a list"},
      {"run-dir: a\nrun_dir: b", "s.yaml:3: run_dir: it is given twice"},
      {"env: {A: , B: 1}", "s.yaml:2: env: A: a value is missing"},
      {"variants: [a, b]", "s.yaml:2: variants: expected a map"},
      {"variants:\n  a:\n    arg: x", "s.yaml:4: arg: unknown key; did you mean 'args'?"},
      {"variants:\n  a: --fast", "s.yaml:3: a: expected a map"},
      {"variants:\n  a: {args: x > log}", "s.yaml:3: args: no shell is involved"},
      {"resume-args: [--from={dir}]", "may need quotes"},
      {"overrides: [a=1]", "need --config-name"},
      {"config-name: train", "either a command or --config-name"},
  };
  for (const auto& [lines, message] : cases) {
    Write("s.yaml", std::string("command: echo {seed}\n") + lines + "\n");
    EXPECT_THAT(Refusal({"s.yaml"}), HasSubstr(message));
  }
  EXPECT_THAT(Refusal({"absent.yaml"}), HasSubstr("cannot read absent.yaml"));
}

TEST_F(SweepFileTest, SchemaFileIsCurrent) {
  EXPECT_EQ(ReadFile(SourcePath("configs/sweeps/schema.json")).value_or(""),
            Seedbed({"run", "--schema"}).out)
      << "linking seedbed rewrites it; see cli/CMakeLists.txt";
}

TEST_F(SweepFileTest, CartPoleExamplesRun) {
  ASSERT_EQ(symlink(SourcePath("configs").c_str(), Path("configs").c_str()), 0);
  EXPECT_THAT(OfTasks(RunWell({"configs/sweeps/rates.yaml", "--seeds=0"}), "variant"),
              ElementsAre("rate=0.03", "rate=0.1", "rate=0.3"));
  RunWell({"configs/sweeps/ablation.yaml", "--seeds=0", "--run-dir=out"});
  EXPECT_NE(ReadJson("out/baseline/train_0/policy.json"),
            ReadJson("out/no-learning/train_0/policy.json"));
}

TEST_F(SweepFileTest, DiffusionPolicyExampleIsPlanned) {
  WriteDiffusionPolicyProject();
  const Json record =
      DryRun({SourcePath("configs/sweeps/diffusion_policy.yaml"), "--local-gpus=1"});
  EXPECT_THAT(OfTasks(record, "variant", "monitor"), ElementsAre("horizon=8", "horizon=16"));
}

}  // namespace
}  // namespace seedbed
