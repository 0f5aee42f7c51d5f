#include "worker/trainer/checkpoints.h"

#include <string>

#include "common/os/files.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

const char kWholeZip[] = "PK\3\4 tensors PK\5\6 end";
const char kTornZip[] = "PK\3\4 tens";

class CheckpointsTest : public testing::Test {
 protected:
  // The folder's name would be a pattern to a careless search.
  void Write(const std::string& path, const std::string& content = kWholeZip) {
    box_.Write("seed[0]/" + path, content);
  }
  void SaveAsTrainer(const std::string& dir) {
    Write(dir + "/model.safetensors", "weights");
    Write(dir + "/optimizer.pt");
    Write(dir + "/trainer_state.json", R"({"global_step": 1, "loss": NaN})");
  }
  std::string Newest(const std::string& pattern = "") {
    const std::string dir = box_.Path("seed[0]");
    const auto found = FindCheckpoint(dir, pattern);
    return found ? found->path.substr(dir.size() + 1) : "none";
  }

  Sandbox box_;
};

TEST_F(CheckpointsTest, GoesByNumberNotByNameOrAge) {
  EXPECT_EQ(Newest(), "none");
  for (const char* step : {"1000", "200", "90"})
    SaveAsTrainer(std::string("out/checkpoint-") + step);
  Write("out/checkpoint-best/model.safetensors");
  EXPECT_EQ(Newest(), "out/checkpoint-1000");
}

TEST_F(CheckpointsTest, SkipsEachWayInWhichTheTrainerIsCutShort) {
  Write("checkpoint-2/config.json", "{}");
  EXPECT_EQ(Newest(), "none");
  SaveAsTrainer("checkpoint-1");
  SaveAsTrainer("checkpoint-3");
  Write("checkpoint-3/trainer_state.json", R"({"global_st)");
  SaveAsTrainer("checkpoint-4");
  Write("checkpoint-4/checkpoint-is-incomplete.txt", "saving");
  Write("checkpoint-5/model.safetensors", "weights");
  Write("checkpoint-5/optimizer.pt", "");
  ASSERT_OK(MakeDirectories(box_.Path("seed[0]/checkpoint-6")));
  EXPECT_EQ(Newest(), "checkpoint-1");
}

TEST_F(CheckpointsTest, AccelerateIsWholeOnceItsLastFilesAre) {
  Write("checkpoint-1/unet_ema/config.json", "{}");
  Write("checkpoint-1/optimizer.bin");
  EXPECT_EQ(Newest(), "none");
  Write("checkpoint-1/random_states_0.pkl");
  Write("checkpoint-1/custom_checkpoint_0.pkl");
  Write("checkpoint-2/unet_ema/config.json", "{}");
  Write("checkpoint-2/optimizer.bin");
  Write("checkpoint-2/random_states_0.pkl");
  EXPECT_EQ(Newest(), "checkpoint-1");
  Write("checkpoint-2/custom_checkpoint_0.pkl");
  EXPECT_EQ(Newest(), "checkpoint-2");
}

TEST_F(CheckpointsTest, AnUnknownLayoutMustHaveAsManyFilesAsTheOneBefore) {
  Write("checkpoint-1/model.pt");
  Write("checkpoint-1/optimizer.pt");
  Write("checkpoint-2/model.pt");
  EXPECT_EQ(Newest(), "checkpoint-1");
}

TEST_F(CheckpointsTest, ASingleFileMustNotBeTorn) {
  for (const std::string name :
       {"checkpoints/latest.ckpt", "logs/version_0/checkpoints/last.ckpt"}) {
    Write(name);
    EXPECT_EQ(Newest(), name);
    Write(name, kTornZip);
    EXPECT_EQ(Newest(), "none");
  }
}

TEST_F(CheckpointsTest, FollowsLerobotsLinkOnlyOnceItExists) {
  Write("out/checkpoints/000100/pretrained_model/train_config.json", "{}");
  EXPECT_EQ(Newest(), "none");
  ASSERT_EQ(symlink("000100", box_.Path("seed[0]/out/checkpoints/last").c_str()), 0);
  EXPECT_EQ(Newest(), "out/checkpoints/last");
}

TEST_F(CheckpointsTest, APatternReplacesTheKnownLayouts) {
  SaveAsTrainer("checkpoint-1");
  EXPECT_EQ(Newest("saves/step_*.pt"), "none");
  Write("saves/step_0100.pt");
  Write("saves/step_99.pt");
  Write("saves/step_200.pt", kTornZip);
  EXPECT_EQ(Newest("./saves/step_*.pt"), "saves/step_0100.pt");
}

}  // namespace
}  // namespace seedbed
