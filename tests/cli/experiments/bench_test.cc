#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "common/os/files.h"
#include "tests/cli/experiments/front_end.h"

namespace seedbed {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

constexpr char kPrecisions[] = R"(
case "$flags" in
  '--tf32 0') speed=285.11 ;;        '--tf32 1') speed=342.09 ;;
  '--fp16 --tf32 0') speed=423.49 ;; '--fp16 --tf32 1') speed=423.13 ;;
  '--bf16 --tf32 0') speed=416.80 ;; '--bf16 --tf32 1') speed=415.87 ;;
esac
results $speed)";

class Bench : public FrontEnd {
 protected:
  // In `body`, $out is the output directory, $flags the variation, and `results N` reports a speed.
  void Trainer(const std::string& body) const {
    box_.Write("train.sh", R"(#!/bin/sh
out=$2; shift 2; flags=$*
results() { echo "{\"speed\": $1, \"loss\": 0.5}" > "$out/all_results.json"; }
)" + body + "\n");
  }
  static std::string Line(const std::string& flags) {
    return "bench --local-cpus 4 --num-gpus 0 --base-cmd ./train.sh --target-metric-key speed " +
           flags;
  }
  ProcessResult Run(const std::string& flags) { return Seedbed(Line(flags)); }

  static std::string Column(const ProcessResult& result, const char* field) {
    const Json document = ParseJson(result.out);
    Json::Array column;
    for (const Json& row : document["variations"].as_array()) column.push_back(row[field]);
    std::string text = Json(column).Dump();
    std::erase(text, ' ');
    return text;
  }
  std::vector<std::string> Reports() const {
    std::vector<std::string> names = ListDirectory(box_.Path("output_benchmark")).value();
    std::erase_if(names, [](const auto& name) { return !absl::StartsWith(name, "benchmark-rep"); });
    return names;
  }
};

TEST_F(Bench, TableHasWholePercentsFromTheLowestMean) {
  Trainer(kPrecisions);
  box_.Write("answer.json", R"({"python": "3.12.1", "cuda": "12.8"})");
  const std::string flags =
      "--variations '|--fp16|--bf16' '--tf32 0|--tf32 1' --report-metric-keys 'loss a|b' "
      "--env HF_TOKEN=hunter2";
  const ProcessResult result = Run(flags);
  ASSERT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.out, HasSubstr(R"(
  Variation         speed  Diff %    loss  a|b
  --tf32 0         285.11       0  0.5000    -
  --tf32 1         342.09      20  0.5000    -
  --fp16 --tf32 0  423.49      49  0.5000    -
  --fp16 --tf32 1  423.13      48  0.5000    -
  --bf16 --tf32 0  416.80      46  0.5000    -
  --bf16 --tf32 1  415.87      46  0.5000    -
)"));
  for (const char* part : {"| loss | a\\|b |", "--fp16 --tf32 0 | 423.49 | 49 |", "| cuda | 12.8 |",
                           "4 CPUs", "--variations '|--fp16|--bf16' '--tf32 0|--tf32 1'",
                           "--env HF_TOKEN=\"$HF_TOKEN\"", "No repeat gave a number for a|b"}) {
    EXPECT_THAT(result.out, HasSubstr(part));
  }
  EXPECT_THAT(result.out, Not(HasSubstr("hunter2")));
  EXPECT_THAT(result.err, HasSubstr("[3/6] --fp16 --tf32 0: ✓ 423.49"));
  ASSERT_THAT(Reports(), SizeIs(1));
  EXPECT_EQ(box_.Read("output_benchmark/" + Reports()[0]), result.out);

  const ProcessResult again = Run(flags + " --json");
  EXPECT_EQ(Column(again, "diff_percent"), "[0,20,49,48,46,46]");
  EXPECT_EQ(ParseJson(again.out)["variations"].at(1)["metrics"],
            ParseJson(R"({"speed": 342.09, "loss": 0.5})"));
  EXPECT_THAT(Reports(), SizeIs(2));

  const ProcessResult rebased = Seedbed("bench last --json --base-variation ' --fp16  --tf32 0'");
  EXPECT_THAT(Seedbed("bench last --repeat-times 5"), EndsSaying(2, "is for a new run"));
  EXPECT_EQ(Column(rebased, "diff_percent"), "[-33,-19,0,0,-2,-2]");
}

TEST_F(Bench, RepeatsAreInterleavedOneAtATimeInFreshDirectories) {
  Trainer(R"(mkdir running && rmdir "$out" && mkdir "$out" || exit 9
printf '%s ' "${flags:-none}" >> order
if [ -z "$flags" ]; then results $((9 + SEEDBED_INDEX)); else results $((19 + SEEDBED_INDEX)); fi
rmdir running)");
  const ProcessResult result = Run("--variations '|--fast' --repeat-times 3");
  ASSERT_EQ(result.exit_code, 0) << result;
  EXPECT_EQ(box_.Read("order"), "none --fast none --fast none --fast ");
  // t(2) = 4.303 over sqrt(3); t(4) = 2.776 times sqrt(2/3).
  EXPECT_THAT(result.out, HasSubstr("| 20.00 | [17.52, 22.48] | 100 | [77, 123] | 3/3 |"));
}

