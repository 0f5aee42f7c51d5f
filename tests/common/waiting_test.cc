#include "common/base/waiting.h"

#include <atomic>
#include <latch>
#include <mutex>
#include <string>
#include <vector>

#include "common/base/glance.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

std::mutex announced_mutex;
std::vector<std::string> announced;

TEST(WaitingTest, OnlyLongWaitsAreAnnouncedAndThoseOfAKindOnce) {
  SetWaitAnnouncer([](absl::string_view line) {
    const std::lock_guard lock(announced_mutex);
    announced.emplace_back(line);
  });
  {
    const Waiting brief("nothing");
  }
  const Waiting first(kFileSystemAt, "/a");
  const Waiting second(kFileSystemAt, "/b");
  Waiting work("the folders");
  work.Advance(5);
  EXPECT_TRUE(Eventually([] {
    const std::lock_guard lock(announced_mutex);
    return announced.size() >= 2;
  }));
  SetWaitAnnouncer(nullptr);
  EXPECT_THAT(announced, ::testing::ElementsAre("waiting for the file system at /a",
                                                "waiting for the folders: 1 of 5"));
}

TEST(WaitingTest, WorkWhoseFirstStepIsSlowStillShowsProgress) {
  static std::atomic<int> lines = 0;
  static std::atomic<bool> counted = false;
  SetWaitAnnouncer([](absl::string_view line) {
    counted = line == "waiting for slow work: 1 of 2";
    ++lines;
  });
  Waiting work("slow work");
  EXPECT_TRUE(Eventually([] { return lines > 0; }));
  work.Advance(2);
  EXPECT_TRUE(Eventually([] { return counted.load(); }));
  SetWaitAnnouncer(nullptr);
}

TEST(GlanceTest, OneThatHangsHoldsUpOnlyItsKey) {
  const auto gate = std::make_shared<std::latch>(1);
  Glance<int> hung("a", [gate] {
    gate->wait();
    return 1;
  });
  Glance<int> behind("a", [] { return 2; });
  EXPECT_EQ(Glance<int>("b", [] { return 3; }).Await(kNever), 3);
  EXPECT_EQ(hung.Await(SteadyMs()), std::nullopt);
  gate->count_down();
  EXPECT_EQ(behind.Await(kNever), 2);
}

}  // namespace
}  // namespace seedbed
