// The flags of a run, from a command line and from a sweep file.
#include "cli/flags/run_flags.h"

#include <csignal>
#include <set>
#include <string>
#include <utility>

#include "cli/flags/sweep_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RunFlagsTest : public testing::Test {
 protected:
  // These two return the error's message, or "".
  std::string Type(const Words& words) {
    const FlagTable flags = RunFlags(&options_);
    return std::string(Args::Parse(flags, words).value().Apply(flags).message());
  }
  std::string Load(absl::string_view yaml) {
    return std::string(ParseSweepFile(yaml, "s.yaml", &options_).message());
  }

  RunOptions options_;
  const plan::Request& request_ = options_.request;
};

TEST_F(RunFlagsTest, NoSpellingIsTakenTwice) {
  std::set<std::string> seen;
  for (const Flag& flag : KeysOfSweep(&options_)) {
    EXPECT_TRUE(seen.insert("--" + flag.name).second) << flag.name;
    for (const std::string& alias : flag.aliases) EXPECT_TRUE(seen.insert(alias).second) << alias;
  }
}

TEST_F(RunFlagsTest, EveryFallbackIsAValidValue) {
  options_.request.settings.mutable_stop()->clear_signal();
  EXPECT_EQ(ApplyDefaults(RunFlags(&options_)), absl::OkStatus());
  EXPECT_EQ(request_.settings.stop().signal(), SIGINT);
}

