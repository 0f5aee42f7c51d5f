// Tables, lists and stores, wherever and under whatever name trainers write them.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/fuzz/wandb_file.h"
#include "tests/metrics/read/seed_fixture.h"

namespace seedbed::metrics {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using KindsTest = SeedMetricsTest;

using Items = std::vector<std::pair<std::vector<std::string>, std::string>>;

// A field of a Protobuf message that holds bytes.
std::string BytesField(int number, const std::string& bytes) {
  std::string field;
  for (size_t varint : {static_cast<size_t>(number << 3) | 2, bytes.size()}) {
    for (; varint > 127; varint >>= 7) field += static_cast<char>(varint | 128);
    field += static_cast<char>(varint);
  }
  return field + bytes;
}

// A record of wandb's history, whose `kind` is 2, or of its summary.
std::string WandbRecord(const Items& items, int kind = 2) {
  std::string bytes;
  for (const auto& [path, json] : items) {
    std::string item;
    for (const std::string& part : path) item += BytesField(2, part);
    bytes += BytesField(1, item + BytesField(16, json));
  }
  return BytesField(kind, bytes);
}

std::string WandbRow(int step, double loss) {
  return WandbRecord({{{"_step"}, absl::StrCat(step)}, {{"loss"}, absl::StrCat(loss)}});
}

TEST_F(KindsTest, EachCommonTrainersShapeIsUnderstoodUnaided) {
  const std::vector<std::string> kinds = ListDirectory(DataPath("kinds")).value();
  ASSERT_EQ(kinds.size(), 17);
  for (const std::string& kind : kinds) {
    ASSERT_OK(RemoveTree(box_.Path("seed")));
    ASSERT_THAT(box_.Run({"cp", "-R", DataPath("kinds/" + kind), "seed"}), ExitsWith(0));
    const Json expected = ParseJson(box_.Read("seed/expected.json"));
    box_.Write("stdout", box_.Has("seed/stdout.txt") ? box_.Read("seed/stdout.txt") : "");
    ASSERT_THAT(box_.Run({"rm", "-f", "seed/stdout.txt", "seed/expected.json"}), ExitsWith(0));
    for (const auto& [key, want] : expected.as_object()) {
      for (const std::vector<std::string>& keys : {std::vector<std::string>{}, {key}}) {
        SCOPED_TRACE(absl::StrCat(kind, " ", key, " among ", keys.size()));
        Follow({.keys = keys});
        const Points values = Values(key);
        EXPECT_EQ(values.size(), want["count"].as_int());
        if (values.empty()) continue;
        ExpectClose(values.back().value, want["last"]);
        EXPECT_TRUE(want["last_step"].is_null() ||
                    values.back().step == want["last_step"].as_int());
        EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());
        EXPECT_EQ(seed_->rewinds(), 0);
      }
    }
  }
}

TEST_F(KindsTest, ATableIsNoticedOnceItHasARowWhateverItsName) {
  Write("notes.txt", "name,age\nx,3\n");
  Write("curve.dat", "epoch\tacc\n");
  Write("aligned", "# step   f1\n  1   0.5\n");
  EXPECT_EQ(Keys(), "f1");
  Append("curve.dat", "1\t0.5\n");
  EXPECT_EQ(Read("acc"), (Points{{1, 0.5}}));
}

TEST_F(KindsTest, EpisodeLogsMergeByWhenEpisodesEnded) {
  Write("train/0.monitor.csv", "#{\"t_start\": 100.0}\nr,l,t\n1,9,1.5\n4,9,9.5\n");
  Write("train/1.monitor.csv", "#{\"t_start\": 105.0}\nr,l,t\n3,9,0.5\n");
  EXPECT_EQ(Read("r"), (Points{{0, 1}, {1, 3}, {2, 4}}));
  Write("train/10.monitor.csv", "#{\"t_start\": 100.0}\nr,l,t\n2,9,2.5\n7");
  EXPECT_EQ(Read("r"), (Points{{0, 1}, {1, 2}, {2, 3}, {3, 4}}));
  Write("env_0/episodes.csv", "step,score\n5,1\n9,4\n");
  Write("env_1/episodes.csv", "step,score\n5,2\n");
  EXPECT_EQ(Values("score"), (Points{{5, 1}, {5, 2}, {9, 4}}));
}

