// Hydra projects: the Ray launcher's command lines, sweeps, and what a real application then sees.
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/os/environment.h"
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class HydraTest : public PlanTest {
 protected:
  HydraTest() { WriteDiffusionPolicyProject(); }

  const Words workspace_ = {"-cn", "train_diffusion_unet_lowdim_workspace"};
  const Words project_ = workspace_ + Words{"--python=sh"};
  const Words plain_ = {"-cn", "c", "-cd", "conf", "--python=sh"};
};

TEST_F(HydraTest, CommandsAreTheRayLaunchers) {
  const Json record = DryRun(workspace_ + Words{"--seeds=42,7", "--", "horizon=8", "+tag='a b'"});
  const std::string dir = Path("data/outputs/unet_pusht");
  const std::string group = record["variants"].at(0)["group"].as_string();
  EXPECT_THAT(group, testing::MatchesRegex("[a-z0-9]{8}"));
  EXPECT_EQ(record["name"], Json("unet"));
  EXPECT_THAT(CommandOf(record["tasks"].at(1)),
              ElementsAre("python", "train.py", "--config-name=" + workspace_[1],
                          "--config-dir=diffusion_policy/config", "horizon=8", "+tag='a b'",
                          "training.seed=7", "task.env_runner.test_start_seed=800000",
                          "logging.name=base_unet_train_1", "logging.id=" + group + "_train_1",
                          // A group that looks like a number is quoted.
                          testing::MatchesRegex("logging.group=.?" + group + ".?"),
                          "hydra.run.dir=" + dir + "/train_1"));
  EXPECT_THAT(CommandOf(record["tasks"].at(2)),
              ElementsAre("seedbed", "monitor", "--input", dir, "--key", "test/mean_score",
                          "--use_wandb", "--project", "diffusion_policy_metrics", "--group", group,
                          "--name", "base_unet", "--id", group + "_metrics", "--python", "python"));
}

TEST_F(HydraTest, RetriesOfDiffusionPolicyComeWithAWarning) {
  std::string notes;
  DryRun(project_ + Words{"--max-retries=1"}, &notes);
  EXPECT_THAT(notes, testing::HasSubstr("num_epochs more epochs"));
  DryRun(project_, &notes);
  EXPECT_THAT(notes, Not(testing::HasSubstr("num_epochs more epochs")));
}

TEST_F(HydraTest, OtherProjectsGetOnlyTheKeysThatTheyHave) {
  Write("conf/c.yaml", "seed: 0\nrng: 0\n");
  const auto ours = [&](const Words& flags) {
    const Json record = DryRun(plain_ + Words{"--run-dir=out"} + flags);
    EXPECT_THAT(CommandOf(record["tasks"].at(3)), Not(testing::Contains("--use_wandb")));
    const Words command = CommandOf(record["tasks"].at(0));
    return Words(command.begin() + 4, command.end());
  };
  const std::string dir = "hydra.run.dir=" + Path("out/train_0");
  EXPECT_THAT(ours({}), ElementsAre("seed=42", dir));
  EXPECT_THAT(ours({"--seed-key=rng"}), ElementsAre("rng=42", dir));
  EXPECT_THAT(ours({"--seed-key=+extra", "rng={seed}"}), ElementsAre("rng=42", "+extra=42", dir));
}

TEST_F(HydraTest, SweepsMakeVariantsWithTheirOwnConfigs) {
  const Json record = RunWell(project_ + Words{"-s", "1", "--no-monitor", "--run-dir=out",
                                               "task=pusht,lift", "horizon=range(2,4)"});
  EXPECT_THAT(OfTasks(record, "variant"),
              ElementsAre("task=pusht,horizon=2", "task=pusht,horizon=3", "task=lift,horizon=2",
                          "task=lift,horizon=3"));
  EXPECT_THAT(Read("out/task-lift_horizon-3/config.yaml"),
              AllOf(HasSubstr("horizon: 3\n"), HasSubstr("run_dir: data/outputs/unet_lift\n")));
  EXPECT_THAT(Read("out/task-lift_horizon-3/train_0/args"),
              AllOf(HasSubstr("task=lift\nhorizon=3\n"), Not(HasSubstr("test_start_seed"))));
}

TEST_F(HydraTest, SweptValuesMayHoldPlaceholders) {
  const Json record =
      DryRun(project_ + Words{"-s", "1,2", "--vary=h=5", "horizon={h}", "note=a{seed},b"});
  EXPECT_THAT(OfTasks(record, "variant", "monitor"), ElementsAre("h=5,note=a{seed}", "h=5,note=b"));
  EXPECT_THAT(CommandOf(record["tasks"].at(2)), testing::IsSupersetOf({"horizon=5", "note=a2"}));
}