TEST_F(RunFlagsTest, FlagsReachTheRequestAndThePool) {
  EXPECT_EQ(Type({"-s", "1-2,9", "-ng", "0.5", "--timeout=2m", "--require=card=a100", "-u",
                  "--env=A=1", "--stop-signal=sigterm", "--slurm", "-p gpu", "-ra", "h:1", "-q"}),
            "");
  EXPECT_THAT(request_.seeds, ElementsAre(1, 2, 9));
  EXPECT_EQ(request_.shared.resources.gpu_millis, 500);
  EXPECT_EQ(request_.settings.stop().timeout_ms(), 120'000);
  EXPECT_EQ(request_.settings.stop().signal(), SIGTERM);
  EXPECT_EQ(request_.settings.placement().required_labels().at("card"), "a100");
  EXPECT_THAT(request_.shared.env, ElementsAre("A=1", "PYTHONUNBUFFERED=1"));
  EXPECT_EQ(options_.pool.slurm.sbatch_args, (Words{"-p", "gpu"}));
  EXPECT_EQ(options_.pool.client.address, "h:1");
  EXPECT_TRUE(options_.quiet);
  EXPECT_FALSE(request_.settings.has_stopping_rule());
}

TEST_F(RunFlagsTest, ADirectionAloneMakesAStoppingRule) {
  EXPECT_EQ(Type({"--maximize"}), "");
  EXPECT_EQ(request_.minimize, false);
  EXPECT_TRUE(request_.settings.has_stopping_rule());
}

TEST_F(RunFlagsTest, BadValuesAndContradictionsAreRefused) {
  const std::pair<Words, const char*> cases[] = {
      {{"--no-snapshot", "--snapshot"}, "--snapshot and --no-snapshot contradict"},
      {{"--no-monitor", "--monitor-cmd=x"}, "--monitor-cmd and --no-monitor contradict"},
      {{"--minimize", "--maximize"}, "contradict each other; give one"},
      {{"--memory=16"}, "--memory: '16' is less than 1 MiB"},
      {{"--env==1"}, "--env: '=1' is not KEY=VALUE"},
      {{"--alpha=0"}, "--alpha must be above 0"},
      {{"--margin=nan"}, "--margin must be a number"},
  };
  for (const auto& [words, message] : cases) EXPECT_THAT(Type(words), HasSubstr(message));
}

TEST_F(RunFlagsTest, ALocalRunDoesNotReadTheFlagsOfSlurm) {
  EXPECT_THAT(Type({"--max-workers="}), HasSubstr("--max-workers must be a whole number"));
  EXPECT_EQ(Type({"--max-workers=", "--idle-timeout=", "--slurm='", "--local"}), "");
}

TEST_F(RunFlagsTest, ACommandLineOverridesTheFile) {
  EXPECT_EQ(Load("seeds: [1, 2]\ngrace: 5\nlocal-cpus: 2\nno-monitor: on\ndetach: yes\n"), "");
  EXPECT_EQ(Type({"--seeds=7", "--local-cpus=3", "--monitor-cmd=x"}), "");
  EXPECT_THAT(request_.seeds, ElementsAre(7));
  EXPECT_EQ(request_.settings.stop().grace_ms(), 5000);
  EXPECT_EQ(options_.pool.local_cpu_millis, 3000);
  EXPECT_TRUE(request_.monitor);
  EXPECT_TRUE(options_.detach);
}

TEST_F(RunFlagsTest, AFalseSwitchIsAbsentButAFalseSnapshotIsOff) {
  EXPECT_EQ(Load("no-snapshot: no\nno-monitor: no\nminimize: no\nuntil-decided: no\n"), "");
  EXPECT_EQ(request_.snapshot, std::nullopt);
  EXPECT_TRUE(request_.monitor);
  EXPECT_FALSE(request_.settings.has_stopping_rule());
  EXPECT_EQ(Load("snapshot: no\n"), "");
  EXPECT_EQ(request_.snapshot, false);
}

TEST_F(RunFlagsTest, AListsWordsAreNotSplitAgain) {
  EXPECT_EQ(Load("resume-args: [a b, \"'\", '']\nslurm: -J 'x y'\n"), "");
  EXPECT_THAT(request_.resume_args, ElementsAre("a b", "'", ""));
  EXPECT_EQ(options_.pool.slurm.sbatch_args, (Words{"-J", "x y"}));
}

TEST_F(RunFlagsTest, OneScalarIsTextInACommandAndTypedInASetting) {
  EXPECT_EQ(Load("command: [t, &rate 1.10]\n"
                 "set: {lr: *rate, a: {n: 010, s: '010', f: !!float 1, t: !!str no, b: no},\n"
                 "      l: [1e-3, ~, 0x10, 1_000, 1:30]}\n"),
            "");
  EXPECT_THAT(request_.command, ElementsAre("t", "1.10"));
  EXPECT_THAT(request_.variants.at(0).settings,
              ElementsAre("lr=1.1", "a.n=8", "a.s=\"010\"", "a.f=1.0", "a.t=\"no\"", "a.b=false",
                          "l=[0.001, null, 16, 1000, 90]"));
}

TEST_F(RunFlagsTest, AVariantKeepsItsOwnKeysAndInheritsTheFiles) {
  EXPECT_EQ(Load("variants:\n  a: {num-cpus: 3, env: {X: a}}\n  b:\nnum-cpus: 2\n"), "");
  ASSERT_EQ(request_.variants.size(), 2);
  EXPECT_EQ(request_.variants[0].resources.cpu_millis, 3000);
  EXPECT_THAT(request_.variants[0].env, ElementsAre("X=a"));
  EXPECT_EQ(request_.variants[1].resources.cpu_millis, 2000);
  EXPECT_THAT(request_.variants[1].env, ElementsAre());
  EXPECT_THAT(Load("variants:\n  a: {timeout: 1}\n"),
              HasSubstr("s.yaml:2: timeout: unknown key; a variant takes args, overrides, set"));
}

TEST_F(RunFlagsTest, TheSchemaHasEveryKeyWithItsType) {
  const Json keys = SweepFileSchema()["properties"];
  for (const Flag& flag : KeysOfSweep(&options_)) {
    EXPECT_EQ(keys[flag.name]["description"], Json(flag.help)) << flag.name;
  }
  EXPECT_EQ(keys["max_lost"]["type"], Json(Json::Array{"integer"}));
  EXPECT_EQ(keys["snapshot"]["type"], Json(Json::Array{"boolean"}));
  EXPECT_EQ(keys["env"]["type"], Json(Json::Array{"object", "array", "string"}));
  const Json variant = keys["variants"]["additionalProperties"]["properties"];
  EXPECT_NE(variant.Find("num-gpus"), nullptr);
  EXPECT_EQ(variant.Find("seeds"), nullptr);
}

}  // namespace
}  // namespace seedbed
