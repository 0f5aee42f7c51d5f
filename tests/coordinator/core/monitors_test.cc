#include <algorithm>
#include <deque>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tests/coordinator/core/scenario.h"

namespace seedbed {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr int kManyVariants = 50;

pb::RunSpec WithBuiltinMonitors(const Sweep& sweep) {
  pb::RunSpec spec = MakeSpec(sweep);
  for (pb::Variant& variant : *spec.mutable_variants())
    variant.mutable_monitor()->set_builtin(true);
  return spec;
}

// Plays a worker on which seeds end at once, and last passes only when nothing else is left to do.
class MonitorsTest : public ::testing::Test {
 protected:
  MonitorsTest() { s.Join("a", 2); }

  // Obeys `first` and all that follows from it, but lets only that many seeds end.
  void Play(const Scenario::Lines& first, int seeds = 1000) {
    Hear(first);
    while ((seeds > 0 && !seeds_.empty()) || !finishing_.empty()) {
      std::deque<std::string>& tasks = seeds-- > 0 && !seeds_.empty() ? seeds_ : finishing_;
      const std::string task = tasks.front();
      tasks.pop_front();
      live_ -= absl::EndsWith(task, "metrics");
      Hear(s.Succeed(task));
    }
  }

  void Hear(const Scenario::Lines& lines) {
    for (const std::string& line : lines) {
      const std::vector<std::string> words = absl::StrSplit(line, ' ');
      if (words[0] == "finish") finishing_.push_back(words[1]);
      if (words[0] != "start") continue;
      if (absl::EndsWith(words[1], "metrics")) {
        most_live = std::max(most_live, ++live_);
        Hear(s.Started(words[1]));
      } else {
        seeds_.push_back(words[1]);
      }
    }
  }

  // The monitors that have run once, and well.
  int64_t Succeeded() const {
    const pb::Run record = s.Record();
    return std::ranges::count_if(record.tasks(), [](const pb::Task& task) {
      return task.kind() == pb::KIND_MONITOR && task.state() == pb::STATE_SUCCEEDED &&
             task.attempts_size() == 1;
    });
  }

  Scenario s;
  int most_live = 0;

 private:
  std::deque<std::string> seeds_;
  std::deque<std::string> finishing_;
  int live_ = 0;
};

TEST_F(MonitorsTest, AnOrdinarySweepIsWatchedFromItsFirstSeeds) {
  Play(s.Submit(WithBuiltinMonitors({.seeds = 3, .variants = 32})), 32);
  EXPECT_EQ(most_live, 32);
}

TEST_F(MonitorsTest, ManyVariantsAreWatchedFromTheirLastSeedsAndAllGetALastPass) {
  Play(s.Submit(WithBuiltinMonitors({.seeds = 2, .variants = kManyVariants})), kManyVariants - 2);
  EXPECT_EQ(most_live, 0);
  Play({}, 1);
  EXPECT_EQ(most_live, 1);
  Play({});
  EXPECT_EQ(most_live, 4);
  EXPECT_EQ(Succeeded(), kManyVariants);
  EXPECT_EQ(s.Record().state(), pb::STATE_SUCCEEDED);
}

TEST_F(MonitorsTest, APoolThatRunsManyVariantsAtOnceWatchesThemAll) {
  Play(s.Submit(WithBuiltinMonitors({.seeds = 3, .variants = kManyVariants})), 10);
  Play(s.Join("b", kManyVariants), 0);
  EXPECT_EQ(most_live, kManyVariants);
}

TEST_F(MonitorsTest, ACancelledRunGivesEachVariantThatBeganALastPass) {
  Play(s.Submit(WithBuiltinMonitors({.seeds = 2, .variants = kManyVariants})), 38);
  Play(s.Cancel("r"));
  EXPECT_EQ(most_live, 4);
  EXPECT_EQ(Succeeded(), 40);
  EXPECT_EQ(s.Record().state(), pb::STATE_CANCELLED);
}

TEST_F(MonitorsTest, AStoppingRuleOverManyVariantsEndsWithTheirLastPasses) {
  pb::RunSpec spec = WithBuiltinMonitors({.seeds = 1, .variants = kManyVariants});
  spec.mutable_stopping_rule()->set_until_decided(true);
  Play(s.Submit(spec));
  s.Restart();
  s.Join("a", 2);
  Play(s.Do(core::Decided{.run_id = "r", .batches = 1}));
  EXPECT_EQ(most_live, 4);
  EXPECT_EQ(Succeeded(), kManyVariants);
  EXPECT_EQ(s.Record().state(), pb::STATE_SUCCEEDED);
}

TEST_F(MonitorsTest, ACommandThatStartsLateGetsASecondBeforeItsSignal) {
  s.Submit({.seeds = 1, .variants = kManyVariants, .monitor = true});
  s.Succeed("r/x/train_0");
  EXPECT_THAT(s.Started("r/x/metrics"), IsEmpty());
  EXPECT_THAT(s.Pass(999), IsEmpty());
  EXPECT_THAT(s.Pass(1), ElementsAre("finish r/x/metrics"));
}

TEST_F(MonitorsTest, ACommandHoldsNoSlot) {
  pb::RunSpec spec = MakeSpec({.seeds = 2, .variants = 2, .monitor = true});
  for (pb::Variant& variant : *spec.mutable_variants()) {
    variant.mutable_monitor_resources()->set_cpu_millis(1000);
  }
  EXPECT_THAT(s.Submit(spec), Contains("start r/y/metrics on a"));
  EXPECT_THAT(s.Succeed("r/x/train_0"), ElementsAre("start r/x/train_1 on a"));
  EXPECT_EQ(s.pool().Workers()[0].used().cpu_millis(), 2000);
}

TEST_F(MonitorsTest, OneWhoseSeedsWereAllRefusedIsFinishedAfterARestart) {
  s.Submit({.seeds = 1, .monitor = true});
  s.Refuse("r/train_0");
  s.Restart();
  s.Cancel("r");
  EXPECT_THAT(s.Join(MakeMachine("a", 2, 0), {"r/metrics"}), ElementsAre("finish r/metrics"));
}

TEST_F(MonitorsTest, TheRunWaitsForARefusedLastPassButNotForEver) {
  s.Submit({.seeds = 1, .monitor = true});
  s.Succeed("r/train_0");
  int tries = 1;
  for (; s.Refuse("r/metrics").empty(); ++tries) {
    ASSERT_THAT(s.Pass(6000), ElementsAre("start r/metrics on a"));
    ASSERT_LT(tries, 20);
  }
  EXPECT_GT(tries, 1);
  EXPECT_EQ(s.Record().state(), pb::STATE_SUCCEEDED);
}

}  // namespace
}  // namespace seedbed
