// Host names that only NSS knows, or that have an address which drops packets. Each test has
// namespaces of its own, in which no name server can be reached.

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "common/os/files.h"
#include "tests/cluster/lab.h"

namespace seedbed {
namespace {

class HostNames : public Lab {
 protected:
  void SetUp() override {
    if (unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWNS) != 0) {
      GTEST_SKIP() << "making namespaces takes root";
    }
    box_.Write("hosts", "127.0.0.1 localhost\n10.77.0.9 two-homed\n10.77.0.1 two-homed\n");
    box_.Write("nsswitch.conf", "hosts: files myhostname dns\n");
    ASSERT_THAT(box_.Run({"sh", "-ec", R"(
      mount --make-rprivate /
      mount --bind hosts /etc/hosts
      mount --bind nsswitch.conf /etc/nsswitch.conf
      hostname unlisted
      ip link set lo up
      ip link add lan type veth peer name void
      ip address add 10.77.0.1/24 dev lan
      ip link set lan up; ip link set void up
      ip neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev lan)"}),
                ExitsWith(0));
  }

  // For the tests that follow in this process.
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_THAT(box_.Run({"umount", "--lazy", "/etc/hosts", "/etc/nsswitch.conf"}), ExitsWith(0));
    for (const Fd& home : homes_) EXPECT_EQ(setns(home.get(), 0), 0);
  }

  const Fd homes_[2] = {OpenFile("/proc/self/ns/net", O_RDONLY).value(),
                        OpenFile("/proc/self/ns/uts", O_RDONLY).value()};
};

TEST_F(HostNames, ListeningOnANameThatOnlyNssKnowsIsNoCrash) {
  const std::optional<std::string> module = GetEnv("SEEDBED_TEST_NSS_MODULES");
  if (!module) GTEST_SKIP() << "needs libnss_myhostname.so.2 in SEEDBED_TEST_NSS_MODULES";
  box_.SetEnv("LD_LIBRARY_PATH", *module);
  ASSERT_THAT(box_.Run({"getent", "hosts", "unlisted"}), ExitsWith(0));
  if (box_.Run({"ldd", SeedbedPath()}).out.find("libc.so") != std::string::npos) {
    GTEST_SKIP() << "SEEDBED_TEST_NSS_MODULES can harm only a static program";
  }
  for (const char* flag : {"--listen", "--http"}) {
    EXPECT_THAT(box_.Seedbed({"coordinator", flag, "unlisted:7420"}),
                ExitsSaying(2, "neither /etc/hosts nor DNS knows the name 'unlisted'"));
  }
}

TEST_F(HostNames, WorkersFallBackOnTheCoordinatorsAddresses) {
  ASSERT_NO_FATAL_FAILURE(StartCoordinator({"--listen", "0.0.0.0:7420"}));
  EXPECT_EQ(ReadOwnAccess().address, "unlisted:7420");
  EXPECT_THAT(ReadOwnAccess().fallback_addresses, testing::Contains("10.77.0.1:7420"));
  StartWorker("w");
  EXPECT_THAT(box_.Seedbed({"workers", "--address", "nowhere:7420"}),
              ExitsSaying(3, "--advertise"));
}

TEST_F(HostNames, AnAddressThatDropsPacketsIsNotWaitedFor) {
  ASSERT_NO_FATAL_FAILURE(StartCoordinator({"--listen", "10.77.0.1:7420"}));
  // More of them than a call's deadline would allow for, one after another.
  Access access = ReadOwnAccess();
  access.address = "nowhere:7420";
  access.fallback_addresses = {"10.77.0.9:1", "10.77.0.9:2", "10.77.0.9:3", "10.77.0.1:7420"};
  ASSERT_OK(WriteAccess(box_.Path("access.json"), access));
  EXPECT_THAT(box_.Seedbed({"workers", "--access", "access.json"}), ExitsWith(0));
  EXPECT_THAT(box_.Seedbed({"workers", "--address", "two-homed:7420"}), ExitsWith(0));
}

}  // namespace
}  // namespace seedbed
