// The pure half of the allocator: the size of jobs, and when they come and go.
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/run/slurm/job_shape.h"
#include "coordinator/drivers/slurm/job_tracker.h"
#include "tests/support/sandbox.h"

namespace seedbed::slurm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct SeedSize {
  // Negative for the default.
  int64_t gpu_millis = -1;
  int64_t cpu_millis = -1;
  int64_t mebibytes = 0;
  bool single_node = false;
};

// "SEEDS A JOB HOLDS: WHAT IS ADDED" for a run of 6 seeds, or the error.
std::string Sized(const std::string& sbatch_args, const SeedSize& seed = {}) {
  pb::RunSpec spec;
  const std::vector<std::string> words = ShellSplit(sbatch_args).value();
  spec.mutable_slurm()->mutable_sbatch_args()->Add(words.begin(), words.end());
  spec.add_batches()->mutable_seeds()->Resize(6, 0);
  spec.mutable_placement()->set_single_node(seed.single_node);
  const absl::StatusOr<SbatchArgs> args = SbatchArgs::Parse(spec.slurm());
  if (!args.ok()) return std::string(args.status().message());
  pb::Resources& need = *spec.add_variants()->mutable_resources();
  need.set_gpu_millis(seed.gpu_millis < 0 ? DefaultGpuMillis(*args) : seed.gpu_millis);
  need.set_cpu_millis(seed.cpu_millis < 0 ? DefaultCpuMillis(*args, need.gpu_millis())
                                          : seed.cpu_millis);
  need.set_memory_bytes(seed.mebibytes << 20);
  const absl::StatusOr<JobShape> shape = JobShape::Of(spec);
  if (!shape.ok()) return std::string(shape.status().message());
  return absl::StrCat(shape->Holds(need), ": ", absl::StrJoin(shape->added, " "));
}

TEST(JobShapeTest, ReadsEverySpellingOfGpusAndCpus) {
  for (const char* args :
       {"--gres=gpu:2 -c 8", "--gres gpu:a100:2,tmp:9G -c8", "-G2 --cpus-per-gpu=4",
        "--gpus-per-node a100:1,v100:1 --cpus-per-task 2", "-n 2 --gpus-per-task=1",
        "--gres=gpu:8 --gres=gres/gpu:2 --exclusive -p 'a b' -c 8"}) {
    EXPECT_EQ(Sized(args), "2: ") << args;
  }
  EXPECT_EQ(Sized("--gres=gpu:a100"), "1: ");
  EXPECT_EQ(Sized("-N 2 --gpus=4 -c 2"), "4: ");
  EXPECT_EQ(Sized("-p cpu -c 4"), "4: ");
}

TEST(JobShapeTest, ReadsSharesOfCardsAndGpusByTaskOrSocket) {
  for (const char* args : {"--gres=shard:4", "--gres=gres/mps:50,tmp:9G", "--gres=shard:a100:2",
                           "--tres-per-task=gres/gpu=1", "--tres-per-task=gres/shard=2"}) {
    EXPECT_EQ(Sized(args, {.gpu_millis = 1000}), "1: ") << args;
  }
  EXPECT_EQ(Sized("-n 2 --tres-per-task=cpu=3,gres/gpu:a100=2"), "4: ");
  EXPECT_EQ(Sized("--sockets-per-node=2 --gpus-per-socket=v100:2 -c 4"), "4: ");
}

TEST(JobShapeTest, ALoneTaskGetsAllOfItsNodesGpus) {
  const auto gpus = [](const std::string& line) {
    pb::SlurmRequest request;
    const std::vector<std::string> words = ShellSplit(line).value();
    for (const std::string& word : words) request.add_sbatch_args(word);
    return SbatchArgs::Parse(request).value().step_gpus_per_node;
  };
  EXPECT_EQ(gpus("-N 2 --ntasks-per-node=4 --gpus-per-task=1"), "4");
  EXPECT_EQ(gpus("-N 2 -n 4 --tres-per-task=gres/gpu:a100=2"), "a100:4");
  EXPECT_EQ(gpus("-N 2 --gpus=8 --gpus-per-task=2"), "4");
  EXPECT_EQ(gpus("-N 2 --sockets-per-node=2 --gpus-per-socket=v100:2"), "v100:4");
  EXPECT_EQ(gpus("-N 2 --gres=gpu:4"), "");
}

