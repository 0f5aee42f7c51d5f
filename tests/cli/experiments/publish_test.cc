#include <string>

#include "absl/strings/match.h"
#include "tests/cli/experiments/front_end.h"

namespace seedbed {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

class Publish : public FrontEnd {
 protected:
  void SetUp() override {
    box_.Write("train.sh", R"(#!/bin/sh
cd "$SEEDBED_DIR" || exit
echo "{\"step\": 1, \"score\": $1}" > metrics.jsonl
mkdir step_9; echo weights > step_9/model.bin; ln -s step_9 last
)");
    const ProcessResult run = Seedbed(
        "run --local-cpus 4 --num-gpus 0 --run-dir run --seeds 1,3 --set lr=0.1 "
        "--env=WANDB_API_KEY=hunter2 -- ./train.sh {seed} {config} "
        "--hub_token hf_hunter2hunter2hunter2hunter2hunter");
    ASSERT_EQ(run.exit_code, 0) << run;
  }
};

TEST_F(Publish, DryRunListsNothingPrivateAndNothingOutsideTheRun) {
  box_.Write("outside/secret.bin", "secret");
  ASSERT_EQ(box_.Run({"sh", "-c", R"(cd run && ln -s ../outside door && ln -s . loop &&
      ln -s ../../outside/secret.bin metrics/leak.json && ln -s .seedbed/spec.pb inner.bin &&
      ln -s .seedbed inner && ln -s nowhere broken && mkfifo pipe.bin)"})
                .exit_code,
            0);
  const ProcessResult plain = Seedbed("publish run --repo lab/x --dry-run");
  EXPECT_THAT(plain, EndsSaying(0, "metrics/leak.json is left out: it is a link out of the run"));
  EXPECT_THAT(plain.out, testing::StartsWith("README.md\nreport.md\nreport.json\nconfig.yaml\n"));
  EXPECT_THAT(plain.out, HasSubstr("metrics/summary.json\n"));
  EXPECT_THAT(plain.out, Not(HasSubstr("train_0/")));

  const ProcessResult all = Seedbed(
      "publish run --repo lab/x --dry-run --include '*' --include '.seedbed/*' "
      "--include '../outside/*' --include 'door/*'");
  EXPECT_THAT(all, EndsSaying(0, "--include '.seedbed/*' matches no file"));
  EXPECT_THAT(all.out, HasSubstr("train_1/last/model.bin\n"));
  for (const char* part : {".seedbed", "secret", "leak", "inner", "loop", "broken", "pipe"}) {
    EXPECT_THAT(all.out, Not(HasSubstr(part)));
  }
  EXPECT_FALSE(box_.Has("asked.json"));
}

TEST_F(Publish, CardHasTheResultsAndHowToReproduceThem) {
  box_.Write("answer.json", R"({"commit_url": "https://hub.example/commit/1"})");
  const ProcessResult result = Seedbed("publish last --repo lab/x --include train_0/last/");
  EXPECT_EQ(result.out, "https://hub.example/commit/1\n") << result;
  EXPECT_THAT(Uploaded(), IsSupersetOf({"README.md", "config.yaml", "train_0/last/model.bin"}));
  EXPECT_THAT(Uploaded(), Not(Contains("train_0/step_9/model.bin")));
  const Json asked = box_.ReadJson("asked.json");
  EXPECT_EQ(asked["private"], Json(true));
  const std::string card = asked["files"].at(0)["text"].as_string();
  EXPECT_THAT(card, testing::ContainsRegex("score \\| 2[/2]* \\| 2.000 \\|"));
  EXPECT_THAT(card, HasSubstr("--seeds 1,3 --set lr=0.1 --env=WANDB_API_KEY=\"$WANDB_API_KEY\""));
  EXPECT_THAT(card, HasSubstr("--hub_token hf_YOUR_TOKEN"));
  EXPECT_FALSE(absl::StrContains(asked.Dump(), "hunter2"));

  ASSERT_EQ(Seedbed("publish last --repo lab/x --public").exit_code, 0);
  EXPECT_EQ(box_.ReadJson("asked.json")["private"], Json(false));
}

TEST_F(Publish, TroubleIsNamed) {
  EXPECT_THAT(Seedbed("publish --repo lab/x"), EndsSaying(2, "name one run"));
  EXPECT_THAT(Seedbed("publish run"), EndsSaying(2, "--repo ORG/NAME"));
  EXPECT_THAT(Seedbed("publish run --repo ../x"), EndsSaying(2, "not a repository"));
  EXPECT_THAT(Seedbed("publish bin --repo lab/x"), EndsSaying(2, "bin"));
  EXPECT_THAT(Seedbed("profile run"), EndsSaying(2, "is not a profile"));
  EXPECT_THAT(Seedbed("bench run"), EndsSaying(2, "is not a benchmark"));
  EXPECT_FALSE(box_.Has("asked.json"));
  box_.Write("refuse", "");
  EXPECT_THAT(Seedbed("publish run --repo lab/x"),
              EndsSaying(1, "cannot upload to lab/x: the token was refused"));
}

}  // namespace
}  // namespace seedbed
