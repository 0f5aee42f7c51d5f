// Planning for a cluster: a real coordinator on loopback.
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ClusterPlanTest : public PlanTest {
 protected:
  void SetUp() override {
    coordinator_ = Start({"coordinator", "--listen=127.0.0.1:0", "--http=off"});
    ASSERT_TRUE(Eventually([&] { return Has("../home/access.json"); })) << coordinator_->Err();
  }

  // Returns once the coordinator knows it.
  std::unique_ptr<Process> StartWorker(const std::string& name, const Words& flags) {
    std::unique_ptr<Process> worker = Start(Words{"worker", "--name", name} + flags);
    EXPECT_TRUE(Eventually([&] {
      return Seedbed({"status", "--json"}).out.find('"' + name + '"') != std::string::npos;
    }));
    return worker;
  }

  std::unique_ptr<Process> coordinator_;
};

TEST_F(ClusterPlanTest, DefaultsFollowTheWorkersThatMayBeUsed) {
  std::string notes;
  const auto cpu_and_gpu_millis = [&](const Words& flags) {
    const ProcessResult result =
        Seedbed(Words{"run", "--dry-run", "--json"} + flags + Words{"--", "echo", "{seed}"});
    notes = result.err;
    const Json resources = ParseJson(result.out)["variants"].at(0)["resources"];
    return resources["cpu_millis"].Dump() + " " + resources["gpu_millis"].Dump();
  };
  EXPECT_EQ(cpu_and_gpu_millis({}), "7000 1000");
  EXPECT_THAT(notes, HasSubstr("the run waits"));

  const auto plain = StartWorker("plain", {"--cpus=64", "--gpus=0", "--label=kind=cpu"});
  EXPECT_EQ(cpu_and_gpu_millis({}), "1000 0");
  EXPECT_EQ(notes, "");
  const auto cards = StartWorker("cards", {"--cpus=8", "--gpus=2"});
  EXPECT_EQ(cpu_and_gpu_millis({}), "4000 1000");
  EXPECT_EQ(cpu_and_gpu_millis({"--require=kind=cpu"}), "1000 0");
}

TEST_F(ClusterPlanTest, RefusedSubmissionLeavesNothing) {
  Json access = ReadJson("../home/access.json");
  access.Set("token", absl::StripAsciiWhitespace(Read("../home/read.token")));
  Write("../read-only.json", access.Dump());
  const ProcessResult result =
      Seedbed({"run", "--access=../read-only.json", "--snapshot", "--", "echo", "{seed}"});
  EXPECT_EQ(result.exit_code, 3) << result;
  EXPECT_THAT(Tree(), ElementsAre());
}

TEST_F(ClusterPlanTest, ExecRunsOnAWorkerAndLeavesNothing) {
  const auto worker = StartWorker("node7", {"--cpus=1", "--gpus=0"});
  const ProcessResult result = Seedbed({"exec", "sh", "-c", "echo $SEEDBED_WORKER; exit 4"});
  EXPECT_EQ(result.exit_code, 4) << result;
  EXPECT_EQ(result.out, "node7\n");
  EXPECT_THAT(Tree(), ElementsAre());
}

}  // namespace
}  // namespace seedbed
