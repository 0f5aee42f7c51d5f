// What can be checked of the examples without PyTorch, and so in the ordinary suite.

#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::IsSupersetOf;

class ExampleSweepFiles : public testing::Test {
 protected:
  void Use(const std::string& example) {
    ASSERT_EQ(box_.Run({"cp", "-R", SourcePath("configs/" + example) + "/.", "."}).exit_code, 0);
  }

  // Plans that example from its own folder, and returns the command of its second task.
  std::vector<std::string> SecondCommand(const std::string& example) {
    Use(example);
    const ProcessResult result = box_.Seedbed({"run", "sweep.yaml", "--run-dir=run", "--dry-run",
                                               "--json", "--local-cpus=4", "--local-gpus=1"});
    EXPECT_EQ(result.exit_code, 0) << result;
    const Json record = ParseJson(result.out);
    std::vector<std::string> words;
    for (const Json& word : record["tasks"].at(1)["command"].as_array()) {
      words.push_back(word.as_string());
    }
    return words;
  }

  Sandbox box_;
};

TEST_F(ExampleSweepFiles, LerobotGetsItsSeedAndAFolderThatDoesNotExist) {
  EXPECT_THAT(SecondCommand("lerobot"),
              IsSupersetOf(std::vector<std::string>{
                  "lerobot-train", "--seed=1001", "--policy.push_to_hub=false",
                  "--output_dir=" + box_.Path("run/train_1/out")}));
}

TEST_F(ExampleSweepFiles, HydraProjectVariesItsModel) {
  EXPECT_THAT(SecondCommand("hydra_torch"), IsSupersetOf({"model=deep", "seed=0"}));
}

TEST_F(ExampleSweepFiles, HydraProjectGetsItsCheckpointInQuotes) {
  Use("hydra_torch");
  box_.Write("train.py", R"(echo "$@" > "$SEEDBED_DIR/last.ckpt"; test "$SEEDBED_ATTEMPT" = 2)");
  const ProcessResult result = box_.Seedbed({"run", "sweep.yaml", "--python=sh", "--seeds=0",
                                             "--run-dir=a=b", "--no-monitor", "--local-cpus=2"});
  ASSERT_EQ(result.exit_code, 0) << result;
  const std::string checkpoint = box_.Path("a=b/model-deep/train_0/last.ckpt");
  EXPECT_THAT(box_.Read("a=b/model-deep/train_0/last.ckpt"),
              EndsWith(" resume_from=\"" + checkpoint + "\"\n"));
}

TEST_F(ExampleSweepFiles, TrainerVariesItsLearningRate) {
  EXPECT_THAT(SecondCommand("hf_trainer"), Contains("3e-3"));
}

TEST_F(ExampleSweepFiles, DiffusionPolicyGetsAConfigOfItsOwn) {
  EXPECT_THAT(SecondCommand("accelerate_diffusion"),
              Contains(box_.Path("run/no-ema/configs/train_0.yaml")));
}

}  // namespace
}  // namespace seedbed
