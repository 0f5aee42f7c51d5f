// Metrics in what a trainer prints.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/metrics/read/seed_fixture.h"

namespace seedbed::metrics {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using LogsTest = SeedMetricsTest;

TEST_F(LogsTest, SpacesPartANameFromItsValueButProseIsNoMetric) {
  box_.Write("stdout",
             "Loaded 500 images from shard 3\nUsing device 0\n"
             "epoch 1 loss 0.5 val acc 80% lr 1e-3\n"
             "Saving the model of epoch 1 to slot 7 now\n"
             "epoch 2, loss 0.25, val acc 90%\n"
             "Got a final test accuracy 0.75\n");
  EXPECT_EQ(Keys(), "epoch loss lr test_accuracy val_acc");
  EXPECT_EQ(Values("loss"), (Points{{1, 0.5}, {2, 0.25}}));
  EXPECT_EQ(Values("val_acc"), (Points{{1, 80}, {2, 90}}));
}

TEST_F(LogsTest, WrappedNumbersAndListsAreRead) {
  box_.Write(
      "stdout",
      "step=4, a=[400.] b=tensor(0.5, grad_fn=<Neg>) c=tensor([2.]) d=np.int64(3) e: [1, 2]\n"
      "step=4, a=[100.]\n");
  EXPECT_EQ(Keys(), "a b c d e/0 e/1");
  EXPECT_EQ(Values("a"), (Points{{4, 400}, {4, 100}}));
  EXPECT_EQ(Values("c"), (Points{{4, 2}}));
  EXPECT_EQ(Values("e/1"), (Points{{4, 2}}));
}

TEST_F(LogsTest, WhatSurroundsANameCountsOnlyWhereItPartsTwoCurves) {
  box_.Write("stdout",
             "[train] step=1 loss=5 speed=9\n[val] step=1 loss=6 acc=7\n"
             "12:00:00 Actor error: 1\n12:00:01 Critic error: 2\n"
             "INFO - {\"step\": 1, \"a\": {\"f1\": 1, \"auc\": 3}, \"b\": {\"f1\": 2}}\n"
             "step 1 train mse: 1, mae: 2, val mse: 3, mae: 4\n");
  EXPECT_EQ(Keys(),
            "a/f1 acc actor_error auc b/f1 critic_error speed train/loss train_mae train_mse "
            "val/loss val_mae val_mse");
  EXPECT_EQ(Values("val_mae"), (Points{{1, 4}}));
  Follow({.keys = {"acc", "val/acc", "loss"}});
  EXPECT_EQ(Values("acc"), (Points{{1, 7}}));
  EXPECT_EQ(Values("val/acc"), (Points{{1, 7}}));
  EXPECT_THAT(Values("loss"), IsEmpty());
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("'train/loss' and 'val/loss'")));
}

TEST_F(LogsTest, ABatchInBracketsCountsWithinItsEpoch) {
  box_.Write("stdout",
             "Epoch: [0][10/20]\tLoss 4.0 (4.5)\nEpoch: [0][20/20]\tLoss 3.0 (3.5)\n"
             "Epoch: [1][10/20]\tLoss 2.0 (2.5)\n");
  EXPECT_EQ(Values("Loss"), (Points{{10, 4}, {20, 3}, {30, 2}}));
}

TEST_F(LogsTest, ASplitThatLeadsAPhraseAppliesToTheRestOfTheLine) {
  box_.Write("stdout",
             "| epoch 1 | loss 4 | num_updates 10\n"
             "| epoch 1 | valid on 'dev' subset | loss 6 | num_updates 10\n"
             "epoch 2, loss 3, val acc 7, num_updates 20\n");
  EXPECT_EQ(Values("loss"), (Points{{10, 4}, {20, 3}}));
  EXPECT_EQ(Values("valid/loss"), (Points{{10, 6}}));
}