TEST(JobShapeTest, SizesWhatIsLeftOpen) {
  EXPECT_EQ(Sized(""), "1: ");
  EXPECT_EQ(Sized("--gres=gpu:4"), "4: --cpus-per-task=4");
  EXPECT_EQ(Sized("", {2000, 6000, 100}), "1: --gres=gpu:2 --cpus-per-task=6 --mem=100M");
  EXPECT_EQ(Sized("--gres=tmp:9G", {250, 500}), "4: --gpus-per-node=1 --cpus-per-task=2");
  EXPECT_EQ(Sized("-c 4", {0, 1000, 100}), "4: --mem=400M");
  EXPECT_EQ(Sized("--mem-per-cpu=1G -c 4", {0, 1000, 2048}), "2: ");
  EXPECT_EQ(Sized("--mem=0 -c 4", {0, 1000, 2048}), "4: ");
  EXPECT_EQ(Sized("", {500, 1000, 0, true}), "6: --gres=gpu:3 --cpus-per-task=6");
}

TEST(JobShapeTest, ExplainsWhatCannotWork) {
  EXPECT_THAT(Sized("--gres=gpu:1 -c 2", {2000, 1000}),
              HasSubstr("a job would have 2 CPUs, 1 GPU, but each seed needs 1 CPU, 2 GPUs"));
  EXPECT_THAT(Sized("--mem=100", {0, 1000, 101}), HasSubstr("100 MiB of memory, but"));
  EXPECT_THAT(Sized("-p gpu job.sh"), HasSubstr("'job.sh' is not an option"));
  EXPECT_THAT(Sized("--exclusive job.sh"), HasSubstr("'job.sh' is not an option"));
  EXPECT_THAT(Sized("-a 0-9"), HasSubstr("drop --array"));
  EXPECT_THAT(Sized("-W"), HasSubstr("drop --wait"));
  EXPECT_THAT(Sized("-c many"), HasSubstr("--cpus-per-task: 'many' is not a count"));
  EXPECT_THAT(Sized("--gres=gpu:99999999999"), HasSubstr("is not a count"));
}

// A tracker, with the Slurm that it talks to.
struct World {
  explicit World(int max_jobs) : tracker(max_jobs) {}

  // Does as the tracker says until that time, and returns what it said.
  std::vector<std::string> RunUntil(int64_t end_ms) {
    std::vector<std::string> acts;
    while (true) {
      const int64_t now_ms = situation.now_ms;
      last = tracker.Decide(situation);
      if (last.list) {
        ++lists;
        if (!tracker.OnListed(now_ms, jobs).empty()) {
          tracker.OnFailed(now_ms, JobTracker::Fault::kJob, "it died");
        }
      } else if (last.submit) {
        acts.push_back(absl::StrCat("submit at ", now_ms / 1000));
        Submit();
      } else if (!last.cancel.empty()) {
        acts.push_back("cancel " + absl::StrJoin(last.cancel, " "));
        for (const std::string& id : last.cancel) At(id).state = "CANCELLED";
        tracker.OnCancelled(now_ms, last.cancel);
      } else if (!last.give_up.empty()) {
        acts.push_back("give up: " + last.give_up);
        return acts;
      } else if (now_ms == end_ms) {
        return acts;
      } else {
        situation.now_ms = std::min(last.wake_ms, end_ms);
      }
    }
  }

  void Submit() {
    if (!fault || fault == JobTracker::Fault::kJob || answer_is_lost) {
      jobs.push_back({absl::StrCat(jobs.size() + 1), "PENDING", "Priority"});
    }
    if (fault == JobTracker::Fault::kJob) jobs.back().state = "FAILED";
    if (!fault || fault == JobTracker::Fault::kJob) {
      tracker.OnSubmitted(situation.now_ms, jobs.back().id);
    } else {
      tracker.OnFailed(situation.now_ms, *fault, "sbatch said no");
    }
  }

  void Join(const std::string& id) {
    At(id).state = "RUNNING";
    situation.workers[id] = Presence::kBusy;
    situation.seeds_running = true;
    tracker.OnWorked(id);
  }

  Job& At(const std::string& id) { return *std::ranges::find(jobs, id, &Job::id); }

  JobTracker tracker;
  Situation situation;
  std::vector<Job> jobs;
  std::optional<JobTracker::Fault> fault;
  bool answer_is_lost = false;
  Decision last;
  int lists = 0;
};

