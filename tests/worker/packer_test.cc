#include "worker/core/packer.h"

#include <map>
#include <string>
#include <vector>

#include "common/run/packing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/coordinator/core/specs.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// One card of 24 GiB. Each step returns the decisions that it led to, in words.
class PackerTest : public testing::Test {
 protected:
  using Said = std::vector<std::string>;
  static constexpr int64_t kGib = int64_t{1} << 30;

  struct Running {
    pb::Launch launch;
    int64_t step = 0;
    double cpu_time_s = 0;
  };

  PackerTest() {
    machine_.set_memory_bytes(100 * kGib);
    card().set_uuid("a");
    card().set_memory_bytes(24 * kGib);
    launch_.mutable_resources()->set_packing_group("r");
    launch_.mutable_resources()->set_cpu_millis(1000);
    launch_.add_gpus("0");
  }

  pb::Gpu& card() { return *machine_.mutable_gpus(0); }

  Said Start(int task, const std::string& variant = "") {
    launch_.mutable_key()->set_task(task);
    launch_.set_variant(variant);
    running_[task] = {launch_};
    return Take(packer_.OnStart(now_ms_, launch_, machine_));
  }

  Said End(int task, bool out_of_memory = false) {
    pb::AttemptReport report;
    *report.mutable_key() = running_.extract(task).mapped().launch.key();
    report.mutable_attempt()->set_outcome(out_of_memory ? pb::OUTCOME_FAILED
                                                        : pb::OUTCOME_SUCCEEDED);
    report.mutable_attempt()->set_out_of_gpu_memory(out_of_memory);
    return Take(packer_.OnEnd(now_ms_, report));
  }

  // Every seed makes that many steps a second; one of the variant "fast", ten times as many.
  Said Train(int64_t speed, int seconds = 100) {
    Said said;
    const auto add = [&](const Packer::Effects& effects) {
      for (std::string& line : Take(effects)) said.push_back(std::move(line));
    };
    for (int second = 0; second < seconds; ++second) {
      now_ms_ += 1000;
      GpuReading reading = {
          {{"a", 24 * kGib - foreign_bytes_ - std::ssize(running_) * gpu_bytes_}}};
      for (auto& [task, seed] : running_) {
        seed.step += speed * (seed.launch.variant() == "fast" ? 10 : 1);
        seed.cpu_time_s += cpus_;
        reading.bytes_by_pid[task] = gpu_bytes_;
        add(packer_.OnSeedReading(seed.launch.key(),
                                  {{now_ms_, seed.step, seed.cpu_time_s}, rss_, {task}, tasks_}));
      }
      reading.busy_percent_by_uuid["a"] = busy_percent_;
      pb::Resources unheld = Capacity(machine_);
      unheld.set_cpu_millis(unheld.cpu_millis() - 1000 * std::ssize(running_));
      if (driver_answers_) add(packer_.OnGpuReading(now_ms_, reading, machine_, unheld));
    }
    return said;
  }

  // Leaves that many running, each of which added a whole seed's progress, and room for one more.
  void FillTo(int seeds) {
    for (int task = 0; task < seeds; ++task) {
      Start(task);
      Train(100);
    }
    ASSERT_EQ(card().packing().seeds(), seeds + 1);
  }

  Said Take(const Packer::Effects& effects) {
    if (effects.publish) packer_.Publish(&machine_);
    Said said;
    for (const auto& [key, notes] : effects.notes) {
      if (notes.shared_gpu()) shared_[key.task()] = true;
      for (const pb::Packing& packing : notes.packings()) said.push_back(DescribePacking(packing));
    }
    for (const pb::Stop& eviction : effects.evictions) evicted_.push_back(eviction.key().task());
    return said;
  }

  Packer packer_{Packer::Options()};
  pb::Machine machine_ = MakeMachine("a", 8, 1);
  pb::Launch launch_;
  std::map<int, Running> running_;
  std::map<int, bool> shared_;
  std::vector<int> evicted_;
  int64_t now_ms_ = 0;
  // Of each seed.
  int64_t gpu_bytes_ = 2 * kGib;
  int64_t rss_ = kGib;
  double cpus_ = 1;
  int64_t foreign_bytes_ = 0;
  int64_t busy_percent_ = 20;
  int64_t tasks_ = 100;
  bool driver_answers_ = true;
};