TEST_F(KindsTest, ListsFindTheirSteps) {
  Write("h.json", R"({"epoch": [1, 2], "acc": [0.5, 0.75], "loss": [3, 2, 1], "f1": [[10, 0.5]],
      "q": [{"py/object": "numpy.float64", "value": 2.5}], "q_T": [70],
      "auc": [0.5, null, 0.75], "auc_steps": [5, 6, 7]})");
  Write("run.json", R"({"experiment": {}, "host": {"memory": 8}, "result": 0.5})");
  EXPECT_EQ(Keys(), "acc auc epoch f1 loss q result");
  EXPECT_EQ(Values("acc"), (Points{{1, 0.5}, {2, 0.75}}));
  EXPECT_EQ(Values("loss"), (Points{{0, 3}, {1, 2}, {2, 1}}));
  EXPECT_EQ(Values("f1"), (Points{{10, 0.5}}));
  EXPECT_EQ(Values("q"), (Points{{70, 2.5}}));
  EXPECT_EQ(Values("auc"), (Points{{5, 0.5}, {7, 0.75}}));
  EXPECT_EQ(seed_->Find("auc")->skipped, 1);
}

TEST_F(KindsTest, ADocumentsListsOfRecordsAreKeptApart) {
  Write("h.json", R"({"train": [{"epoch": 1, "loss": 3}, {"epoch": 2, "loss": 2}],
      "val": [{"epoch": 1, "loss": 5, "acc": 1}, {"epoch": 2, "loss": 4, "acc": 2}],
      "f1": [[10, 0], [20, 0.5]]})");
  Write("rows.json",
        R"([{"step": 1, "split": "train", "mse": 1}, {"step": 1, "split": "val", "mse": 2}])");
  EXPECT_EQ(Keys(), "acc epoch f1 train/loss train/mse val/loss val/mse");
  EXPECT_EQ(Values("train/loss"), (Points{{1, 3}, {2, 2}}));
  EXPECT_EQ(Values("val/loss"), (Points{{1, 5}, {2, 4}}));
  EXPECT_EQ(Values("f1"), (Points{{10, 0}, {20, 0.5}}));
  EXPECT_EQ(seed_->rewinds(), 0);
}

TEST_F(KindsTest, RowsAboutDifferentThingsAreNotAveraged) {
  Write("a.jsonl", R"({"step": 1, "type": "train", "loss": 3}
{"step": 1, "type": "eval", "loss": 5, "acc": 7}
{"step": 1, "split": "dev", "f1": 1}
{"step": 1, "split": "ood", "f1": 2}
)");
  Write("b.csv", "step,split,metric,value\n1,train,mse,1\n1,val,mse,2\n2,val,mse,3\n");
  Write("c.csv", "step,tag,y\n1,kl,1\n1,auc,2\n");
  Write("d.csv", "step,tag,z\n1,my-run,1\n");
  EXPECT_EQ(Keys(),
            "acc auc/y dev/f1 eval/loss kl/y ood/f1 train/loss train/mse/value val/mse/value z");
  EXPECT_EQ(Values("eval/loss"), (Points{{1, 5}}));
  EXPECT_EQ(Values("val/mse/value"), (Points{{1, 2}, {2, 3}}));
}

TEST_F(KindsTest, AListInARowHasAKeyForEachPosition) {
  Write("m.jsonl", "{\"step\": 1, \"ap\": [0.5, 0.25], \"one\": [3], \"names\": [\"a\", 1]}\n");
  Write("m.csv", "step,wrapped\n1,\"tensor(0.5, device='cpu')\"\n2,[4.]\n");
  EXPECT_EQ(Keys(), "ap/0 ap/1 one wrapped");
  EXPECT_EQ(Values("wrapped"), (Points{{1, 0.5}, {2, 4}}));
  Follow({.keys = {"ap"}});
  EXPECT_THAT(Values("ap"), IsEmpty());
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("'ap/0' and 'ap/1'")));
}