TEST(JobTrackerTest, FollowsDemandAndKeepsTheOldestJobs) {
  World world(3);
  world.situation.demand = 5;
  EXPECT_THAT(world.RunUntil(5000), ElementsAre("submit at 0", "submit at 0", "submit at 0"));
  EXPECT_EQ(world.last.note, "3 Slurm jobs are pending (Priority)");
  world.Join("1");
  world.situation.demand = 1;
  EXPECT_THAT(world.RunUntil(10'000), ElementsAre("cancel 3"));
  EXPECT_EQ(world.last.note, "Slurm job 2 is pending (Priority)");
}

TEST(JobTrackerTest, AsksSqueueAboutOnceAMinuteWhileNothingHappens) {
  World world(1);
  world.situation.demand = 1;
  world.RunUntil(3'600'000);
  EXPECT_THAT(world.lists, ::testing::AllOf(::testing::Ge(60), ::testing::Le(66)));
}

TEST(JobTrackerTest, ReplacesAnEndedJobOnlyOnceSlurmSaysSo) {
  World world(1);
  world.situation.demand = 1;
  world.RunUntil(0);
  world.Join("1");
  world.RunUntil(600'000);
  world.situation.workers["1"] = Presence::kGone;
  EXPECT_THAT(world.RunUntil(601'000), ElementsAre());
  EXPECT_THAT(world.last.ended, ElementsAre());
  world.At("1").state = "TIMEOUT";
  EXPECT_THAT(world.RunUntil(606'000), ElementsAre(HasSubstr("submit")));
  EXPECT_THAT(world.last.ended, ElementsAre("1"));
}

TEST(JobTrackerTest, JobsThatFailTogetherCountOnceAndThenOneProbes) {
  World world(3);
  world.situation.demand = 3;
  world.fault = JobTracker::Fault::kJob;
  EXPECT_THAT(world.RunUntil(600'000),
              ElementsAre("submit at 0", "submit at 0", "submit at 0", "submit at 4", "submit at 8",
                          "give up: it died (3 such failures in a row)"));
}

TEST(JobTrackerTest, RefusalEndsOnlyARunThatHasGotNowhere) {
  World fresh(2);
  fresh.situation.demand = 2;
  fresh.fault = JobTracker::Fault::kRefusal;
  EXPECT_THAT(fresh.RunUntil(9000), ElementsAre("submit at 0", "give up: sbatch said no"));

  World going(2);
  going.situation.demand = 1;
  going.RunUntil(0);
  going.Join("1");
  going.fault = JobTracker::Fault::kRefusal;
  EXPECT_THAT(going.RunUntil(15'000),
              ElementsAre("submit at 0", "submit at 2", "submit at 6", "submit at 14"));
  EXPECT_EQ(going.last.note, "sbatch said no; trying again after 16s");
}

TEST(JobTrackerTest, JobWhoseAnswerWasLostIsNotSubmittedTwice) {
  World world(4);
  world.situation.demand = 1;
  world.fault = JobTracker::Fault::kPassing;
  world.answer_is_lost = true;
  EXPECT_THAT(world.RunUntil(600'000), ElementsAre("submit at 0"));
  EXPECT_EQ(world.last.note, "Slurm job 1 is pending (Priority)");
}

TEST(JobTrackerTest, NeverExceedsItsLimitThroughFaultsAndRestarts) {
  for (int seed = 0; seed < 50; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    World world(3);
    for (int step = 0; step < 60; ++step) {
      world.situation.demand = static_cast<int64_t>(random() % 6);
      world.answer_is_lost = random() % 2 == 0;
      world.fault = random() % 4 == 0 ? std::optional(JobTracker::Fault::kPassing) : std::nullopt;
      if (random() % 8 == 0) world.tracker = JobTracker(3);
      for (Job& job : world.jobs) {
        if (job.state == "PENDING" && random() % 3 == 0) {
          world.Join(job.id);
        } else if (job.state == "RUNNING" && random() % 4 == 0) {
          job.state = "PREEMPTED";
          world.situation.workers[job.id] = Presence::kGone;
        }
      }
      world.RunUntil(world.situation.now_ms + static_cast<int64_t>(random() % 20'000));
      ASSERT_LE(std::ranges::count_if(world.jobs, &Job::alive), 3);
    }
    world.situation.demand = 0;
    world.RunUntil(world.situation.now_ms + 600'000);
    EXPECT_EQ(std::ranges::count(world.jobs, "PENDING", &Job::state), 0);
  }
}

}  // namespace
}  // namespace seedbed::slurm