TEST_F(PackerTest, AddsOneAtATimeWhileProgressRises) {
  EXPECT_THAT(Start(0), ElementsAre("GPU 0 may hold 1 seed: no speed has been measured on it yet"));
  EXPECT_THAT(Train(120, 30), IsEmpty());
  EXPECT_THAT(Train(120),
              ElementsAre("GPU 0 may hold 2 seeds: they would need 4 GiB of 24 GiB of GPU memory"));
  EXPECT_THAT(shared_, IsEmpty());
  Start(1);
  EXPECT_EQ(shared_.size(), 2);
  EXPECT_THAT(Train(90), ElementsAre(HasSubstr("3 seeds: its progress rose by 50%, and they")));
  Start(2);
  EXPECT_THAT(Train(60, 60), IsEmpty()) << "bad news is measured for longer";
  EXPECT_THAT(Train(60), ElementsAre("GPU 0 may hold 3 seeds: with the last that was added, its "
                                     "progress did not change"));
  EXPECT_THAT(Train(100, 1000), IsEmpty());
}

TEST_F(PackerTest, EvictsASeedThatSlowedTheCardAndNeverTriesAgain) {
  FillTo(1);
  Start(1);
  EXPECT_THAT(Train(40), ElementsAre(HasSubstr("1 seed: with the last that was added, its "
                                               "progress fell by 20%")));
  EXPECT_THAT(Train(40), IsEmpty()) << "it has its grace";
  End(1);
  EXPECT_THAT(Train(100, 1000), IsEmpty());
  EXPECT_THAT(evicted_, ElementsAre(1));
}

TEST_F(PackerTest, KeepsASeedThatGainsNothingIfItTookLongToMeasure) {
  FillTo(1);
  Start(1);
  driver_answers_ = false;
  Train(50, 700);
  driver_answers_ = true;
  EXPECT_THAT(Train(50), ElementsAre(HasSubstr("1 seed: with the last that was added")));
  EXPECT_THAT(evicted_, IsEmpty());
}

TEST_F(PackerTest, EvictsASeedThatGainsNothing) {
  FillTo(1);
  Start(1);
  EXPECT_THAT(Train(50), ElementsAre(HasSubstr("1 seed: with the last that was added")));
  EXPECT_THAT(evicted_, ElementsAre(1));
}

TEST_F(PackerTest, KeepsASeedThatWouldTakeLongerToRunAfterTheOthers) {
  FillTo(3);
  Start(3);
  EXPECT_THAT(Train(60), ElementsAre(HasSubstr("3 seeds: with the last that was added, its "
                                               "progress fell by 20%")));
  EXPECT_THAT(evicted_, IsEmpty());
}

TEST_F(PackerTest, SlowsSeedsOnlyALittleUntilOneHasShownItsPeakByEnding) {
  tasks_ = 10;
  FillTo(1);
  Start(1);
  EXPECT_THAT(Train(60), ElementsAre(HasSubstr("2 seeds: its progress rose by 20%, but until a "
                                               "seed has ended")));
  End(0);
  Start(2);
  EXPECT_THAT(Train(60), ElementsAre(HasSubstr("3 seeds")));
}

TEST_F(PackerTest, NeedsNoSuchCautionIfThePeakWasGiven) {
  tasks_ = 10;
  launch_.mutable_resources()->set_gpu_memory_bytes(3 * kGib);
  FillTo(1);
  Start(1);
  EXPECT_THAT(Train(60), ElementsAre(HasSubstr("3 seeds")));
}

TEST_F(PackerTest, NorIfTheFewSeedsThatAreLeftWouldAllFit) {
  tasks_ = 4;
  FillTo(1);
  Start(1);
  EXPECT_THAT(Train(60), ElementsAre(HasSubstr("3 seeds")));
}

TEST_F(PackerTest, ACardThatOneSeedKeepsBusyIsNotTried) {
  busy_percent_ = 97;
  Start(0);
  EXPECT_THAT(Train(100), ElementsAre("GPU 0 may hold 1 seed: one keeps it busy 97% of the time"));
}

TEST_F(PackerTest, AFasterVariantIsNoGain) {
  FillTo(1);
  Start(1, "fast");
  EXPECT_THAT(Train(50), ElementsAre(HasSubstr("1 seed: with the last that was added")));
}

TEST_F(PackerTest, ATrialWithNothingToCompareStartsOver) {
  FillTo(1);
  End(0);
  Start(1, "x");
  Start(2, "y");
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("1 seed: no speed has been measured")));
  End(1);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("2 seeds")));
}

TEST_F(PackerTest, ATrialIsGivenUpIfSeedsEndTooSoonToMeasureIt) {
  FillTo(1);
  Start(1);
  Train(30, 20);
  EXPECT_THAT(End(0), IsEmpty());
  Start(2);
  Train(30, 20);
  EXPECT_THAT(End(1), ElementsAre(HasSubstr("1 seed: the seed's metrics showed too few steps")));
  EXPECT_THAT(Train(100, 1000), IsEmpty());
}

TEST_F(PackerTest, TheLastFewSeedsJoinACardThatGetsNoFaster) {
  tasks_ = 5;
  FillTo(3);
  Start(3);
  EXPECT_THAT(Train(75), ElementsAre(HasSubstr("5 seeds: the last few seeds")));
  Start(4);
  EXPECT_THAT(Train(60), ElementsAre(HasSubstr("5 seeds: with the last that was added")));
}

