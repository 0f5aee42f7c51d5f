// Scheduler::CheckInvariants must be able to fail, so these tests give it states that are wrong.
#include "coordinator/core/scheduler.h"
#include "tests/coordinator/core/specs.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

class InvariantsDeathTest : public testing::Test {
 protected:
  // Two seeds are running, each on a GPU of its own.
  InvariantsDeathTest() {
    for (int id = 0; id < 2; ++id) {
      pb::TaskRow& task = run_.tasks.emplace_back();
      task.set_id(id);
      task.set_state(pb::STATE_RUNNING);
      task.add_parts()->set_worker("a");
      task.mutable_parts(0)->add_gpus(std::to_string(id));
    }
    Check();
  }

  void Check() {
    core::Scheduler(0, {.worker_timeout_ms = 1000}, {.runs = {run_}}).CheckInvariants();
  }

  core::RunChange run_{.plan = std::make_shared<const Plan>(MakeSpec({.gpu_millis = 1000}))};
};

TEST_F(InvariantsDeathTest, CatchesTwoSeedsOnOneWholeGpu) {
  run_.tasks[1].mutable_parts(0)->set_gpus(0, "0");
  EXPECT_DEATH(Check(), "a overbooks GPU 0");
}

TEST_F(InvariantsDeathTest, CatchesARunningTaskWithNoLivePart) {
  run_.tasks[1].clear_parts();
  EXPECT_DEATH(Check(), "task 1 runs exactly while it has a live part");
}

TEST_F(InvariantsDeathTest, CatchesAnEndedRunThatStillRuns) {
  run_.row.set_state(pb::STATE_FAILED);
  EXPECT_DEATH(Check(), "an ended run has a running task");
}

}  // namespace
}  // namespace seedbed
