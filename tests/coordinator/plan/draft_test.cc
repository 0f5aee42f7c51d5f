// The planner, called directly.
#include "coordinator/plan/planner.h"
#include "coordinator/plan/resumption.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed::plan {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class DraftTest : public testing::Test {
 protected:
  Draft Make() { return MakeDraft(request_, hardware_).value(); }
  std::string Refusal() { return MakeDraft(request_, hardware_).status().ToString(); }
  std::string SeedGets() { return Make().spec.variants(0).resources().ShortDebugString(); }

  const Sandbox box_;
  Request request_ = {.run_dir = box_.Path("run"), .command = {"echo", "train.sh", "{seed}"}};
  Hardware hardware_ = {.machines = {MakeMachine("a", 8, 2)}};
};

TEST_F(DraftTest, PlansEachPointOfTheAxesAndCreatesNothing) {
  request_.command.emplace_back("{lr}/{net}");
  request_.axes = {{"lr", {"1", "2"}}, {"net", {"a", "b"}}};
  const Draft draft = Make();
  std::vector<std::string> variants;
  for (const pb::Variant& it : draft.spec.variants()) {
    variants.push_back(it.folder() + " " + it.train().args(2) + " " + it.train().args(3));
  }
  EXPECT_THAT(variants, ElementsAre("lr-1_net-a {seed} 1/a", "lr-1_net-b {seed} 1/b",
                                    "lr-2_net-a {seed} 2/a", "lr-2_net-b {seed} 2/b"));
  EXPECT_EQ(draft.spec.name(), "train");
  EXPECT_EQ(CountSeeds(draft.spec), 12);
  EXPECT_THAT(draft.warnings, IsEmpty());
  EXPECT_FALSE(box_.Has("run"));
}

TEST_F(DraftTest, ASeedGetsAGpuIfThereIsOneAndItsShareOfTheCpus) {
  EXPECT_EQ(SeedGets(), "cpu_millis: 4000 gpu_millis: 1000");
  request_.shared.resources.gpu_millis = 250;
  EXPECT_EQ(SeedGets(), "cpu_millis: 1000 gpu_millis: 250");
  request_.shared.resources = {};
  hardware_.machines = {MakeMachine("a", 64, 1)};
  EXPECT_EQ(SeedGets(), "cpu_millis: 7000 gpu_millis: 1000");
  hardware_.machines = {MakeMachine("a", 64, 0)};
  EXPECT_EQ(SeedGets(), "cpu_millis: 1000");
}

TEST_F(DraftTest, ASeedThatFitsNowhereIsRefusedOnOneMachineAndWaitsOnACluster) {
  request_.shared.resources.gpu_millis = 3000;
  EXPECT_THAT(Refusal(), HasSubstr("each seed needs 3 GPUs, but this machine has 2 GPUs"));
  hardware_.embedded = false;
  EXPECT_THAT(Make().notices, ElementsAre(HasSubstr("the run waits for more")));
}

TEST_F(DraftTest, GpuMemoryLimitsHowManySeedsShareACard) {
  for (pb::Gpu& gpu : *hardware_.machines[0].mutable_gpus()) gpu.set_memory_bytes(100);
  request_.settings.mutable_placement()->set_single_node(true);
  request_.shared.resources = {.gpu_millis = 250, .gpu_memory_bytes = 50};
  EXPECT_THAT(Make().notices, IsEmpty());
  request_.shared.resources.gpu_memory_bytes = 51;
  EXPECT_THAT(Make().notices, ElementsAre(HasSubstr("waves of 2")));
  request_.shared.resources.gpu_memory_bytes = 101;
  EXPECT_THAT(Refusal(), HasSubstr("lower --gpu-memory"));
}

TEST_F(DraftTest, WarnsOfACommandThatIgnoresItsSeed) {
  request_.command.pop_back();
  EXPECT_THAT(Make().warnings, ElementsAre(HasSubstr("nothing mentions {seed}")));
}

TEST_F(DraftTest, AStoppingRuleGetsItsKeyDirectionAndBaseline) {
  request_.axes = {{"lr", {"1", "2"}}};
  request_.settings.mutable_stopping_rule()->set_until_decided(true);
  request_.settings.mutable_stopping_rule()->set_max_seeds(12);
  EXPECT_THAT(Refusal(), HasSubstr("needs one --monitor-key"));
  request_.settings.add_monitor_keys("val/loss");
  const pb::StoppingRule rule = Make().spec.stopping_rule();
  EXPECT_EQ(rule.key(), "val/loss");
  EXPECT_TRUE(rule.minimize());
  EXPECT_EQ(rule.baseline(), "lr=1");
}

TEST_F(DraftTest, AResumeRunsWhatDidNotSucceedFromItsCheckpoint) {
  request_.seeds = {1, 2};
  request_.resume_args = {"--from={checkpoint}"};
  SavedRun run = {Make().spec};
  run.record = RunView(run.spec).Record();
  run.record.mutable_tasks(0)->set_state(pb::STATE_SUCCEEDED);
  run.record.mutable_tasks(1)->set_state(pb::STATE_FAILED);
  ResumeRequest resume = {.added_seeds = {2}, .changes = {.settings = run.spec}};
  EXPECT_THAT(MakeResumeDraft(run, resume, hardware_).status().ToString(),
              HasSubstr("seed 2 already"));

  resume.added_seeds = {3};
  const Draft draft = MakeResumeDraft(run, resume, hardware_).value();
  EXPECT_EQ(draft.spec.generation(), 1);
  const pb::Run preview = PreviewResume(run, draft, {{run.record.tasks(1).id(), "last.ckpt"}});
  EXPECT_EQ(preview.counts().ShortDebugString(), "pending: 2 succeeded: 1");
  EXPECT_THAT(preview.tasks(1).command(), ElementsAre("echo", "train.sh", "2", "--from=last.ckpt"));
  EXPECT_THAT(preview.tasks(2).command(), ElementsAre("echo", "train.sh", "3"));
}

}  // namespace
}  // namespace seedbed::plan