TEST_F(LogsTest, ASplitBeforeOneNamePartsTheNamesAfterIt) {
  box_.Write("stdout",
             "Epoch 1/2\ntrain Loss: 0.6 Acc: 0.7 kl: 3\nval Loss: 0.5 Acc: 0.8\n"
             "Epoch 2/2\ntrain Loss: 0.4 Acc: 0.75 kl: 2\nval Loss: 0.3 Acc: 0.65\n"
             "Best val Acc: 0.8\n");
  EXPECT_EQ(Keys(), "best_val_Acc kl train_Acc train_Loss val_Acc val_Loss");
  EXPECT_EQ(Values("train_Acc"), (Points{{1, 0.7}, {2, 0.75}}));
  EXPECT_EQ(Values("val_Acc"), (Points{{1, 0.8}, {2, 0.65}}));
  EXPECT_EQ(Values("val_Loss"), (Points{{1, 0.5}, {2, 0.3}}));
}

TEST_F(LogsTest, AWordAndAWholeNumberAreAMetricOnlyOnceTheNumberChanges) {
  box_.Write("stdout", "error 404\nreward 5\nerror 404\nreward 6\naccuracy 1.0\ntest score 9\n");
  box_.Write("stderr", "err 7\nrecall 75%\nregret: 3\n");
  EXPECT_EQ(Keys(), "accuracy recall regret reward test_score");
  EXPECT_EQ(Values("reward"), (Points{{0, 5}, {1, 6}}));
  Follow({.keys = {"err"}});
  EXPECT_EQ(Values("err"), (Points{{0, 7}}));
}

TEST_F(LogsTest, ThousandsFractionsAndSentencesAreRead) {
  box_.Write("stdout",
             "step 900/30,000 reward: 999.5\nstep 1,000/30,000 reward: -1,234.5, shape: 3,224,224\n"
             "step 20k reward: 7\nTest set: Accuracy: 9850/10000 (98%)\n"
             "val mse is 0.25, the f1 is: 0.5.\n");
  EXPECT_EQ(Keys(), "Accuracy f1 reward val_mse");
  EXPECT_EQ(Values("reward"), (Points{{900, 999.5}, {1000, -1234.5}, {20000, 7}}));
  EXPECT_EQ(Values("Accuracy"), (Points{{20000, 98.5}}));
  EXPECT_EQ(Values("val_mse"), (Points{{20000, 0.25}}));
  EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());
}

TEST_F(LogsTest, AnAmbiguousValueIsSkippedAloudIfItsKeyMatters) {
  box_.Write("stdout", "loss_mix: 1,2\nscore: 999\nscore: 1,234\nl2: 1 l2: 2 mse: 3 mse: 3\n");
  EXPECT_EQ(Values("score"), (Points{{0, 999}}));
  EXPECT_EQ(seed_->Find("score")->skipped, 1);
  EXPECT_THAT(seed_->TakeWarnings(),
              ElementsAre(AllOf(HasSubstr("\"1,234\" in line 3"), HasSubstr("--metric-pattern"))));
  Follow({.keys = {"l2"}});
  EXPECT_EQ(Values("l2"), (Points{{0, 1}}));
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("'l2' comes twice in line 4")));
}

TEST_F(LogsTest, NoPartOfJoinedNumbersIsTakenForTheValue) {
  box_.Write("stdout",
             "loss: 1.5e-3,5 mse: 0,75 acc: 3/4 (10%) score: 1,234.5K\n"
             "Train: 5/20 f1 0.5\nTest: 5/20 f1 0.25\n");
  EXPECT_EQ(Keys(), "test/f1 train/f1");
}

TEST_F(LogsTest, ARedrawnLineCountsOnce) {
  box_.Write("stderr",
             "\rEpoch 0:  50%|#| 1/2 [00:01<00:01, loss=9]\rEpoch 0: 100%|#| 2/2 [00:02<00:00, "
             "loss=8]\rEpoch 0: 100%|#| 2/2 [00:02<00:00, loss=7]\n"
             "\n\rEpoch 1:  50%|#| 1/2 [00:01<00:01, loss=6]\x1B[A\n"
             "\rEpoch 1: 100%|#| 2/2 [00:02<00:00, loss=5]\n");
  box_.Write("stdout",
             "Epoch 1/2\n 4/40 ━━━━ 1s - acc: 0.1\n40/40 ━━━━ 2s - acc: 0.2\n"
             "Epoch 2/2\n 4/40 ━━━━ 1s - acc: 0.3\n40/40 ━━━━ 2s - acc: 0.4\n");
  EXPECT_EQ(Values("loss"), (Points{{0, 7}, {1, 5}}));
  EXPECT_EQ(Values("acc"), (Points{{1, 0.2}, {2, 0.4}}));
  EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());
}

