// A coordinator and three workers, each in a network namespace, joined by a bridge.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "tests/cluster/lab.h"

namespace seedbed {
namespace {

class ClusterNetwork : public Lab {
 protected:
  void SetUp() override {
    if (box_.Run({"sh", "-c", "ip netns add " + stem_ + "hub"}).exit_code != 0) {
      GTEST_SKIP() << "making network namespaces takes root and iproute2";
    }
    Ip("ip -n @hub link add lan type bridge; ip -n @hub addr add 10.77.0.1/24 dev lan;"
       "ip -n @hub link set lan up; ip -n @hub link set lo up;"
       "for n in 2 3 4; do ip netns add @$n;"
       "  ip -n @hub link add to$n type veth peer name eth0 netns @$n;"
       "  ip -n @hub link set to$n master lan up;"
       "  ip -n @$n addr add 10.77.0.$n/24 dev eth0; ip -n @$n link set eth0 up; ip -n @$n link "
       "set lo up;"
       "done");
  }

  void TearDown() override {
    if (!IsSkipped()) Ip("for n in hub 2 3 4; do ip netns delete @$n; done");
  }

  void Ip(const std::string& script) {
    EXPECT_THAT(box_.Run({"sh", "-ec", absl::StrReplaceAll(script, {{"@", stem_}})}),
                ExitsSaying(0, ""));
  }
  Words On(const std::string& host) const { return {"ip", "netns", "exec", stem_ + host}; }
  std::unique_ptr<Process> OnHub(Words args) {
    const Words prefix = On("hub");
    args.insert(args.begin(), SeedbedPath());
    args.insert(args.begin(), prefix.begin(), prefix.end());
    return box_.StartProgram(args);
  }
  Json StateOfFirstWorker() {
    return ParseJson(OnHub({"workers", "--json"})->Wait().out)["workers"].at(0)["state"];
  }

  const std::string stem_ = "seedbed-" + RandomId() + "-";
};

TEST_F(ClusterNetwork, ALinkIsCutForLongerThanTheTimeoutAndHealed) {
  StartCoordinator({"--listen", "10.77.0.1:7420", "--worker-timeout", "4"}, On("hub"));
  for (const char* host : {"2", "3", "4"})
    StartWorker(absl::StrCat("w", host), {"--cpus", "1"}, On(host));
  const auto run = OnHub(RunArgs({"--seeds", "1-4"}));
  for (int index = 0; index < 3; ++index)
    ASSERT_TRUE(Eventually([&] { return !Starts(index).empty(); }));

  Ip("ip -n @hub link set to2 down");
  ASSERT_TRUE(Eventually([&] { return StateOfFirstWorker() == "lost"; }));
  Ip("ip -n @hub link set to2 up");
  ASSERT_TRUE(Eventually([&] { return StateOfFirstWorker() == "ready"; }));
  ExpectUndisturbed(*run, 4);
}

}  // namespace
}  // namespace seedbed
