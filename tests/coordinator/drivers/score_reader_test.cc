#include <utility>

#include "coordinator/drivers/stopping/readings.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed::sequential {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

TEST(ScoreReader, WaitsForALateFileButNotForEver) {
  const Sandbox box;
  pb::RunSpec spec = MakeSpec({.seeds = 2});
  spec.mutable_stopping_rule()->set_key("score");
  spec.set_dir(box.Path("run"));
  RunView run(std::move(spec));
  for (const int id : {0, 1}) {
    pb::TaskRow row;
    row.set_id(id);
    row.set_state(pb::STATE_SUCCEEDED);
    run.Set(std::move(row));
  }
  ScoreReader reader(1000);
  EXPECT_EQ(reader.Read(run, 5000), nullptr);
  box.Write("run/train_0/metrics.jsonl", "{\"score\": 7}\n");
  EXPECT_EQ(reader.Read(run, 5999), nullptr);
  const Readings* readings = reader.Read(run, 6000);
  ASSERT_NE(readings, nullptr);
  EXPECT_THAT(readings->scores[0], ElementsAre(7, ::testing::IsNan()));
  EXPECT_THAT(readings->gaps[0], ElementsAre(Pair(1, "train_1 (seed 1) logged no score")));
}

}  // namespace
}  // namespace seedbed::sequential
