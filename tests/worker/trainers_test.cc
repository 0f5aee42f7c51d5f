// What trainers are given: arguments, environment, ports, GPUs, checkpoints and --setup.

#include <csignal>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "tests/worker/rig.h"

namespace seedbed {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr char kUntilGo[] = "echo ready; until [ -e go ]; do sleep 0.02; done";

class TrainersTest : public testing::Test {
 protected:
  std::string OutputOf(const pb::Launch& launch) {
    const pb::Attempt end = rig_.Run(launch).attempt();
    EXPECT_EQ(end.outcome(), pb::OUTCOME_SUCCEEDED) << end.reason();
    return rig_.Stdout(launch);
  }
  pb::Launch Program(const std::vector<std::string>& args) {
    pb::Launch launch = rig_.Task("");
    *launch.mutable_command()->mutable_args() = {args.begin(), args.end()};
    return launch;
  }
  static pb::Launch OnGpu(pb::Launch launch, const std::string& gpu, int millis = 1000) {
    launch.add_gpus(gpu);
    launch.mutable_resources()->set_gpu_millis(millis);
    return launch;
  }
  static void AwaitMachine(Rig* rig, const std::function<bool(const pb::Gpu&)>& first_gpu) {
    EXPECT_TRUE(Eventually([&] {
      pb::Machine latest;
      for (const pb::WorkerMessage& message : rig->Heard()) {
        if (message.has_hello()) latest = message.hello().machine();
        if (message.has_machine()) latest = message.machine();
      }
      return first_gpu(latest.gpus(0));
    }));
  }

