#include "tests/released/released.h"

#include "common/os/files.h"

namespace seedbed {

void ExpectKept(const Facts& now, const Facts& then) {
  EXPECT_FALSE(then.empty());
  for (const std::string& fact : then) {
    if (!now.contains(fact)) ADD_FAILURE() << "only the last release has: " << fact;
  }
}

void Released::SetUp() {
  release_ = GetEnv("SEEDBED_TEST_RELEASE").value_or("");
  if (release_.empty()) GTEST_SKIP() << "needs the last release: ./dev test --released";
  UseRelease();
  ASSERT_TRUE(Exists(program_)) << program_;
  box_.Write("score.sh", R"(#!/bin/sh
echo "start $1"
env > "$3/environment"
echo "{\"step\": 1, \"score\": $2$1.5}" >> "$3/metrics.jsonl"
[ "$1.$2" != 3.2 ] || [ -e fixed ] || { echo broken >&2; exit 7; }
)");
}

std::string Released::ReleasePath(const std::string& name) const {
  return JoinPath(release_, name);
}

Json Released::Ask(const Words& args) {
  const ProcessResult result = Seedbed(args);
  EXPECT_THAT(result, ExitsWith(0)) << program_ << " " << args[0];
  return ParseJson(result.out);
}

Lab::Words Released::SweepArgs(const std::string& run_dir, const Words& flags) {
  Words args = {"run",      "--run-dir", run_dir, "--vary",
                "size=1,2", "--seeds",   "1-3",   "--keep-going"};
  args.insert(args.end(), flags.begin(), flags.end());
  args.insert(args.end(), {"--", "./score.sh", "{seed}", "{size}", "{dir}"});
  return args;
}

}  // namespace seedbed