TEST_F(KindsTest, MlflowsValuesWithoutStepsAreCounted) {
  const std::string file = "mlruns/1/" + std::string(32, 'a') + "/metrics/media/x.json";
  Write(file, "10 4.0 0\n11 2.0 0 data 1a2b\n12 1.0\n");
  EXPECT_EQ(Values("media/x.json"), (Points{{0, 4}, {1, 2}, {2, 1}}));
  EXPECT_EQ(seed_->Find("media/x.json")->step_key, "");
  Append(file, "13 9.0 1\nnonsense\n");
  EXPECT_EQ(Values("media/x.json"), (Points{{0, 4}, {0, 2}, {0, 1}, {1, 9}}));
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("x.json:5: skipped a line")));
}

TEST_F(KindsTest, ArraysOfEachLayout) {
  Write("results/layouts.npz", ReadData("arrays/layouts.npz"));
  Write("results/TD3_Hopper_7.npy", ReadData("kinds/td3-npy/results/returns.npy"));
  Write("weights.npy", ReadData("kinds/td3-npy/results/returns.npy"));
  EXPECT_EQ(Keys(), "TD3_Hopper big_endian by_column half scalar won");
  EXPECT_EQ(Values("big_endian"), (Points{{0, -2}, {1, 300}}));
  EXPECT_EQ(Values("by_column"), (Points{{0, 2}, {1, 5}}));
  EXPECT_EQ(Values("half"), (Points{{0, -1.5}, {1, 0x1p-24}}));
  EXPECT_EQ(Values("won"), (Points{{0, 1}, {1, 0}}));
  EXPECT_EQ(Values("scalar"), (Points{{0, 0.25}}));
  Follow({.keys = {"TD3_Hopper_7"}});
  EXPECT_EQ(Values("TD3_Hopper_7").size(), 3);
}

TEST_F(KindsTest, BombsPicklesAndTornArraysAreRefusedByName) {
  const std::string whole = ReadData("kinds/td3-npy/results/returns.npy");
  for (const auto& [bytes, problem] : std::vector<std::pair<std::string, std::string>>{
           {ReadData("arrays/bomb.npz"), "unpacks to over 64 MiB"},
           {ReadData("arrays/pickle.npz"), "'returns' holds pickled objects"},
           {ReadData("arrays/layouts.npz").substr(0, 500), "damaged or unfinished"},
           {whole.substr(0, whole.size() - 1), "cut short"}}) {
    Write("results.npz", bytes);
    Follow({});
    seed_->Poll(Writer::kSucceeded);
    EXPECT_THAT(seed_->series(), IsEmpty());
    EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr(problem)));
  }
}