  Sandbox box_;
  Rig rig_{&box_};
};

TEST_F(TrainersTest, LayersTheEnvironment) {
  rig_.Join({"--cpus", "4", "--gpus", "2"});
  pb::Launch task = OnGpu(rig_.Task("echo $A $B $C $SEEDBED_SEED $SEEDBED_WORKER $OMP_NUM_THREADS "
                                    "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER x$RANK"),
                          "1");
  task.mutable_resources()->set_cpu_millis(2500);
  for (const char* entry : {"A={seed}", "C=old", "CUDA_DEVICE_ORDER=FASTEST_FIRST"}) {
    task.add_environment(entry);
  }
  for (const char* entry : {"A=no", "B=b={seed}"}) task.mutable_command()->add_default_env(entry);
  task.mutable_command()->add_env("C=c{index}");
  EXPECT_EQ(OutputOf(task), "{seed} b=42 c0 42 w 2 1 PCI_BUS_ID x\n");
}

TEST_F(TrainersTest, WritesTheConfigWithValuesQuoted) {
  rig_.Join();
  pb::Launch task = Program({"cat", "{config}"});
  task.set_variant("a\"b\\c");
  task.mutable_command()->set_config("seed: {seed}\nname: \"{variant}\"\n");
  EXPECT_EQ(OutputOf(task), "seed: 42\nname: \"a\\\"b\\\\c\"\n");
}

TEST_F(TrainersTest, AHugeEnvironmentArrives) {
  rig_.Join();
  pb::Launch task = rig_.Task("echo ${#V9}");
  for (int i = 0; i < 10; ++i) {
    task.add_environment(absl::StrCat("V", i, "=", std::string(100'000, 'x')));
  }
  EXPECT_EQ(OutputOf(task), "100000\n");
}

TEST_F(TrainersTest, TheBuiltInProgramOutlivesItsFile) {
  ASSERT_EQ(box_.Run({"cp", SeedbedPath(), "copy"}).exit_code, 0);
  rig_.Join({"--gpus", "0"}, {"sh", "-c", "exec ./copy \"$@\""});
  ASSERT_OK(RemoveTree(box_.Path("copy")));
  pb::Launch task = Program({"seedbed", "--version"});
  task.mutable_command()->set_builtin(true);
  EXPECT_THAT(OutputOf(task), testing::StartsWith("seedbed "));
}

TEST_F(TrainersTest, ResumesOnlyFromAWholeCheckpoint) {
  rig_.Join();
  pb::Launch task = Program({"echo", "try{attempt}"});
  task.mutable_command()->add_resume_args("--from={checkpoint}");
  box_.Write("run/train_0/checkpoint-20/model.safetensors", "weights");
  OutputOf(task);
  box_.Write("run/train_0/checkpoint-9/trainer_state.json", "{}");
  const std::string whole = box_.Path("run/train_0/checkpoint-9");
  EXPECT_EQ(OutputOf(Rig::Retry(task)), absl::StrCat("try1\ntry2 --from=", whole, "\n"));
  EXPECT_EQ(rig_.AwaitEnd(Rig::Retry(task)).attempt().checkpoint(), whole);
}

TEST_F(TrainersTest, LerobotGetsAFreshFolderOrResumes) {
  rig_.Join();
  box_.Write("lerobot-train", "#!/bin/sh\nshift\necho \"$@\"\n");
  pb::Launch task = Program({"./lerobot-train", "--output_dir={dir}/out", "--policy.path=p"});
  task.mutable_command()->add_resume_args("--resume=true");
  box_.Write("run/train_0/out/leftover", "x");
  OutputOf(task);
  EXPECT_FALSE(box_.Has("run/train_0/out"));
  EXPECT_TRUE(box_.Has("run/train_0/out.before-attempt-1/leftover"));
  box_.Write("run/train_0/out/checkpoints/last/pretrained_model/config.json", "{}");
  EXPECT_EQ(OutputOf(Rig::Retry(task)), "--policy.path=p\n--resume=true\n");
  EXPECT_TRUE(box_.Has("run/train_0/out"));
}

TEST_F(TrainersTest, PortsDifferAcrossPoolsAndReachTheLaunchers) {
  Rig other(&box_, "other");
  std::set<int> ports;
  for (Rig* rig : {&rig_, &other}) {
    rig->Join();
    for (int i = 0; i < 4; ++i) {
      const pb::Launch task =
          rig->Task("echo {port} $SEEDBED_PORT $MASTER_PORT $PET_MASTER_PORT ready; sleep 1000");
      rig->Start(task);
      rig->AwaitReady(task);
      const int port = rig->AwaitRunning(task).port();
      EXPECT_EQ(rig->Stdout(task), absl::StrCat(port, " ", port, " ", port, " ", port, " ready\n"));
      ports.insert(port);
    }
  }
  EXPECT_EQ(ports.size(), 8);
}

TEST_F(TrainersTest, ALaterNodeIsToldHowToJoinTheFirst) {
  rig_.Join();
  box_.Write("accelerate",
             "#!/bin/sh\necho \"$@\"\necho $PET_NNODES $PET_NODE_RANK "
             "$PET_MASTER_ADDR $PET_MASTER_PORT $WORLD_SIZE $RANK $MASTER_ADDR\n");
  pb::Launch task =
      Program({"./accelerate", "launch", "--num-processes", "6", "t.py", "{node_rank}"});
  task.set_nodes(3);
  task.mutable_key()->set_node_rank(2);
  task.set_master_addr("first");
  task.set_master_port(123);
  OutputOf(task);
  EXPECT_EQ(box_.Read("run/logs/train_0.node2.stdout.txt"),
            "launch --cpu --num_machines=3 --machine_rank=2 --main_process_ip=first "
            "--main_process_port=123 --num-processes 6 t.py 2\n3 2 first 123 3 2 first\n");
}

TEST_F(TrainersTest, SetupRunsOnceAGenerationAndBeforeEverySeed) {
  rig_.Join();
  std::vector<pb::Launch> tasks;
  for (int i = 0; i < 3; ++i) {
    tasks.push_back(Program({"./installed"}));
    tasks.back().set_setup(
        absl::StrCat("echo ran >> count; ", kUntilGo, "; ln -sf /bin/true installed"));
    rig_.Start(tasks.back());
  }
  rig_.Await([](const auto& m) { return m.report().attempt().reason() == "waiting for --setup"; });
  box_.Write("go", "");
  for (const pb::Launch& task : tasks) {
    EXPECT_EQ(rig_.AwaitEnd(task).attempt().outcome(), pb::OUTCOME_SUCCEEDED);
  }
  EXPECT_EQ(box_.Read("count"), "ran\n");
  tasks[0].mutable_key()->set_generation(1);
  OutputOf(tasks[0]);
  EXPECT_EQ(box_.Read("count"), "ran\nran\n");
}

TEST_F(TrainersTest, AFailedSetupShowsItsOutputAndOnlyARetryRepeatsIt) {
  rig_.Join();
  pb::Launch task;
  for (int i = 0; i < 2; ++i) {
    task = rig_.Task("true");
    task.set_setup("echo ran >> count; echo no such package; [ -e fixed ]");
    const pb::AttemptReport end = rig_.Run(task);
    EXPECT_TRUE(end.failed_to_start());
    EXPECT_THAT(end.attempt().reason(), HasSubstr("--setup exited with status 1"));
    EXPECT_THAT(end.attempt().stderr_tail(), Contains("no such package"));
  }
  box_.Write("fixed", "");
  OutputOf(Rig::Retry(task));
  EXPECT_EQ(box_.Read("count"), "ran\nran\n");
}

TEST_F(TrainersTest, TwoPoolsTakeTurnsOnAGpuAndSayForWhom) {
  box_.SetEnv("USER", "ada");
  Rig other(&box_, "other");
  const std::vector<std::string> flags = {"--cpus", "2", "--gpus", "1"};
  rig_.Join(flags);
  other.Join(flags);
  const pb::Launch first = OnGpu(rig_.Task(kUntilGo), "0", 500);
  rig_.Start(first);
  rig_.AwaitReady(first);

  const pb::Launch waiting = OnGpu(other.Task("true"), "0");
  const pb::AttemptReport refusal = other.Run(waiting);
  EXPECT_EQ(refusal.phase(), pb::AttemptReport::PHASE_REFUSED);
  EXPECT_THAT(refusal.attempt().reason(), HasSubstr("held by ada's worker w"));
  EXPECT_THAT(other.Heard()[1].machine().gpus(0).locked_by(), HasSubstr("ada's worker w"));

  // The lock outlives the worker, and its successor may share the card.
  EXPECT_EQ(rig_.Join(flags).machine().gpus(0).locked_by(), "");
  OutputOf(OnGpu(rig_.Task("true"), "0", 500));
  EXPECT_NE(other.Join(flags).machine().gpus(0).locked_by(), "");

  box_.Write("go", "");
  AwaitMachine(&other, [](const pb::Gpu& gpu) { return gpu.locked_by().empty(); });
  EXPECT_EQ(other.Run(Rig::Retry(waiting)).attempt().outcome(), pb::OUTCOME_SUCCEEDED);
}

TEST_F(TrainersTest, GpuMemoryIsCheckedAfreshAndWaitedFor) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 8000, 0, T4\n");
  rig_.Join({});
  box_.Write("smi/gpus", "0, GPU-a, 8000, 100, 90, T4\n");
  pb::Launch task = OnGpu(rig_.Task("true"), "0");
  task.mutable_resources()->set_gpu_memory_bytes(1 << 30);
  EXPECT_EQ(rig_.Run(task).attempt().reason(), "needs 1 GiB on GPU 0, which has 100 MiB free");
  box_.Write("smi/gpus", "0, GPU-a, 8000, 2000, 0, T4\n");
  AwaitMachine(&rig_, [](const pb::Gpu& gpu) { return gpu.free_memory_bytes() == 2000 << 20; });
  OutputOf(Rig::Retry(task));
}

TEST_F(TrainersTest, AccountsForTheWholeTree) {
  ScriptNvidiaSmi(&box_, "0, GPU-a, 8000, 4000, 60, T4\n");
  rig_.Join({});
  // Two orphans hold 30 MB each, until three more samples of the GPU have been taken.
  box_.Write("hog",
             "#!/bin/sh\nx=$(head -c 30000000 /dev/zero | tr '\\0' x)\n"
             "echo \"$$, 700\" >> smi/apps\nsleep 1000\n");
  box_.Write("smi/apps", "1, 3000\n");
  const pb::Attempt end =
      rig_.Run(
              OnGpu(rig_.Task("(./hog &); (./hog &); until [ $(wc -l < smi/apps) = 3 ]; do sleep "
                              "0.1; done; : > smi/calls; until [ $(grep -c apps smi/calls) -ge 2 ];"
                              " do sleep 0.1; done; sleep 1"),
                    "0"))
          .attempt();
  EXPECT_GT(end.peak_rss_bytes(), 60'000'000);
  EXPECT_GT(end.cpu_time_s(), 0.02);
  EXPECT_GT(end.wall_time_s(), 1);
  EXPECT_EQ(end.peak_gpu_memory_bytes(), 1400 << 20);
  EXPECT_EQ(end.mean_gpu_utilization_percent(), 60);
}

}  // namespace
}  // namespace seedbed
