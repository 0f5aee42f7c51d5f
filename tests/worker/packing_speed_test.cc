// How soon --num-gpus auto ends a run on simulated cards, against every fixed packing. The figures
// that it prints are those of docs/packing.md.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/worker/simulated_cards.h"

namespace seedbed {
namespace {

// No run is to take this many times as long as with one seed a card.
constexpr double kTooSlow = 1.05;

struct PackingCase {
  std::string name;
  Workload workload;
  // The most that it may take, as a multiple of the best fixed packing's time.
  double of_best = 1.15;
  uint32_t runs = 3;
};

void PrintTo(const PackingCase& it, std::ostream* out) { *out << it.name; }

class PackingSpeedTest : public testing::TestWithParam<PackingCase> {};

TEST_P(PackingSpeedTest, IsNearTheBestFixedPackingAndNeverMuchSlowerThanOneACard) {
  const Workload& workload = GetParam().workload;
  const double one = Play(workload, 1, 0).seconds;
  double best = one;
  int best_count = 1;
  for (int count = 2; count <= 12; ++count) {
    const double seconds = Play(workload, count, 0).seconds;
    if (seconds < best) best_count = count;
    best = std::min(best, seconds);
  }
  Playthrough worst;
  for (uint32_t noise = 1; noise <= GetParam().runs; ++noise) {
    const Playthrough played = Play(workload, 0, noise);
    if (played.seconds > worst.seconds) worst = played;
  }
  std::cout << absl::StrFormat(
      "%s: best %d, most %d, crowded out %d, evicted %d, %.2f of best, %.2f of one\n",
      GetParam().name, best_count, worst.most_on_a_card, worst.crowded_out, worst.evicted,
      worst.seconds / best, worst.seconds / one);
  EXPECT_LE(worst.seconds, GetParam().of_best * best);
  EXPECT_LT(worst.seconds, kTooSlow * one);
}

INSTANTIATE_TEST_SUITE_P(
    Seeds, PackingSpeedTest,
    testing::Values(
        PackingCase{"Small", {}}, PackingCase{"Middling", {.gpu_share = 0.35, .gpu_gib = 2}},
        PackingCase{"CpuBound", {.cpus = 3, .machine_cpus = 16}},
        PackingCase{"MemoryBound", {.gpu_gib = 7}},
        PackingCase{"MemoryBoundInAContainer", {.gpu_gib = 7, .lists_processes = false}},
        PackingCase{"GrowsLate", {.gpu_gib = 2, .late_gpu_gib = 7}},
        PackingCase{"GrowsToAWholeCard", {.gpu_gib = 2, .late_gpu_gib = 20}},
        PackingCase{"FillsItsCard", {.gpu_share = 1, .gpu_gib = 4}},
        PackingCase{"FillsItsCardUnseen", {.gpu_share = 1, .gpu_gib = 4, .tells_use = false}},
        PackingCase{"HatesCompany", {.gpu_share = 0.7, .switching_cost = 0.5, .gpu_gib = 4}},
        PackingCase{"Thrashes", {.gpu_share = 0.7, .switching_cost = 1}}),
    testing::PrintToStringParamName());

// Where it is known to be further from the best, it must be no further than this.
INSTANTIATE_TEST_SUITE_P(Misses, PackingSpeedTest,
                         testing::Values(PackingCase{"Tiny", {.gpu_share = 0.05}, 1.2},
                                         PackingCase{
                                             "LeavesAStraggler", {.gpu_share = 0.25}, 1.3, 10},
                                         PackingCase{"LogsOnceAMinute", {.log_every_s = 60}, 1.35},
                                         PackingCase{"FitsWithNoMargin", {.gpu_gib = 7.8}, 1.5}),
                         testing::PrintToStringParamName());

// Plays workloads that are drawn at random.
class PackingSpeedSweepTest : public testing::Test {
 protected:
  static constexpr int kWorkloads = 200;

  double Between(double least, double most) {
    return least + (most - least) * static_cast<double>(random_() % 1001) / 1000;
  }
  int OneOf(const std::vector<int>& choices) { return choices[random_() % choices.size()]; }

  Workload Draw() {
    return {.gpu_share = Between(0.05, 1),
            .switching_cost = Between(0, OneOf({0, 1}) == 0 ? 0.05 : 2),
            .cpus = Between(1, 4),
            .machine_cpus = OneOf({8, 16, 32}),
            .gpu_gib = Between(0.5, OneOf({3, 12})),
            .log_every_s = OneOf({1, 5, 20, 60}),
            .lists_processes = random_() % 4 > 0,
            .tells_use = random_() % 4 > 0};
  }

  void PlayMany(const std::function<void(Workload&)>& edit) {
    for (int i = 0; i < kWorkloads; ++i) {
      Workload workload = Draw();
      edit(workload);
      const double of_one = Play(workload, 0, random_()).seconds / Play(workload, 1, 0).seconds;
      worst_ = std::max(worst_, of_one);
      too_slow_ += of_one >= kTooSlow;
    }
    std::cout << absl::StrFormat("%d too slow, at worst %.3f of one\n", too_slow_, worst_);
  }

  std::mt19937 random_{24};
  double worst_ = 0;
  int too_slow_ = 0;
};

TEST_F(PackingSpeedSweepTest, SeedsOfSteadyMemoryAreNeverMuchSlowerThanOneACard) {
  PlayMany([](Workload&) {});
  EXPECT_EQ(too_slow_, 0);
}

// Until they grow, they look like the seeds that gain most from packing, so some runs must lose.
TEST_F(PackingSpeedSweepTest, SeedsThatGrowAreSeldomMuchSlowerThanOneACard) {
  PlayMany([&](Workload& workload) {
    workload.late_gpu_gib = Between(workload.gpu_gib, 23.5);
    workload.grows_at = Between(0.1, 0.95);
  });
  EXPECT_LE(too_slow_, kWorkloads * 3 / 100);
  EXPECT_LT(worst_, 1.15);
}

TEST_F(PackingSpeedSweepTest, SoAreSmallSeedsThatGrowToMostOfACard) {
  PlayMany([&](Workload& workload) {
    workload.gpu_share = Between(0.05, 0.6);
    workload.switching_cost = Between(0, 0.03);
    workload.gpu_gib = Between(0.5, 3);
    workload.late_gpu_gib = Between(12, 23.5);
    workload.grows_at = Between(0.3, 0.95);
  });
  EXPECT_LE(too_slow_, kWorkloads * 3 / 100);
  EXPECT_LT(worst_, 1.15);
}

// A harmful trial then takes up much of a seed's life.
TEST_F(PackingSpeedSweepTest, SeedsThatSeldomLogLoseOnlyTheirFirstRounds) {
  PlayMany([&](Workload& workload) { workload.log_every_s = OneOf({120, 240, 360, 480}); });
  EXPECT_LT(worst_, 1.25);
}

TEST(PackingWithoutMeasurementsTest, StaysAtOneACardAndSaysWhy) {
  const auto expect = [](const Workload& workload, pb::Packing::Cause cause) {
    const Playthrough played = Play(workload, 0, 1);
    EXPECT_EQ(played.most_on_a_card, 1);
    ASSERT_FALSE(played.decisions.empty());
    EXPECT_EQ(played.decisions.back().cause(), cause);
  };
  expect({.tells_memory = false}, pb::Packing::CAUSE_NO_GPU_READINGS);
  expect({.logs_steps = false}, pb::Packing::CAUSE_NO_PROGRESS);
}

}  // namespace
}  // namespace seedbed