TEST_F(HydraTest, ASecretReachesTheTrainerAndIsSavedNowhere) {
  SetEnv("HUB_TOKEN", "hunter2");
  SetEnv("DB", "hunter2");
  SetEnv("PLAIN", "shown");
  Write("conf/c.yaml", R"(seed: 0
name: run-${oc.env:HUB_TOKEN}
by_variable: ${oc.env:HUB_TOKEN,none}
db: {password: '${oc.env:DB}', url: 'x://${.password}@host'}
credentials: {db: '${oc.env:DB}'}
computed: ${eval:'"${by_variable}"[:6]'}
whole: ${db}
renamed: ${oc.env:OTHER,none}
max_tokens: ${oc.env:PLAIN}
api_key: ${oc.env:NOT_SET,none}
hydra: {job: {env_set: {OTHER: '${oc.env:HUB_TOKEN}'}}}
)");
  Write("train.py", "echo $HUB_TOKEN $DB > seen\n");
  const ProcessResult result =
      Seedbed(Words{"run", "-ng", "0", "--quiet", "--run-dir=out", "--no-snapshot"} + plain_ +
              Words{"+extra=${oc.env:HUB_TOKEN}"});
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(Read("seen"), "hunter2 hunter2\n");
  EXPECT_EQ(Run({"grep", "-rl", "hunter", "out"}).out, "");
  EXPECT_THAT(Read("out/config.yaml"),
              AllOf(HasSubstr("${oc.env:HUB_TOKEN,none}"), HasSubstr("${oc.env:OTHER,none}"),
                    HasSubstr("max_tokens: shown\n"), HasSubstr("api_key: none\n")));
  EXPECT_THAT(Seedbed({"compose", "-cn", "c", "-cd", "conf"}).out,
              HasSubstr("by_variable: hunter2\n"));

  Write("conf/c.yaml", "seed: 0\nmulti_run:\n  run_dir: runs/${oc.env:HUB_TOKEN}\n");
  EXPECT_THAT(Refusal(plain_), AllOf(HasSubstr("may hold a secret"), HasSubstr("--run-dir")));
}

TEST_F(HydraTest, WhatOnlyPythonKnowsIsKeptWithOneWarning) {
  Write("conf/c.yaml", "seed: 0\na: ${mine:1}\nb: ${oc.env:NOT_SET}\nc: ${oc.env:GIVEN}\n");
  const ProcessResult result = Seedbed(
      Words{"run", "-ng", "0", "--quiet", "--no-monitor", "--run-dir=out", "--env=GIVEN=x"} +
      plain_);
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.err, testing::MatchesRegex("[^\n]*keeps a and 1 other value[^\n]*\n"));
  EXPECT_THAT(Read("out/config.yaml"), AllOf(HasSubstr("${mine:1}"), HasSubstr("c: x\n")));

  Write("conf/c.yaml", "seed: 0\nmulti_run:\n  run_dir: ${mine:1}\n");
  EXPECT_THAT(Refusal(plain_), AllOf(HasSubstr("c.yaml:3"), HasSubstr("--run-dir")));
}

TEST_F(HydraTest, BadProjectsAreRefused) {
  EXPECT_THAT(Refusal(project_ + Words{"horizn=3"}), HasSubstr("horizon"));
  EXPECT_THAT(Refusal(project_ + Words{"training.seed=1,2"}), HasSubstr("--seeds"));
  EXPECT_THAT(Refusal(project_ + Words{"horizon=range(0,10000000)"}), HasSubstr("10000"));
  EXPECT_THAT(Refusal(project_ + Words{"--seed-key=rng"}), HasSubstr("write +rng"));
  EXPECT_THAT(Refusal(project_ + Words{"--script=main.py"}), HasSubstr("no script main.py"));
  EXPECT_THAT(Refusal(project_ + Words{"--set=a=1"}), HasSubstr("takes overrides"));
  EXPECT_THAT(Refusal(project_ + Words{"multi_run.run_dir=diffusion_policy"}),
              HasSubstr("not empty"));
  EXPECT_THAT(Refusal(project_ + Words{"--run-dir=${USER}"}), HasSubstr("Hydra cannot run in"));
  EXPECT_THAT(Refusal(plain_), HasSubstr("no directory conf"));
  Write("conf/c.yaml", "lr: 1\n");
  EXPECT_THAT(Refusal(plain_), HasSubstr("--seed-key"));
  Write("conf/c.yaml", "defaults: [base_schema, _self_]\nseed: 0\n");
  EXPECT_THAT(Refusal(plain_),
              HasSubstr("seedbed run -- sh train.py --config-name=c --config-dir=conf seed={seed} "
                        "hydra.run.dir={dir}"));
}

