// `bench` with the real Trainer, and uploads with the real Hub client.
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "tests/trainers/real_trainer.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

using RealBench = RealTrainer;

TEST_F(RealBench, RunsTheTrainerExampleOverTwoDimensions) {
  Use("configs/hf_trainer");
  run_ = box_.Start(ShellSplit(R"(bench --local-cpus 1 --num-gpus 0 --json
      --base-cmd 'train.py --output_dir unused --max_steps 2 --report_to none --save_strategy no'
      --variations '|--per_device_train_batch_size 16' '--optim sgd|--optim adamw_torch'
      --target-metric-key train_samples_per_second --report-metric-keys train_loss)")
                        .value());
  ASSERT_TRUE(RunExitsWith(0));
  const Json results = ParseJson(run_->Out());
  ASSERT_EQ(results["variations"].as_array().size(), 4);
  for (const Json& variation : results["variations"].as_array()) {
    EXPECT_GT(variation["mean"].as_number(), 0);
    // An untrained classifier of two classes loses about ln 2.
    EXPECT_NEAR(variation["metrics"]["train_loss"].as_number(), 0.69, 0.1);
  }
  for (const char* package : {"python", "torch", "transformers"}) {
    EXPECT_THAT(results["setup"][package].as_string(), HasSubstr(".")) << package;
  }
  EXPECT_FALSE(box_.Has("unused"));
}

class RealHubClient : public RealTrainer {
 protected:
  void SetUp() override {
    RealTrainer::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    hub_ = box_.StartProgram({"python", SourcePath("tests/trainers/mock_hub.py")});
    ASSERT_TRUE(Eventually([&] { return absl::EndsWith(hub_->Out(), "\n"); })) << hub_->Err();
    endpoint_ = std::string(absl::StripAsciiWhitespace(hub_->Out()));
    box_.SetEnv("HF_ENDPOINT", endpoint_);
    box_.SetEnv("HF_HUB_OFFLINE", "0");
    box_.SetEnv("HF_HUB_DISABLE_UPDATE_CHECK", "1");
    box_.SetEnv("HF_TOKEN", "good");
  }

  ProcessResult Seedbed(const std::string& line) { return box_.Seedbed(ShellSplit(line).value()); }

  std::unique_ptr<Process> hub_;
  std::string endpoint_;
};

TEST_F(RealHubClient, PublishesARunToANewPrivateRepository) {
  box_.Write("run/train_0/metrics.jsonl", "{\"step\": 1, \"score\": 1}\n");
  box_.Write("run/train_1/metrics.jsonl", "{\"step\": 1, \"score\": 3}\n");
  box_.Write("run/train_1/best [1]*.bin", "weights");
  const ProcessResult result = Seedbed("publish run --repo lab/results --include '*.bin'");
  ASSERT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.out, HasSubstr(endpoint_ + "/datasets/lab/results/commit/"));
  EXPECT_EQ(box_.Read("hub/commits"), "main\n");
  EXPECT_EQ(box_.Read("hub/main/train_1/best [1]*.bin"), "weights");
  EXPECT_THAT(box_.Read("hub/main/README.md"), HasSubstr("| 2.000 |"));
  // The client has had two ways to say so.
  const Json created = box_.ReadJson("hub/created.json");
  EXPECT_TRUE(created["private"].as_bool() || created["visibility"] == Json("private"))
      << created.Dump();
}

TEST_F(RealHubClient, ProfileWithARefusedTokenBecomesAPullRequestLater) {
  box_.Write("spec.json", R"({"act": {"steps": 1, "train_args": ["hello"], "fixed_args": []}})");
  box_.SetEnv("HF_TOKEN", "stale");
  const ProcessResult refused = Seedbed(
      "profile --local-cpus 1 --num-gpus 0 --spec-file spec.json --trainer echo --output_dir out "
      "--publish --hub_org lab --results_repo results --pr_number 77");
  EXPECT_EQ(refused.exit_code, 1) << refused;
  const Json failed = ParseJson(refused.out);
  EXPECT_THAT(failed["publish_error"].as_string(), HasSubstr("the token was refused"));
  EXPECT_FALSE(box_.Has("hub"));

  box_.SetEnv("HF_TOKEN", "good");
  const std::string id = failed["run_id"].as_string();
  const ProcessResult again = Seedbed("profile --publish out/act/" + id);
  ASSERT_EQ(again.exit_code, 0) << again;
  const Json row = ParseJson(again.out);
  EXPECT_EQ(row["publish_pr_url"], Json(endpoint_ + "/datasets/lab/results/discussions/3"));
  EXPECT_EQ(row["publish_pr_number"], Json(3));
  EXPECT_EQ(box_.Read("hub/commits"), "refs/pr/3\n");
  EXPECT_EQ(box_.Read("hub/pr/artifacts/act/" + id + "/stdout.txt"), "hello\n");
  const Json uploaded = box_.ReadJson("hub/pr/rows/act/" + id + ".json");
  EXPECT_EQ(uploaded["pr_number"], Json(77));
  EXPECT_EQ(uploaded.Find("publish_error"), nullptr);
}

TEST_F(RealHubClient, PublishingARowAgainJoinsItsPullRequestWhileThatIsOpen) {
  box_.Write("spec.json", R"({"act": {"steps": 1, "train_args": [], "fixed_args": []}})");
  box_.Write("hub/pulls/2", "Add the profile of something else");
  const auto number = [&](const std::string& line) {
    const ProcessResult result = Seedbed(line);
    EXPECT_EQ(result.exit_code, 0) << result;
    return ParseJson(result.out)["publish_pr_number"];
  };
  EXPECT_EQ(number("profile --local-cpus 1 --num-gpus 0 --spec-file spec.json --trainer echo "
                   "--output_dir out --publish --results_repo lab/results --pr_number 77"),
            Json(3));
  EXPECT_EQ(number("profile last --publish"), Json(3));
  ASSERT_OK(RemoveTree(box_.Path("hub/pulls/3")));
  EXPECT_EQ(number("profile last --publish"), Json(4));
  EXPECT_EQ(box_.Read("hub/commits"), "refs/pr/3\nrefs/pr/3\nrefs/pr/4\n");
}

}  // namespace
}  // namespace seedbed
