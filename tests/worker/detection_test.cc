// The scripted outputs follow the formats in NVIDIA's manuals for nvidia-smi and MIG.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/worker/rig.h"
#include "worker/hardware/limits.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr char kThreeCards[] =
    "0, GPU-aa10, 40960, 40000, 0, NVIDIA A100-SXM4-40GB\n"
    "1, GPU-aa21, 40960, 1000, 97, NVIDIA A100-SXM4-40GB\n"
    "2, GPU-bb32, [N/A], [N/A], [Not Supported], Quadro K600\n";

class DetectionTest : public testing::Test {
 protected:
  DetectionTest() { ScriptNvidiaSmi(&box_, kThreeCards); }

  // The names of the GPUs that a worker with those flags offers.
  std::string Gpus(const std::vector<std::string>& flags = {}) {
    machine_ = rig_.Join(flags).machine();
    return absl::StrJoin(machine_.gpus(), ",",
                         [](std::string* out, const pb::Gpu& gpu) { *out += gpu.name(); });
  }
  std::string GpusWith(const std::string& visible, const std::vector<std::string>& flags = {}) {
    box_.SetEnv("CUDA_VISIBLE_DEVICES", visible);
    return Gpus(flags);
  }

  void AwaitMachine(const std::function<bool(const pb::Machine&)>& wanted) {
    machine_ =
        rig_.Await([&](auto& it) { return it.has_machine() && wanted(it.machine()); }).machine();
  }

  Sandbox box_;
  Rig rig_{&box_};
  pb::Machine machine_;
};

TEST_F(DetectionTest, ListsEveryCardWithWhatItTells) {
  ASSERT_EQ(Gpus(), "0,1,2");
  EXPECT_EQ(machine_.warning(), "");
  EXPECT_EQ(machine_.gpus(1).model(), "NVIDIA A100-SXM4-40GB");
  EXPECT_EQ(machine_.gpus(1).memory_bytes(), int64_t{40} << 30);
  EXPECT_EQ(machine_.gpus(1).free_memory_bytes(), 1000 << 20);
  EXPECT_EQ(machine_.gpus(1).utilization_percent(), 97);
  EXPECT_EQ(machine_.gpus(2).memory_bytes(), 0);
}

TEST_F(DetectionTest, NarrowsAsCudaDoes) {
  EXPECT_EQ(GpusWith("2, 0"), "2,0");
  EXPECT_EQ(GpusWith("0,2,-1,1"), "0,2");
  EXPECT_EQ(GpusWith("GPU-aa21,GPU-b,1"), "GPU-aa21,GPU-b");
  EXPECT_EQ(machine_.gpus(1).uuid(), "GPU-bb32");
  EXPECT_EQ(GpusWith("1,7,0"), "1");
  EXPECT_THAT(machine_.warning(), HasSubstr("names 7"));
  EXPECT_EQ(GpusWith("GPU-aa"), "");
  EXPECT_THAT(machine_.warning(), HasSubstr("names GPU-aa"));
}

TEST_F(DetectionTest, AsksNothingWhereNoGpuIsAllowedOrWanted) {
  EXPECT_EQ(Gpus({"--gpus", "0"}), "");
  for (const char* none : {"", "-1", "NoDevFiles"}) EXPECT_EQ(GpusWith(none), "") << none;
  EXPECT_EQ(machine_.warning(), "");
  EXPECT_FALSE(box_.Has("smi/calls"));
}

TEST_F(DetectionTest, OffersMigDevicesInPlaceOfTheirCard) {
  box_.Write("smi/gpus",
             "0, GPU-aa10, [Insufficient Permissions], [N/A], [N/A], A100, Default, Enabled\n"
             "1, GPU-aa21, 40960, 1000, 0, NVIDIA A100-SXM4-40GB\n");
  box_.Write("smi/list",
             "GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa10)\n"
             "  MIG 3g.20gb     Device  0: (UUID: MIG-c1)\n"
             "  MIG 1g.5gb      Device  1: (UUID: MIG-c2)\n"
             "GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-aa21)\n");
  EXPECT_EQ(Gpus(), "MIG-c1,MIG-c2,1");
  ASSERT_EQ(GpusWith("MIG-c2"), "MIG-c2");
  EXPECT_EQ(machine_.gpus(0).model(), "MIG 1g.5gb");
  EXPECT_EQ(GpusWith("MIG-GPU-aa10/1/0"), "MIG-GPU-aa10/1/0");
  EXPECT_TRUE(machine_.gpus(0).mig());
}