TEST_F(PackerTest, LeavesOtherProgramsTheirGpuMemoryUntilTheyGo) {
  foreign_bytes_ = 19 * kGib;
  Start(0);
  EXPECT_THAT(Train(100), ElementsAre("GPU 0 may hold 1 seed: 2 would need 23 GiB of 24 GiB of GPU "
                                      "memory, which leaves no margin"));
  foreign_bytes_ = 0;
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("2 seeds")));
}

TEST_F(PackerTest, GoesByTheGpuMemoryThatWasAskedForIfThatIsMore) {
  launch_.mutable_resources()->set_gpu_memory_bytes(13 * kGib);
  Start(0);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("1 seed: 2 would need 26 GiB")));
}

TEST_F(PackerTest, StopsWhereTheCpusAreInUse) {
  cpus_ = 3.75;
  FillTo(1);
  Start(1);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("2 seeds: its progress rose by 100%, but with one "
                                                "more the machine would need 8.5 of 8 CPUs")));
}

TEST_F(PackerTest, StopsWhereTheMachinesMemoryHasNoMargin) {
  rss_ = 45 * kGib;
  Start(0);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("would need 90 GiB of 100 GiB of memory")));
}

TEST_F(PackerTest, LowersTheCountWhenSeedsGrow) {
  FillTo(2);
  gpu_bytes_ = 9 * kGib;
  EXPECT_THAT(Train(100, 1), ElementsAre(HasSubstr("2 seeds: 3 would need 27 GiB of 24 GiB")));
}

TEST_F(PackerTest, RunningOutOfMemoryLowersTheCountForTheRestOfTheGeneration) {
  FillTo(3);
  EXPECT_THAT(End(2, /*out_of_memory=*/true),
              ElementsAre(HasSubstr("2 seeds: a seed that shared")));
  EXPECT_THAT(Train(100, 1000), IsEmpty());
  EXPECT_THAT(End(1, /*out_of_memory=*/true), ElementsAre(HasSubstr("1 seed: a seed that shared")));
  End(0);
  launch_.mutable_key()->set_generation(1);
  Start(0);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("2 seeds")));
}

TEST_F(PackerTest, RunningOutOfMemoryTellsTheRunsOtherCardsWhatASeedNeeds) {
  FillTo(2);
  End(1, /*out_of_memory=*/true);
  End(0);
  card().set_name("1");
  launch_.set_gpus(0, "1");
  Start(2);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("GPU 1 may hold 1 seed: 2 would need 24 GiB")));
}

TEST_F(PackerTest, RemembersARunsCountWhileAnotherHasTheCard) {
  FillTo(1);
  End(0);
  launch_.mutable_resources()->set_packing_group("other");
  Start(7);
  EXPECT_EQ(card().packing().seeds(), 1);
  End(7);
  launch_.mutable_resources()->set_packing_group("r");
  Start(1);
  EXPECT_EQ(card().packing().group(), "r");
  EXPECT_EQ(card().packing().seeds(), 2);
}

TEST_F(PackerTest, SeedsThatASuccessorAdoptsAreLeftToEndBeforeItMeasures) {
  for (int task = 0; task < 3; ++task) Start(task);
  EXPECT_THAT(Train(100, 700), IsEmpty());
  EXPECT_THAT(End(0), IsEmpty());
  End(1);
  EXPECT_THAT(Train(100), ElementsAre(HasSubstr("2 seeds")));
}

TEST_F(PackerTest, AnExclusiveCardHoldsOne) {
  card().set_exclusive(true);
  EXPECT_THAT(Start(0), ElementsAre(HasSubstr("1 seed: it admits one process")));
  EXPECT_THAT(Train(100), IsEmpty());
}

TEST_F(PackerTest, ADriverThatStopsAnsweringLeavesItAtOne) {
  driver_answers_ = false;
  Start(0);
  EXPECT_THAT(Train(100, 700), ElementsAre(HasSubstr("1 seed: nvidia-smi does not tell")));
}

TEST(PaceTest, MeasuresBetweenAdvancesAndStartsOverWhenTheStepGoesBack) {
  Pace pace;
  for (int second = 0; second <= 95; ++second)
    pace.Add({second * 1000, second / 30 * 600, 2.0 * second});
  ASSERT_TRUE(pace.Spans(60'000));
  EXPECT_EQ(pace.steps_per_s(), 20);
  EXPECT_EQ(pace.cpu_millis(), 2000);
  pace.Add({96'000, 5});
  EXPECT_FALSE(pace.training());
  EXPECT_FALSE(pace.Spans(1));
}

}  // namespace
}  // namespace seedbed
