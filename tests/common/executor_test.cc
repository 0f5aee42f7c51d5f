#include "common/base/executor.h"

#include <latch>
#include <numeric>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

constexpr int64_t kAnHourMs = 3'600'000;

// A job that hangs until it is let go. Declare it before the executor, which must end first.
class HungJob {
 public:
  void StartOn(KeyedExecutor& executor, const std::string& key) {
    ASSERT_TRUE(executor.Post(key, [this] {
      started_.count_down();
      let_go_.wait();
    }));
    started_.wait();
  }
  void LetGo() { let_go_.count_down(); }

 private:
  std::latch started_{1};
  std::latch let_go_{1};
};

TEST(ExecutorTest, RunsEachKeysJobsInOrder) {
  std::vector<int> expected(300);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<std::vector<int>> seen(5);
  KeyedExecutor executor({.threads = 3});
  for (const int job : expected) {
    for (size_t key = 0; key < seen.size(); ++key) {
      ASSERT_TRUE(executor.Post(std::to_string(key), [&, key, job] { seen[key].push_back(job); }));
    }
  }
  executor.AwaitIdle();
  EXPECT_THAT(seen, ::testing::Each(expected));
}

TEST(ExecutorTest, AHungJobHoldsUpOnlyItsOwnKey) {
  HungJob hung;
  std::latch same_key(1);
  std::latch other_key(1);
  KeyedExecutor executor;
  hung.StartOn(executor, "a");
  EXPECT_TRUE(executor.Post("a", [&] { same_key.count_down(); }));
  EXPECT_TRUE(executor.Post("b", [&] { other_key.count_down(); }));
  other_key.wait();
  EXPECT_FALSE(same_key.try_wait());
  hung.LetGo();
  same_key.wait();
}

TEST(ExecutorTest, RefusesJobsBeyondItsLimits) {
  HungJob hung;
  std::string ran;
  KeyedExecutor executor({.threads = 1, .keys = 2, .jobs_per_key = 1});
  hung.StartOn(executor, "a");
  EXPECT_TRUE(executor.Post("a", [&] { ran += 'a'; }));
  EXPECT_FALSE(executor.Post("a", [&] { ran += 'x'; }));
  EXPECT_TRUE(executor.Post("b", [&] { ran += 'b'; }));
  EXPECT_FALSE(executor.Post("c", [&] { ran += 'x'; }));
  hung.LetGo();
  executor.AwaitIdle();
  EXPECT_THAT(ran, ::testing::UnorderedElementsAre('a', 'b'));
}

TEST(ExecutorTest, ScheduleReplacesTheWaitingJobAtTheEarlierTime) {
  HungJob hung;
  std::string ran;
  KeyedExecutor executor;
  hung.StartOn(executor, "a");
  executor.Schedule("a", 0, [&] { ran += '1'; });
  executor.Schedule("a", kAnHourMs, [&] { ran += '2'; });
  hung.LetGo();
  executor.AwaitIdle();
  executor.Schedule("a", kAnHourMs, [&] { ran += '3'; });
  executor.Schedule("a", 0, [&] { ran += '4'; });
  executor.AwaitIdle();
  EXPECT_EQ(ran, "24");
}

TEST(ExecutorTest, ADelayedJobHoldsUpNoOtherKey) {
  std::latch other_key(1);
  KeyedExecutor executor({.threads = 1});
  executor.Schedule("a", kAnHourMs, [] { ADD_FAILURE() << "ran early"; });
  ASSERT_TRUE(executor.Post("b", [&] { other_key.count_down(); }));
  other_key.wait();
}

TEST(ExecutorTest, CloseDropsWaitingJobsAndReportsAHungOne) {
  HungJob hung;
  KeyedExecutor executor;
  hung.StartOn(executor, "a");
  const auto never = [] { ADD_FAILURE() << "ran after Close"; };
  EXPECT_TRUE(executor.Post("a", never));
  EXPECT_FALSE(executor.Close(0));
  EXPECT_FALSE(executor.Post("b", never));
  executor.Schedule("b", 0, never);
  hung.LetGo();
  EXPECT_TRUE(executor.Close(kAnHourMs));
}

}  // namespace
}  // namespace seedbed