TEST_F(Bench, CommandIsSplitAsByAShellAndGetsItsOwnOutputDir) {
  box_.Write("train.py", "");
  box_.Write("own-python", R"(#!/bin/sh
[ "$1" != -c ] || exit 1
printf '<%s>' "$@" > args; echo "said so"; echo '{"speed": 1}' > "$SEEDBED_DIR/all_results.json"
)");
  const ProcessResult result =
      Run("--python ./own-python --verbose --json --variations '--x \"1 2\"' --base-cmd ' \\ \t\n"
          "train.py --output_dir old --prefix \"a b: \" \\\r\n --output_dir=older $HOME'");
  ASSERT_THAT(result, EndsSaying(0, "said so"));
  const std::string run_dir = ParseJson(result.out)["run_dir"].as_string();
  const Json record = ParseJson(ReadFile(run_dir + "/run.json").value());
  EXPECT_EQ(box_.Read("args"), "<train.py><--prefix><a b: ><$HOME><--output_dir><" +
                                   record["tasks"].at(0)["dir"].as_string() + "><--x><1 2>");
}

TEST_F(Bench, ScriptMayBeNamedFromHome) {
  box_.SetEnv("HOME", "/home/me");
  EXPECT_THAT(Run("--variations a --dry-run --base-cmd '~/train.py --x 1'").out,
              HasSubstr("python /home/me/train.py --x 1"));
}

TEST_F(Bench, FailuresAreNamedAndStopNothing) {
  Trainer(R"(case $flags in
  crash) results 1; echo 'out of memory' >&2; exit 3 ;;
  silent) ;;
  torn) echo '{"speed": 1' > "$out/all_results.json" ;;
  other) echo '{"sped": 1}' > "$out/all_results.json" ;;
  nan) results NaN ;;
  *) results 10 ;;
esac)");
  const ProcessResult result = Run("--json --variations 'crash|silent|torn|other|nan|fine'");
  for (const char* message :
       {"crash: ✘ failed: exited with status 3\n    out of memory", "silent: ✘ failed: it wrote no",
        "all_results.json: not JSON at line", "did you mean 'sped'?", "is not a finite number"}) {
    EXPECT_THAT(result, EndsSaying(1, message));
  }
  EXPECT_EQ(Column(result, "failed"), "[true,true,true,true,true,false]");
  EXPECT_EQ(Column(result, "diff_percent"), "[null,null,null,null,null,0]");
  EXPECT_THAT(Seedbed("bench last").out, ContainsRegex("crash +failed +-\n"));
  EXPECT_THAT(Seedbed("bench last --base-variation crash").out,
              HasSubstr("Baseline: crash, which has no result"));
  EXPECT_EQ(Run("--variations 'silent|fine'").exit_code, 1);
}

TEST_F(Bench, StoppedBenchmarkReportsWhatItHasAndCanBeResumed) {
  Trainer(R"(if [ "$flags" = slow ] && mkdir waiting; then exec sleep 600; fi
results 10)");
  const auto bench = box_.Start(Words(Line("--variations 'quick|slow|last'")));
  ASSERT_TRUE(Eventually([&] { return box_.Has("waiting"); }));
  bench->Signal(SIGINT);
  const ProcessResult stopped = bench->Wait();
  EXPECT_EQ(stopped.exit_code, 130) << stopped;
  EXPECT_THAT(stopped.out, ContainsRegex("quick +10.00 +0\n +slow +unfinished"));

  ASSERT_EQ(Seedbed("resume last --local-cpus 1").exit_code, 0);
  const ProcessResult whole = Seedbed("bench last --json");
  EXPECT_EQ(whole.exit_code, 0) << whole;
  EXPECT_EQ(Column(whole, "mean"), "[10.0,10.0,10.0]");
  EXPECT_THAT(whole.out, HasSubstr("perhaps on other hardware"));
}

TEST_F(Bench, BadRequestsCreateNothing) {
  Trainer("results 1");
  std::string huge = "--variations";
  for (int i = 0; i < 40; ++i) huge += " 'a|b'";
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "nothing to compare"},
           {"--variations '|--fp16' --base-variation --fp61", "none of the variations"},
           {"--variations 'a|b' --repeat-time 3", "did you mean '--repeat-times'?"},
           {"--variations 'a|b' --detach", "unknown flag '--detach'"},
           {"--variations 'a|a'", "'a' twice"},
           {"--variations '\"a|b'", "never closed"},
           {"--variations '--output_dir x'", "cannot set --output_dir"},
           {"--variations a --repeat-times 0", "--repeat-times must be"},
           {"--variations a --repeat-times 2000000000", "limit"},
           {"--variations a --base-cmd ' '", "nothing to run"},
           {"--variations a --base-cmd ./missing.sh", "missing.sh"},
           {"--variations a --base-cmd 'missing.py --x 1'", "there is no script missing.py"},
           {"--variations a --base-cmd missing.py --python env", "there is no script missing.py"},
           {"--variations a --base-cmd sh train.sh", "put quotes"},
           {"--variations a --target-metric-key ''", "--target-metric-key must"},
           {"--variations a --output_dir train.sh", "not a directory"},
           {huge, "limit"}}) {
    EXPECT_THAT(Run(flags), EndsSaying(2, message)) << flags;
  }
  EXPECT_THAT(Run("--variations 'a|b' --dry-run").out, HasSubstr("b/train_0 b\n"));
  EXPECT_FALSE(box_.Has("output_benchmark"));
}

}  // namespace
}  // namespace seedbed
