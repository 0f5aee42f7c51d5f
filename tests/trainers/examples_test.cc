// The examples in configs/, from their own sweep files. Each has two variants: one runs
// undisturbed, and the other is killed in mid-training.

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "tests/trainers/real_trainer.h"

namespace seedbed {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class Examples : public RealTrainer {
 protected:
  // The one seed's last value, by the report.
  double Last(int variant, const std::string& key) {
    const Json summary = ParseJson(box_.Seedbed({"report", "run", "--format=json"}).out);
    const Json& values = summary["variants"].at(variant)["metrics"][key]["values"];
    EXPECT_THAT(values.as_array(), SizeIs(1)) << key;
    return values.at(0).as_number();
  }

  // The checkpoint from which that task went on after its kill.
  std::string ResumedFrom(int position) const {
    const Json attempts = Attempts(position);
    EXPECT_THAT(attempts.as_array(), SizeIs(2));
    EXPECT_THAT(attempts.at(0)["reason"].as_string(), HasSubstr("SIGKILL"));
    return attempts.at(1)["checkpoint"].as_string();
  }
};

TEST_F(Examples, HydraProjectLearnsAndResumes) {
  Use("configs/hydra_torch");
  // Hydra's grammar refuses this path unless it is in quotes.
  const std::string real = "a=b, é";
  ASSERT_EQ(symlink(real.c_str(), box_.Path("run").c_str()), 0);
  Start("sweep.yaml epochs=150 --run-dir='" + real + "'");
  const pid_t deep = AwaitPid(1);
  ASSERT_GT(deep, 0);
  ASSERT_TRUE(RunWrites("run/model-deep/train_0/last.ckpt"));
  kill(deep, SIGKILL);
  ASSERT_TRUE(RunExitsWith(0));

  EXPECT_THAT(Attempts(0), SizeIs(1));
  EXPECT_EQ(ResumedFrom(1), box_.Path(real + "/model-deep/train_0/last.ckpt"));
  EXPECT_THAT(box_.Read("run/model-deep/logs/train_0.stdout.txt"), HasSubstr("resuming after"));
  EXPECT_THAT(box_.Read("run/model-deep/train_0/metrics.jsonl"), HasSubstr(R"("epoch": 150,)"));
  EXPECT_GT(Last(1, "test/accuracy"), 0.9);
}

TEST_F(Examples, DiffusionPolicyLearnsAndResumesExactly) {
  Use("configs/accelerate_diffusion");
  Start("sweep.yaml");
  const pid_t launcher = AwaitPid(0);
  ASSERT_GT(launcher, 0);
  ASSERT_TRUE(RunWrites("run/ema/train_0/checkpoint-100"));
  kill(launcher, SIGKILL);  // Its trainer would run on, beside the next attempt's.
  ASSERT_TRUE(RunExitsWith(0));

  EXPECT_THAT(ResumedFrom(0), HasSubstr("/ema/train_0/checkpoint-"));
  EXPECT_THAT(Attempts(1), SizeIs(1));
  EXPECT_GT(Last(0, "test/success_rate"), 0.8);
  // The variants differ only in their averaged weights.
  const std::string weights = "/train_0/checkpoint-600/model.safetensors";
  ASSERT_TRUE(box_.Has("run/ema" + weights));
  EXPECT_TRUE(box_.Read("run/ema" + weights) == box_.Read("run/no-ema" + weights));
}

TEST_F(Examples, TrainerKilledWhileSavingResumesFromTheCheckpointBefore) {
  Use("configs/hf_trainer");
  // Opening a pipe that nobody reads holds the Trainer in the middle of that save.
  const std::string seed_dir = "run/lr-3e-3/train_0";
  const std::string torn = seed_dir + "/checkpoint-40";
  Start(absl::StrCat("sweep.yaml --setup 'mkdir -p ", torn, "; mkfifo ", torn, "/optimizer.pt'"));
  const pid_t trainer = AwaitPid(1);
  ASSERT_GT(trainer, 0);
  ASSERT_TRUE(RunWrites(torn + "/training_args.bin"));
  kill(trainer, SIGSTOP);
  unlink(box_.Path(torn + "/optimizer.pt").c_str());
  kill(trainer, SIGKILL);
  ASSERT_TRUE(RunExitsWith(0));

  EXPECT_THAT(Attempts(0), SizeIs(1));
  EXPECT_EQ(ResumedFrom(1), box_.Path(seed_dir + "/checkpoint-20"));
  const Json state = box_.ReadJson(seed_dir + "/trainer_state.json");
  std::vector<int64_t> evaluated;
  for (const Json& row : state["log_history"].as_array()) {
    if (row.Find("eval_accuracy") != nullptr) evaluated.push_back(row["step"].as_int());
  }
  EXPECT_THAT(evaluated, ElementsAre(20, 40, 60, 80, 100));
  EXPECT_GT(Last(1, "eval_accuracy"), 0.8);
}

TEST_F(Examples, TrainerThatExitsZeroOnBeingStoppedHasNotSucceeded) {
  Use("configs/hf_trainer");
  Start(
      R"(-u --stop-signal TERM --grace 10m --resume-args '--resume_from_checkpoint {checkpoint}' --
           python train.py --seed {seed} --output_dir {dir} --max_steps 1000000 --save_steps 0.5
           --logging_steps 10 --logging_first_step true --enable_jit_checkpoint true)");
  ASSERT_TRUE(RunReaches([&] { return absl::StrContains(run_->Out() + run_->Err(), "'loss'"); }));
  run_->Signal(SIGINT);
  ASSERT_TRUE(RunExitsWith(130));

  const Json stopped = Task(0);
  EXPECT_EQ(stopped["attempts"].at(0)["exit_code"], Json(0));
  EXPECT_EQ(stopped["state"], Json("cancelled"));

  // So a resume does not pass it over, and goes on from what the Trainer saved on the signal.
  // If that was in mid-step, the Trainer finished the step afterwards.
  const int64_t step = box_.ReadJson("run/train_0/trainer_state.json")["global_step"].as_int();
  run_ = box_.Start({"resume", "run", "--local-cpus=1"});
  const auto checkpoint = [&] { return Task(0)["attempts"].at(1)["checkpoint"].as_string(); };
  ASSERT_TRUE(RunReaches([&] { return !checkpoint().empty(); }));
  const std::string stem = box_.Path("run/train_0/checkpoint-");
  EXPECT_THAT(checkpoint(), AnyOf(absl::StrCat(stem, step), absl::StrCat(stem, step - 1)));
}

}  // namespace
}  // namespace seedbed
