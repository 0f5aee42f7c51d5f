#include "metrics/stats/direction.h"

#include "gtest/gtest.h"

namespace seedbed::metrics {
namespace {

TEST(DirectionTest, GoesByTheWordsOfTheName) {
  for (const char* key :
       {"ms_per_step", "valLoss", "ece", "cost", "bpc", "kl", "lpips", "crps", "collision_rate",
        "eval_runtime", "timePerEpoch", "Loss/train", "val/NLLLoss", "fid_score", "reward_loss",
        "ms/step", "s/it", "top1_err"}) {
    EXPECT_EQ(DirectionOfName(key), Direction::kLower) << key;
  }
  for (const char* key : {"test/mean_score", "eval_samples_per_second", "it/s", "time/fps", "mAP50",
                          "mIoU", "acc1", "F1", "Accuracy/val", "rollout/ep_rew_mean",
                          "reward_per_second", "survival_time", "rougeL"}) {
    EXPECT_EQ(DirectionOfName(key), Direction::kHigher) << key;
  }
  for (const char* key :
       {"", "value", "entropy", "loss_scale", "reward_std", "time/iterations",
        "losses/explained_variance", "time_to_success", "neg_loss", "steps_per_epoch", "/"}) {
    EXPECT_EQ(DirectionOfName(key), Direction::kUnknown) << key;
  }
}

}  // namespace
}  // namespace seedbed::metrics
