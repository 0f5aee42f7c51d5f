#include "worker/workspace/travel.h"

#include <map>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

TEST(TravelTest, LogsAndMetricsGoAsTheyGrowAndStateDoesNot) {
  pb::Launch launch;
  launch.set_checkpoint_pattern("saves/*");
  for (const char* path : {"m.jsonl", "logs.json.txt", "metrics.json", "v0/progress.txt", "a/b.csv",
                           "events.out.tfevents.1", "mlruns/0/x/metrics/loss", "ckpt_times.csv"}) {
    EXPECT_TRUE(GoesAsItGrows(launch, path)) << path;
  }
  for (const char* path :
       {"state.json", "progress.json", "catalog.json", "logs/step.txt", "model.pt",
        "checkpoint-5/log.jsonl", "last.ckpt/a.log", "saves/3/history.csv"}) {
    EXPECT_FALSE(GoesAsItGrows(launch, path)) << path;
  }
}

TEST(TravelTest, LeaveMatchesAtAnyDepthUnlessItHasASlash) {
  pb::Launch launch;
  for (const char* glob : {"*.tmp", "./a/cache/"}) launch.mutable_shipping()->add_leave(glob);
  for (const char* path : {"x.tmp", "b/x.tmp/y", "a/cache", "a/cache/z"}) {
    EXPECT_TRUE(StaysBehind(launch, path)) << path;
  }
  for (const char* path : {"x.tmpl", "b/a/cache", "a"}) {
    EXPECT_FALSE(StaysBehind(launch, path)) << path;
  }
}

class RestWatchTest : public ::testing::Test {
 protected:
  Inventory Look(int64_t now_ms, const std::map<std::string, int64_t>& sizes) {
    Inventory news;
    for (const auto& [path, bytes] : sizes) news[path].set_bytes(bytes);
    return watch_.Pick(now_ms, news, [](const std::string& path) { return path == "last.ckpt"; });
  }

  RestWatch watch_;
};

TEST_F(RestWatchTest, ACheckpointWaitsForWhatIsSavedAfterIt) {
  EXPECT_THAT(Look(5000, {{"last.ckpt", 9}}), IsEmpty());
  EXPECT_THAT(Look(5500, {{"last.ckpt", 9}, {"optimizer", 1}}), IsEmpty());
  EXPECT_THAT(Look(6200, {{"last.ckpt", 9}, {"optimizer", 9}}), IsEmpty());
  EXPECT_THAT(Look(7100, {{"last.ckpt", 9}, {"optimizer", 9}}), IsEmpty());
  EXPECT_THAT(Look(7200, {{"last.ckpt", 9}, {"optimizer", 9}}),
              ElementsAre(Key("last.ckpt"), Key("optimizer")));
}

TEST_F(RestWatchTest, AFileThatNeverRestsDelaysOnlyForAWhile) {
  EXPECT_THAT(Look(5000, {{"last.ckpt", 9}, {"buffer", 1}}), IsEmpty());
  EXPECT_THAT(Look(14'000, {{"last.ckpt", 9}, {"buffer", 2}}), IsEmpty());
  EXPECT_THAT(Look(15'000, {{"last.ckpt", 8}, {"buffer", 3}}), IsEmpty());
  EXPECT_THAT(Look(15'250, {{"last.ckpt", 8}, {"buffer", 4}}), ElementsAre(Key("last.ckpt")));
}

TEST_F(RestWatchTest, PartsOfASaveDoNotGoAheadOfItsCheckpoint) {
  for (int64_t now_ms = 5000; now_ms < 60'000; now_ms += 250) {
    ASSERT_THAT(Look(now_ms, {{"shard0", 9}, {"shard1", now_ms}}), IsEmpty());
  }
}

}  // namespace
}  // namespace seedbed