TEST_F(KindsTest, AWandbRunGivesItsHistoryAndWhatItsSummaryAdds) {
  const std::string file =
      WandbFile({WandbRecord({{{"_step"}, "0"}, {{"loss"}, "4"}}, 3), WandbRow(0, 4),
                 WandbRecord({{{"_step"}, "1"},
                              {{"note"}, "\"" + std::string(70'000, 'x') + "\""},
                              {{"val", "acc"}, "0.5"},
                              {{"old"}, R"({"f1": NaN})"},
                              {{"image", "width"}, "8"},
                              {{"image", "_type"}, "\"image-file\""},
                              {{"table"}, R"({"_type": "table-file", "ncols": 2})"},
                              {{"_runtime"}, "3"}}),
                 WandbRow(2, 3), WandbRecord({{{"loss"}, "3"}, {{"best"}, "7"}}, 3),
                 WandbRecord({{{"best"}, "8"}}, 3)});
  const std::string path = "wandb/run-20260101_120000-a-b/run-a-b.wandb";
  Write(path, file.substr(0, 40'000));
  EXPECT_EQ(Keys(), "loss");
  Append(path, file.substr(40'000));
  EXPECT_EQ(Keys(), "best loss old/f1 val/acc");
  EXPECT_EQ(Values("loss"), (Points{{0, 4}, {2, 3}}));
  EXPECT_EQ(Values("best"), (Points{{2, 8}}));
  EXPECT_THAT(seed_->TakeWarnings(), IsEmpty());

  Write(path, std::string(file).replace(40'000, 1, "y"));
  Follow({});
  EXPECT_EQ(Keys(), "best loss");
  EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(HasSubstr("damaged block")));
}

TEST_F(KindsTest, WandbRunsOutsideTheSeedsFolderAreFoundByItsId) {
  const auto log = [&](const std::string& start, const std::string& id, const std::string& row) {
    box_.Write(absl::StrCat("work/wandb/", start, "-", id, "/run-", id, ".wandb"),
               WandbFile({row}));
  };
  Follow({.wandb = {.group = "g", .dirs = {box_.Path("work"), box_.Path("absent")}}});
  EXPECT_EQ(Keys(), "");
  log("offline-run-20260102_000000", "g_seed", WandbRow(2, 3));
  log("run-20260101_000000", "g_seed", WandbRow(1, 4));
  log("run-20260103_000000", "other-g_seed", WandbRow(3, 99));
  EXPECT_EQ(Read("loss"), (Points{{1, 4}, {2, 3}}));
}

TEST_F(KindsTest, ARunsRecordLeadsToItsSeedsWandbRunsAndPatterns) {
  box_.Write("run.wandb", WandbFile({WandbRow(1, 4)}));
  box_.Write("train.sh", R"(d=$WANDB_DIR/wandb/run-20260101_000000-$WANDB_RUN_ID
mkdir -p $d && cp run.wandb $d/run-$WANDB_RUN_ID.wandb && echo "move #$1 made 7 points")");
  ASSERT_THAT(box_.Seedbed({"run", "-ng", "0", "-s", "5", "--run-dir=run", "--env=WANDB_DIR=out",
                            "--metric-pattern=score=made (.)", "--metric-pattern=move=#(.)",
                            "--step-key=move", "--", "sh", "train.sh", "{seed}"}),
              ExitsWith(0));
  const ProcessResult exported = box_.Seedbed({"export", "run"});
  EXPECT_THAT(exported.out, AllOf(HasSubstr(",loss,1,4"), HasSubstr(",score,5,7")));
  EXPECT_THAT(box_.Read("run/metrics/summary.json"),
              AllOf(HasSubstr("\"loss\""), HasSubstr("\"score\"")));
  EXPECT_THAT(box_.Seedbed({"report", "run", "--metric-pattern=score"}),
              ExitsSaying(2, "is not KEY=REGEX"));
}

TEST_F(KindsTest, Utf16IsNeverPassedOverInSilence) {
  for (const auto& [name, text] :
       std::vector<std::pair<std::string, std::string>>{{"m.csv", "step,loss\n1,2\n"},
                                                        {"m.jsonl", "{\"loss\": 1}\n"},
                                                        {"m.json", "{\"loss\": [1]}"},
                                                        {"progress.txt", "Epoch\tLoss\n1\t2\n"},
                                                        {"train.log", "loss=1\n"}}) {
    for (const bool little_endian : {true, false}) {
      std::string bytes;
      for (const char c : text) bytes += little_endian ? std::string{c, 0} : std::string{0, c};
      ASSERT_OK(RemoveTree(box_.Path("seed")));
      Write(name, bytes);
      Follow({});
      seed_->Poll(Writer::kSucceeded);
      EXPECT_THAT(seed_->TakeWarnings(), ElementsAre(AllOf(HasSubstr(name), HasSubstr("UTF-16"))));
    }
  }
}

}  // namespace
}  // namespace seedbed::metrics