TEST_F(LogsTest, SettingsAreNoMetricsUnlessAskedFor) {
  std::string log =
      "Namespace(epoch=100, loss=1)\nepoch: 100\nloss_weight: 2.5\nreward_win: 9\nzero_shot_acc: "
      "0.1\n";
  for (int i = 0; i < 500; ++i) absl::StrAppend(&log, "option_", i, " : 1\n");
  box_.Write("stdout", log + "epoch 1 | loss 4 | beta 3\nepoch 2 | loss 3 | beta 3\n");
  EXPECT_EQ(Keys(), "beta epoch loss zero_shot_acc");
  EXPECT_EQ(Values("loss"), (Points{{1, 4}, {2, 3}}));
  Follow({.keys = {"loss_weight"}});
  EXPECT_EQ(Values("loss_weight").size(), 1);
}

TEST_F(LogsTest, TablesOfEachStyle) {
  box_.Write("stdout",
             "----------------  ----\nEpoch              3\neval/Returns Mean  12.5\n"
             "----------------  ----\n"
             "┏━━━━━━━━━━━━━┳━━━━━━━━━━━━━━┓\n┃ Test metric ┃ DataLoader 0 ┃\n"
             "┡━━━━━━━━━━━━━╇━━━━━━━━━━━━━━┩\n│  test_acc   │     0.75     │\n"
             "└─────────────┴──────────────┘\n");
  box_.Write("stderr",
             "  epoch    train_loss\n-------  ------------\n      1        0.5\nsaved a model\n"
             "      2        0.25\n| step | f1 |\n|------|----|\n| 10 | 0.5 |\n");
  EXPECT_EQ(Values("eval/Returns Mean"), (Points{{3, 12.5}}));
  EXPECT_EQ(Values("test_acc"), (Points{{3, 0.75}}));
  EXPECT_EQ(Values("train_loss"), (Points{{1, 0.5}, {2, 0.25}}));
  EXPECT_EQ(Values("f1"), (Points{{10, 0.5}}));
}

TEST_F(LogsTest, AnUnendedLineIsSkippedAloudUnlessItOnlyClosesABox) {
  box_.Write("stdout", "| acc | 1 |\n-----------");
  box_.Write("stderr", "loss=2\nloss=1");
  EXPECT_EQ(Read("acc", Writer::kGone), (Points{{0, 1}}));
  EXPECT_EQ(Read("loss", Writer::kGone), (Points{{0, 2}}));
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("stderr:2: skipped the last line")));
}

TEST_F(LogsTest, APatternIsTheOnlySourceOfItsKey) {
  Write("m.csv", "step,score,loss\n1,99,5\n");
  box_.Write("stdout", "at tick #4 I scored 7 (score=1, other=2)\nat tick #8 I scored high\n");
  Follow({.metric_patterns = {"score=scored (\\w+)", "step=#(\\d+)"}});
  EXPECT_EQ(Keys(), "loss score");
  EXPECT_EQ(Values("score"), (Points{{4, 7}}));
  EXPECT_EQ(seed_->Find("score")->skipped, 1);
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("stdout:2: skipped \"high\"")));
  for (const auto& [pattern, problem] : std::vector<std::pair<std::string, std::string>>{
           {"(\\d+)", "is not KEY=REGEX"}, {"a=(", "no valid regular"}, {"a=\\d", "no group"}}) {
    EXPECT_THAT(std::string(CheckMetricPatterns({pattern}).message()), HasSubstr(problem));
  }
}

}  // namespace
}  // namespace seedbed::metrics