TEST_F(DetectionTest, LeavesOutCardsOnWhichNothingCanRun) {
  box_.Write("smi/gpus",
             "0, GPU-a, 40960, 40960, [N/A], A100, Default, Enabled\n"
             "1, GPU-b, 40960, 40960, 0, A100, Prohibited, Disabled\n"
             "2, GPU-c, 40960, 40960, [GPU requires reset], A100\n"
             "3, GPU-d, 40960, 40960, 0, A100, Exclusive_Process, Disabled\n");
  box_.Write("smi/list", "GPU 0: A100 (UUID: GPU-a)\n");
  ASSERT_EQ(Gpus(), "3");
  EXPECT_TRUE(machine_.gpus(0).exclusive());
  EXPECT_THAT(machine_.warning(),
              AllOf(HasSubstr("GPU 0 (A100) is in MIG mode, and has no MIG device"),
                    HasSubstr("GPU 1 (A100) is in the compute mode Prohibited"),
                    HasSubstr("GPU 2 (A100) requires a reset")));

  box_.Write("mps/control", "");
  box_.SetEnv("CUDA_MPS_PIPE_DIRECTORY", box_.Path("mps"));
  ASSERT_EQ(Gpus(), "3");
  EXPECT_FALSE(machine_.gpus(0).exclusive());
}

