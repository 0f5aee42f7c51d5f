#include "common/os/signals.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <latch>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seedbed {
namespace {

bool IsReadable(int fd) {
  pollfd waiting = {fd, POLLIN, 0};
  return poll(&waiting, 1, 0) == 1;
}

TEST(SignalsTest, ASignalWaitsUntilItIsTaken) {
  SignalQueue signals({SIGUSR1, SIGUSR2});
  EXPECT_EQ(signals.Take(1), 0);
  raise(SIGUSR2);
  EXPECT_TRUE(IsSignalWaiting(SIGUSR2));
  EXPECT_FALSE(IsSignalWaiting(SIGUSR1));
  EXPECT_TRUE(IsReadable(signals.fd()));
  EXPECT_EQ(signals.Take(), SIGUSR2);
  EXPECT_FALSE(IsSignalWaiting(SIGUSR2));
  EXPECT_FALSE(IsReadable(signals.fd()));
  signals.Release();
}

TEST(SignalsTest, AnEarlierThreadPassesItsSignalOn) {
  std::latch held(1);
  std::thread earlier([&] {
    held.wait();
    raise(SIGUSR1);
  });
  SignalQueue signals({});
  signals.HoldInAllThreads(SIGUSR1);
  held.count_down();
  EXPECT_EQ(signals.Take(60'000), SIGUSR1);
  earlier.join();
  signals.Release();
}

TEST(SignalsDeathTest, ASignalThatWasNotTakenActsAtRelease) {
  const auto raise_then_release = [] {
    SignalQueue signals({});
    signals.HoldInAllThreads(SIGUSR1);
    raise(SIGUSR1);
    std::fputs("held", stderr);
    signals.Release();
  };
  EXPECT_EXIT(raise_then_release(), ::testing::KilledBySignal(SIGUSR1), "held");
}

TEST(SignalsDeathTest, SignalsStayHeldAfterDestruction) {
  const auto raise_afterwards = [] {
    {
      const SignalQueue signals({SIGUSR1});
    }
    raise(SIGUSR1);
    _exit(IsSignalWaiting(SIGUSR1) ? 0 : 1);
  };
  EXPECT_EXIT(raise_afterwards(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace seedbed
