#include "cli/follow/tables.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cli/follow/run_mirror.h"
#include "cli/follow/summary.h"
#include "common/rundir/run_view.h"
#include "tests/support/sandbox.h"

namespace seedbed::follow {
namespace {

pb::Task& AddSeed(pb::Run& run, pb::State state) {
  const int id = run.tasks_size();
  pb::Task& task = *run.add_tasks();
  task.set_id(id);
  task.set_name(absl::StrCat("train_", id));
  task.set_seed(100 + id);
  task.set_state(state);
  AddToCount(state, 1, run.mutable_counts());
  return task;
}

TEST(SeedTable, ShowsPlaceProgressMetricAndWhyASeedWaits) {
  const Sandbox box;
  box.Write("train_0/logs.json.txt", "{\"global_step\": 1, \"test/mean_score\": 0.5}\n");
  box.Write("stderr", "\rEpoch 3:  50%|#####     | 5/10 [00:05<00:07, 1it/s]");
  pb::Run run;
  run.set_waiting_for("1 GPU");
  pb::Task& running = AddSeed(run, pb::STATE_RUNNING);
  running.set_dir(box.Path("train_0"));
  running.set_stderr_path(box.Path("stderr"));
  running.add_attempts()->add_gpus("3");
  AddSeed(run, pb::STATE_FAILED).add_attempts()->set_reason("ran out of \x1b[2Jmemory");
  AddSeed(run, pb::STATE_PENDING);
  RunMirror mirror;
  mirror.Apply(run);

  EXPECT_THAT(
      SeedTable({}).Render(mirror, {.columns = 82}),
      ::testing::ElementsAre(
          "TASK     SEED  STATE    GPU  test/mean_score",
          "train_0  100   running  3    0.5000           ####----  50%  00:07 left  Epoch 3 5/10",
          "train_1  101   failed                         ran out of memory",
          "train_2  102   pending  waiting for 1 GPU"));
}

TEST(RunMirror, HighlightsWhatMattersAmongManySeeds) {
  pb::Run run;
  for (int id = 0; id < 10'000; ++id) {
    AddSeed(run, id == 7      ? pb::STATE_FAILED
                 : id < 5000  ? pb::STATE_SUCCEEDED
                 : id <= 5001 ? pb::STATE_RUNNING
                              : pb::STATE_PENDING);
  }
  RunMirror mirror;
  mirror.Apply(run);
  EXPECT_EQ(mirror.Highlights(6), (std::vector{7, 4998, 4999, 5000, 5001, 5002}));

  pb::Run update;
  *update.add_tasks() = run.tasks(5000);
  update.mutable_tasks(0)->set_state(pb::STATE_SUCCEEDED);
  EXPECT_EQ(mirror.Apply(update), std::vector{5000});
  EXPECT_EQ(mirror.Highlights(6), (std::vector{7, 4998, 4999, 5000, 5001, 5002}));
  EXPECT_EQ(mirror.seeds(pb::STATE_RUNNING), std::set{5001});
  EXPECT_EQ(RunMirror(mirror).TakeRecord().tasks_size(), 10'000);

  mirror.Trim(6);
  EXPECT_EQ(mirror.Highlights(6), (std::vector{7, 4998, 4999, 5000, 5001, 5002}));
  EXPECT_EQ(mirror.seeds(pb::STATE_SUCCEEDED).size(), 6);
}

TEST(Summary, GivesARepeatedTracebackOnceAndCountsTheRest) {
  pb::Run run;
  for (int id = 0; id < 5; ++id) {
    pb::Task& task = AddSeed(run, pb::STATE_FAILED);
    task.set_stderr_path(task.name() + ".stderr.txt");
    pb::Attempt& attempt = *task.add_attempts();
    attempt.set_worker("a");
    attempt.set_outcome(pb::OUTCOME_FAILED);
    attempt.set_reason("exited with status 1");
    attempt.add_stderr_tail(id == 2 ? "OSError" : "KeyError");
  }
  RunMirror mirror;
  mirror.Apply(run);
  EXPECT_EQ(DescribeFailures(mirror, {}), R"(train_0 (seed 100) failed: exited with status 1 (on a)
  | KeyError
  log  train_0.stderr.txt

train_1 (seed 101) failed: exited with status 1 (on a)
  log  train_1.stderr.txt

train_2 (seed 102) failed: exited with status 1 (on a)
  | OSError
  log  train_2.stderr.txt

and 2 more failed

)");
}

TEST(Summary, PointsToTheSeedThatTheReasonNames) {
  pb::Run run;
  run.set_id("r");
  run.set_state(pb::STATE_FAILED);
  run.set_reason("train_11 (seed 111) failed: exited with status 1");
  for (int id = 0; id < 20; ++id) AddSeed(run, pb::STATE_FAILED);
  RunMirror mirror;
  mirror.Apply(run);
  mirror.Trim(5);
  EXPECT_EQ(mirror.Failures(3), (std::vector{11, 0, 1}));
  EXPECT_THAT(DescribeFailures(mirror, {}), ::testing::StartsWith("train_11 "));
  EXPECT_THAT(SuggestCommands(mirror, {}), ::testing::HasSubstr("seedbed logs r train_11 "));
}

TEST(Summary, GivesAFailuresPeakMemory) {
  pb::Run run;
  pb::Attempt& attempt = *AddSeed(run, pb::STATE_FAILED).add_attempts();
  attempt.set_peak_rss_bytes(int64_t{30} << 30);
  attempt.set_peak_gpu_memory_bytes(512 << 20);
  RunMirror mirror;
  mirror.Apply(run);
  EXPECT_THAT(DescribeFailures(mirror, {}),
              ::testing::HasSubstr("\n  peak  30 GiB of memory, 512 MiB of GPU memory\n"));
}

TEST(PoolTable, PutsLiveRunsFirstAndCountsWhatIsLeftOut) {
  pb::PoolStatus pool;
  pool.set_total_runs(3000);
  for (const std::string id : {"ended1", "ended2", "queued"}) {
    pb::Run& run = *pool.add_runs();
    run.set_id(id);
    run.set_name("n");
    run.set_dir("/d");
    run.set_state(id == "queued" ? pb::STATE_PENDING : pb::STATE_SUCCEEDED);
    run.set_waiting_for("a worker");
    AddToCount(run.state(), 3, run.mutable_counts());
  }
  EXPECT_THAT(RunTable(pool, 2, {}),
              ::testing::ElementsAre(
                  "RUN     NAME  STATE      AGE  SEEDS        DIRECTORY",
                  "queued  n     pending         3 pending    /d", "        waiting for a worker",
                  "ended1  n     succeeded       3 succeeded  /d", "and 2998 more"));
}

}  // namespace
}  // namespace seedbed::follow
