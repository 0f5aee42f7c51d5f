// What a seed's variables and command line make of Slurm, of its cards and of its launcher.

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/text.h"
#include "tests/worker/rig.h"
#include "worker/trainer/frameworks.h"
#include "worker/trainer/inheritance.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

pb::Launch SubmittedWith(const Environment& environment) {
  pb::Launch launch;
  launch.mutable_key()->set_run_id("r");
  *launch.mutable_environment() = {environment.begin(), environment.end()};
  return launch;
}

pb::Launch WithCards(pb::Launch launch, int millis) {
  for (int card = 0; card * 1000 < millis; ++card) launch.add_gpus(std::to_string(card));
  launch.mutable_resources()->set_gpu_millis(millis);
  return launch;
}

TEST(InheritanceTest, ASeedIsNoneOfSlurmsRanks) {
  const Environment task = {
      "SLURM_JOB_ID=7",          "SLURM_NTASKS=4", "SLURM_NPROCS=4",  "SLURM_PROCID=1",
      "SLURM_NTASKS_PER_NODE=2", "SLURM_NODEID=1", "SLURM_LOCALID=0", "PMI_RANK=1",
      "SLURM_TMPDIR=/t"};
  EXPECT_THAT(InheritedEnvironment(SubmittedWith(task), Lifetime::kEmbedded, {}),
              UnorderedElementsAre("SLURM_JOB_ID=7", "SLURM_TMPDIR=/t"));
  EXPECT_THAT(InheritedEnvironment(SubmittedWith({}), Lifetime::kStanding, task),
              UnorderedElementsAre("SLURM_JOB_ID=7", "SLURM_TMPDIR=/t"));
}

TEST(InheritanceTest, KeepsWhatTheJobSetButNotAnotherShellsSoftware) {
  const pb::Launch launch = SubmittedWith({"PATH=/mine", "SCRATCH=/login", "KRB5CCNAME=login"});
  Environment worker = {"PATH=/job", "SCRATCH=/node", "KRB5CCNAME=node", "LOCAL_SCRATCH=/ssd",
                        "PYTHONPATH=/other"};
  const auto inherited = [&] { return InheritedEnvironment(launch, Lifetime::kStanding, worker); };
  EXPECT_THAT(inherited(),
              UnorderedElementsAre("PATH=/mine", "SCRATCH=/login", "KRB5CCNAME=login"));

  SetEnv(&worker, "SLURM_JOB_ID", "7");
  SetEnv(&worker, "SEEDBED_SUBMITTED_FOR", "another");
  EXPECT_THAT(inherited(), UnorderedElementsAre("PATH=/mine", "SCRATCH=/login", "KRB5CCNAME=node",
                                                "LOCAL_SCRATCH=/ssd", "SLURM_JOB_ID=7"));
  SetEnv(&worker, "SEEDBED_SUBMITTED_FOR", "r");
  EXPECT_THAT(inherited(),
              UnorderedElementsAre("PATH=/job", "SCRATCH=/node", "KRB5CCNAME=node",
                                   "LOCAL_SCRATCH=/ssd", "PYTHONPATH=/other", "SLURM_JOB_ID=7"));
}

TEST(FrameworksTest, ARankIsSetOnlyForOneProcessANode) {
  pb::Launch launch;
  launch.set_nodes(2);
  for (const int cards : {0, 1, 2}) {
    Environment environment;
    SetTorchVariables(WithCards(launch, cards * 1000), 1, &environment);
    EXPECT_EQ(GetEnv(environment, "NODE_RANK"), "0");
    for (const char* name : {"RANK", "LOCAL_RANK", "WORLD_SIZE"}) {
      EXPECT_EQ(GetEnv(environment, name).has_value(), cards < 2) << name << cards;
    }
  }
}

TEST(FrameworksTest, DeepspeedGetsThePortAndKeepsToTheSeedsCards) {
  const auto prepared = [](std::vector<std::string> args) {
    const absl::Status status = PrepareDeepspeed(WithCards({}, 2000), 7, &args);
    return status.ok() ? args : std::vector{std::string(status.message())};
  };
  EXPECT_THAT(prepared({"deepspeed", "--num_gpus", "2", "t.py", "--num_gpus=9"}),
              ElementsAre("deepspeed", "--master_port=7", "t.py", "--num_gpus=9"));
  EXPECT_THAT(prepared({"uv", "run", "deepspeed", "--master_port=1", "t.py"}),
              ElementsAre("uv", "run", "deepspeed", "--master_port=1", "t.py"));
  EXPECT_THAT(prepared({"python", "t.py", "--strategy", "deepspeed"}),
              ElementsAre("python", "t.py", "--strategy", "deepspeed"));
  EXPECT_THAT(prepared({"deepspeed", "--num_gpus=4", "t.py"}),
              ElementsAre(HasSubstr("would leave the seed's cards")));
  EXPECT_THAT(prepared({"deepspeed", "--include", "localhost:5", "t.py"}),
              ElementsAre(HasSubstr("with --include localhost:5")));
}

TEST(FrameworksTest, DeepspeedIsFoundBehindAWrapperButNotInAnArgument) {
  const auto is_found = [](const std::string& line) {
    std::vector<std::string> args = ShellSplit(line).value();
    EXPECT_OK(PrepareDeepspeed({}, 7, &args));
    return std::ranges::count(args, "--master_port=7") == 1;
  };
  for (const char* line : {"env A=b deepspeed t.py", "conda run -n deepspeed deepspeed t.py",
                           "timeout 1h srun --ntasks=1 /env/bin/deepspeed t.py"}) {
    EXPECT_TRUE(is_found(line)) << line;
  }
  for (const char* line :
       {"conda run -n deepspeed python t.py", "uv run --with deepspeed t.py",
        "env A=b python t.py deepspeed", "nice bash t.sh deepspeed c.py", "train deepspeed c.py"}) {
    EXPECT_FALSE(is_found(line)) << line;
  }
}

TEST(SharedCardTest, JaxAndTensorFlowAreToldNotToTakeAllOfIt) {
  Sandbox box;
  Rig rig(&box);
  const auto variables = [&](int millis, const char* set = "A=b") {
    pb::Launch task = WithCards(
        rig.Task("echo $XLA_PYTHON_CLIENT_PREALLOCATE/$TF_FORCE_GPU_ALLOW_GROWTH"), millis);
    task.add_environment(set);
    EXPECT_EQ(rig.Run(task).attempt().reason(), "");
    return rig.Stdout(task);
  };
  rig.Join({"--gpus", "1"});
  EXPECT_EQ(variables(0), "/\n");
  EXPECT_EQ(variables(1000), "/\n");
  EXPECT_EQ(variables(500), "false/true\n");
  EXPECT_EQ(variables(500, "XLA_PYTHON_CLIENT_PREALLOCATE=true"), "true/true\n");
}

TEST(SharedCardTest, SlurmsShardIsAShareThoughTheSeedHasAllOfIt) {
  Sandbox box;
  Rig rig(&box);
  rig.Join({"--gpus", "1"},
           {"env", "SLURM_JOB_ID=7", "SLURM_JOB_END_TIME=4000000000", "SLURM_SHARDS_ON_NODE=2"});
  const pb::Launch task = WithCards(rig.Task("echo $TF_FORCE_GPU_ALLOW_GROWTH"), 1000);
  EXPECT_EQ(rig.Run(task).attempt().reason(), "");
  EXPECT_EQ(rig.Stdout(task), "true\n");
}

}  // namespace
}  // namespace seedbed