TEST_F(HydraTest, LaunchesAtOneMomentGetADirectoryEach) {
  std::vector<std::unique_ptr<Process>> launches(6);
  for (auto& launch : launches) {
    launch = Start(Words{"run", "-ng", "0", "-s", "1", "--json", "--no-monitor"} + project_);
  }
  std::set<std::string> dirs;
  for (const auto& launch : launches) {
    const ProcessResult result = launch->Wait();
    ASSERT_EQ(result.exit_code, 0) << result;
    const std::string dir = ParseJson(result.out)["dir"].as_string();
    EXPECT_THAT(Read(dir + "/train_0/args"), HasSubstr("hydra.run.dir=" + dir + "/train_0\n"));
    dirs.insert(dir);
  }
  EXPECT_EQ(dirs.size(), launches.size());
}

TEST_F(HydraTest, RealApplicationSeesWhatWasIntended) {
  const std::string python = GetEnv("HYDRA_PYTHON").value_or("python3");
  if (Run({python, "-c", "import hydra"}).exit_code != 0) {
    GTEST_SKIP() << "needs a Python that has hydra-core; name one in HYDRA_PYTHON";
  }
  Write("train.py", R"(
import json, pathlib, hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

@hydra.main(version_base=None, config_path=None)
def main(_):
    out = pathlib.Path(HydraConfig.get().runtime.output_dir)
    for source, name in [(out / ".hydra/config.yaml", "seed"), (out.parent / "config.yaml", "run")]:
        config = OmegaConf.to_container(OmegaConf.load(source), resolve=True)
        (out / f"{name}.json").write_text(json.dumps(config))
main()
)");
  const std::string dir = R"(my runs/é, 'a'="b" $c {seed} [d] \e\)";
  const Json record =
      RunWell(workspace_ + Words{"--python", python, "--no-monitor", "-s", "3,4", "--run-dir", dir,
                                 R"(name="it's {{dir}}, é=1")", R"(note='x, "y"','{{seed}} $z')"});
  const Words notes = {R"(x, "y")", "{seed} $z"};
  for (int i = 0; i < 4; ++i) {
    const std::string seed_dir = record["tasks"].at(i)["dir"].as_string();
    const std::string suffix = "_train_" + std::to_string(i / 2);
    const Json& group = record["variants"].at(i % 2)["group"];
    const Json seen = ReadJson(seed_dir + "/seed.json");
    EXPECT_EQ(seen["note"], Json(notes[i % 2]));
    EXPECT_EQ(seen["training"]["seed"], Json(3 + i / 2));
    EXPECT_EQ(seen["task"]["env_runner"]["test_start_seed"], Json((4 + i / 2) * 100000));
    EXPECT_EQ(seen["logging"]["name"], Json("base_it's {dir}, é=1" + suffix));
    EXPECT_EQ(seen["logging"]["id"], Json(group.as_string() + suffix));
    EXPECT_EQ(seen["logging"]["group"], group);
    const Json planned = ReadJson(seed_dir + "/run.json");
    for (const char* key : {"name", "note", "multi_run"}) EXPECT_EQ(planned[key], seen[key]);
  }
}

TEST_F(HydraTest, ACheckpointGivenOnResumeIsQuoted) {
  Write("conf/c.yaml", "seed: 0\n");
  Write("train.py", "echo x > \"$SEEDBED_DIR/epoch=3.ckpt\"; exit 1\n");
  ASSERT_EQ(Seedbed(Words{"run", "-ng", "0", "-s", "1", "--run-dir=out"} + plain_).exit_code, 1);
  const ProcessResult preview =
      Seedbed({"resume", "out", "--dry-run", "--json", "--checkpoint-pattern=*.ckpt",
               "--resume-args=ckpt_path={checkpoint}"});
  EXPECT_EQ(CommandOf(ParseJson(preview.out)["tasks"].at(0)).back(),
            "ckpt_path=\"" + Path("out/train_0/epoch=3.ckpt") + "\"");
}

}  // namespace
}  // namespace seedbed