TEST_F(DetectionTest, SkipsADisplayCardAndDoubtsNumbersAmongSeveralModels) {
  box_.Write("smi/gpus",
             "0, GPU-a, 40960, 40000, 0, NVIDIA A100-SXM4-40GB\n"
             "1, GPU-b, 4096, 4090, 0, NVIDIA DGX Display\n"
             "2, GPU-c, 40960, 40000, 0, NVIDIA A100-SXM4-40GB\n");
  EXPECT_EQ(Gpus(), "0,2");
  EXPECT_EQ(machine_.warning(), "");
  EXPECT_EQ(GpusWith("GPU-c"), "GPU-c");
  EXPECT_EQ(machine_.warning(), "");
  box_.SetEnv("CUDA_DEVICE_ORDER", "FASTEST_FIRST");
  EXPECT_EQ(GpusWith("0,1"), "0");
  EXPECT_THAT(machine_.warning(),
              AllOf(HasSubstr("GPU 1 (NVIDIA DGX Display) is only for a display"),
                    HasSubstr("export CUDA_DEVICE_ORDER=PCI_BUS_ID")));
  box_.SetEnv("SLURM_JOB_ID", "7");
  box_.SetEnv("SLURM_JOB_END_TIME", "4000000000");
  EXPECT_EQ(GpusWith("2"), "2");
  EXPECT_THAT(machine_.warning(), HasSubstr("PCI_BUS_ID")) << "a login's numbers are not Slurm's";
  box_.SetEnv("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  EXPECT_EQ(GpusWith("2"), "2");
  EXPECT_EQ(machine_.warning(), "");
}

TEST_F(DetectionTest, KeepsTheRowsOfAnNvidiaSmiThatAlsoComplains) {
  box_.Write("smi/gpus",
             absl::StrCat(kThreeCards, "WARNING: infoROM is corrupted at gpu 0000:01:00.0\n"));
  box_.Write("smi/status", "14");
  EXPECT_EQ(Gpus(), "0,1,2");
  EXPECT_THAT(machine_.warning(), HasSubstr("status 14 (WARNING: infoROM is corrupted"));
}

TEST_F(DetectionTest, FindsItsCardsOnceTheDriverIsLoaded) {
  box_.Write("smi/gpus",
             "NVIDIA-SMI has failed because it couldn't communicate with the driver.\n");
  box_.Write("smi/status", "9");
  EXPECT_EQ(Gpus(), "");
  EXPECT_THAT(machine_.warning(), HasSubstr("status 9"));
  EXPECT_FALSE(machine_.warning_is_routine());
  box_.Write("smi/gpus", kThreeCards);
  box_.Write("smi/status", "0");
  AwaitMachine([](auto& machine) { return machine.gpus_size() == 3 && machine.warning().empty(); });
}

TEST_F(DetectionTest, WithdrawsALostCardAndFollowsTheOthersByUuid) {
  ASSERT_EQ(Gpus(), "0,1,2");
  box_.Write("smi/gpus",
             "0, GPU-aa10, 40960, 40000, 0, A100\n"
             "Unable to determine the device handle for GPU1: 0000:02:00.0: Unknown Error\n"
             "2, GPU-bb32, 1024, 1000, 0, K600\n");
  AwaitMachine([](auto& machine) { return machine.gpus_size() == 2; });
  EXPECT_THAT(machine_.warning(),
              AllOf(HasSubstr("Unable to determine"), HasSubstr("GPU 1 has gone")));

  box_.Write("smi/gpus", "0, GPU-aa10, 40960, 40000, 0, A100\n1, GPU-bb32, 1024, 1000, 0, K600\n");
  AwaitMachine(
      [](auto& machine) { return machine.gpus_size() == 2 && machine.gpus(1).index() == "1"; });
  EXPECT_EQ(machine_.gpus(1).name(), "2");
  pb::Launch task = rig_.Task("echo $CUDA_VISIBLE_DEVICES {worker.gpus}");
  task.add_gpus("2");
  task.mutable_resources()->set_gpu_millis(1000);
  rig_.Run(task);
  EXPECT_EQ(rig_.Stdout(task), "1 1\n");
}

TEST_F(DetectionTest, InAJobThatNamesNoCardUsesThemOnlyIfTheyAreTheJobs) {
  box_.SetEnv("SLURM_JOB_ID", "7");
  box_.SetEnv("SLURM_JOB_END_TIME", "4000000000");
  EXPECT_EQ(Gpus(), "0,1,2") << "a login that pam_slurm_adopt has put into the job";

  box_.SetEnv("SLURM_JOB_NODELIST", "n1");
  EXPECT_EQ(Gpus(), "");
  EXPECT_THAT(machine_.warning(), AllOf(HasSubstr("none of the 3"), HasSubstr("--local-gpus")));
  EXPECT_EQ(Gpus({"--gpus", "2"}), "0,1");
  EXPECT_EQ(machine_.warning(), "");

  box_.SetEnv("SLURM_CPUS_ON_NODE", absl::StrCat(OnlineCpus()));
  EXPECT_EQ(Gpus(), "0,1,2") << "the whole node";

  // The job's cgroup hides the cards that it did not ask for.
  box_.Write("smi/gpus", "No devices were found\n");
  box_.Write("smi/status", "6");
  EXPECT_EQ(Gpus(), "");
  EXPECT_TRUE(machine_.warning_is_routine());

  box_.Write("smi/gpus",
             "Unable to determine the device handle for GPU0: 0000:01:00.0: Unknown Error\n"
             "No devices were found\n");
  EXPECT_EQ(Gpus(), "");
  EXPECT_FALSE(machine_.warning_is_routine()) << "its one card has fallen off the bus";
}

TEST_F(DetectionTest, DeclaredGpusAreTheFirstVisibleOnes) {
  EXPECT_EQ(Gpus({"--gpus", "4"}), "0,1,2,3");
  EXPECT_THAT(machine_.warning(), HasSubstr("GPU 3 was declared, but the driver does not list it"));
  EXPECT_EQ(GpusWith("2,1,0", {"--gpus", "2"}), "2,1");
  EXPECT_EQ(machine_.gpus(0).uuid(), "GPU-bb32");
  EXPECT_EQ(GpusWith("2", {"--gpus", "2"}), "2");
  EXPECT_THAT(machine_.warning(), HasSubstr("allows only 1"));
}

TEST_F(DetectionTest, ReportsAnNvidiaSmiThatFailsHangsBabblesOrIsMissing) {
  box_.Write(
      "smi/nvidia-smi",
      "#!/bin/sh\necho 'Failed to initialize NVML: Driver/library version mismatch'\nexit 18");
  EXPECT_EQ(Gpus(), "");
  EXPECT_THAT(machine_.warning(), HasSubstr("status 18 (Failed to initialize NVML"));
  box_.Write("smi/nvidia-smi", "#!/bin/sh\necho hello");
  EXPECT_EQ(Gpus(), "");
  EXPECT_THAT(machine_.warning(), HasSubstr("printed 'hello'"));
  box_.Write("smi/nvidia-smi", "#!/bin/sh\nsleep 1000");
  box_.SetEnv("SEEDBED_NVIDIA_SMI_TIMEOUT", "0.2");
  EXPECT_EQ(Gpus(), "");
  EXPECT_THAT(machine_.warning(), HasSubstr("did not finish"));
  box_.SetEnv("PATH", box_.Path("empty"));
  EXPECT_EQ(Gpus(), "");
  EXPECT_THAT(machine_.warning(), HasSubstr("nvidia-smi is not on PATH"));
  EXPECT_EQ(GpusWith("3,4"), "3,4");
}

TEST_F(DetectionTest, ReadsItsSlurmJob) {
  box_.Write("smi/squeue",
             "#!/bin/sh\n[ \"$SLURM_TIME_FORMAT $*\" = '%s -h -j 7 -o %e' ] && "
             "echo 4000000000\n");
  box_.SetEnv("SLURM_JOB_ID", "7");
  box_.SetEnv("SLURM_CPUS_ON_NODE", "1");
  box_.SetEnv("SLURM_MEM_PER_CPU", "100");
  Gpus();
  EXPECT_EQ(machine_.allocation(), "7");
  EXPECT_EQ(machine_.ends_at_ms(), 4'000'000'000'000);
  EXPECT_EQ(machine_.cpu_millis(), 1000);
  EXPECT_EQ(machine_.memory_bytes(), 100 << 20);
}

TEST_F(DetectionTest, CountsOnlyTheCpusOfItsAffinity) {
  const std::string cpu = absl::StrCat(sched_getcpu());
  EXPECT_EQ(rig_.Join({}, {"taskset", "-c", cpu}).machine().cpu_millis(), 1000);
}

TEST(LimitsTest, ATaskOfASlurmStepHasOnlyItsOwnCpus) {
  Environment job = {"SLURM_JOB_ID=7", "SLURM_CPUS_ON_NODE=8", "SLURM_CPUS_PER_TASK=2",
                     "SLURM_MEM_PER_NODE=500"};
  EXPECT_EQ(SlurmJob::Of(job)->GrantedLimits().cpu_millis, 8000);
  job.emplace_back("SLURM_STEP_ID=0");
  EXPECT_EQ(SlurmJob::Of(job)->GrantedLimits().cpu_millis, 2000);
  EXPECT_EQ(SlurmJob::Of(job)->GrantedLimits().memory_bytes, 500 << 20);
}

TEST(LimitsTest, TakesTheTightestOfACgroupV2AndItsAncestors) {
  const Sandbox box;
  box.Write("proc/self/cgroup", "0::/lab/job\n");
  box.Write("sys/fs/cgroup/lab/cpu.max", "250000 100000\n");
  box.Write("sys/fs/cgroup/lab/memory.max", "max\n");
  box.Write("sys/fs/cgroup/lab/job/cpu.max", "max 100000\n");
  box.Write("sys/fs/cgroup/lab/job/memory.max", "4096\n");
  EXPECT_EQ(CgroupLimits(box.Path()).cpu_millis, 2500);
  EXPECT_EQ(CgroupLimits(box.Path()).memory_bytes, 4096);
}

TEST(LimitsTest, ReadsCgroupV1AsAContainerSeesIt) {
  const Sandbox box;
  box.Write("proc/self/cgroup", "5:memory:/docker/c1\n4:cpu,cpuacct:/docker/c1\n0::/\n");
  box.Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  box.Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  box.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n");
  EXPECT_EQ(CgroupLimits(box.Path()).cpu_millis, Limits::kNone);
  EXPECT_EQ(CgroupLimits(box.Path()).memory_bytes, 8192);
  box.Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(CgroupLimits(box.Path()).cpu_millis, 3000);
}

}  // namespace
}  // namespace seedbed
