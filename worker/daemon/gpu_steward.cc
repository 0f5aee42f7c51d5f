#include "worker/daemon/gpu_steward.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/clock.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/run/packing.h"
#include "common/run/resources.h"
#include "worker/hardware/slurm_job.h"

namespace seedbed {
namespace {

constexpr int kSeedReadingsInWindow = 30;

Packer::Options PackerOptions() {
  Packer::Options options;
  const auto window_ms = ParseDurationMs(GetEnv("SEEDBED_PACKING_WINDOW").value_or(""));
  if (window_ms.ok()) options.window_ms = std::clamp<int64_t>(*window_ms, 300, 86'400'000);
  const std::optional<SlurmJob> job = SlurmJob::Current();
  options.may_share = !job || !job->SharesItsCard();
  options.epoch_ms = NowMs() - SteadyMs();
  return options;
}

}  // namespace

GpuSteward::GpuSteward(Host host, Lifetime lifetime, const std::string& instance,
                       const std::string& holder)
    : host_(std::move(host)),
      embedded_(lifetime == Lifetime::kEmbedded),
      packer_(PackerOptions()),
      gpu_watch_(host_.core.machine(), instance, holder,
                 {.on_change =
                      [this](const pb::Machine& machine) {
                        const std::lock_guard lock(host_.mutex);
                        OnMachine(machine);
                      },
                  .on_use =
                      [this](const GpuReading& use) {
                        const std::lock_guard lock(host_.mutex);
                        OnUse(use);
                      }}),
      seed_watch_(packer_.options().window_ms / kSeedReadingsInWindow,
                  [this](const pb::AttemptKey& key, const SeedReading& reading) {
                    const std::lock_guard lock(host_.mutex);
                    Pack(packer_.OnSeedReading(key, reading));
                    return watched_.contains(key);
                  }) {}

void GpuSteward::Open() {
  std::unique_lock lock(host_.mutex);
  // An embedded run was planned with the GPUs that there were, and has no use for more.
  if (embedded_ && host_.core.machine().gpus().empty()) return;
  const GpuWatch::Demand demand = Demand();
  lock.unlock();
  gpu_watch_.Open(demand);
}

void GpuSteward::Close() {
  gpu_watch_.Close();
  seed_watch_.Close();
}

void GpuSteward::StandInLine(const pb::WantedGpus& wanted) {
  turns_.Want(SteadyMs(), wanted.names());
  gpu_watch_.SetPlaces(turns_.places());
}

void GpuSteward::OnAdopted(const pb::Launch& record) {
  if (record.gpus().empty()) return;
  on_gpus_.insert(record.key());
  Pack(packer_.OnStart(SteadyMs(), record, host_.core.machine()));
}

void GpuSteward::OnStart(const pb::Launch& record, pb::Assignment* assignment) {
  if (record.gpus().empty()) return;
  OnAdopted(record);
  for (const std::string& name : record.gpus()) {
    if (const pb::Gpu* gpu = FindGpu(host_.core.machine(), name)) *assignment->add_gpus() = *gpu;
  }
  assignment->set_in_line_since_ms(turns_.OnStart(SteadyMs(), record.gpus()));
  gpu_watch_.SetPlaces(turns_.places());
  gpu_watch_.Poke(Demand());
}

void GpuSteward::OnReport(const pb::Launch& record, const pb::AttemptReport& report) {
  if (!IsFinal(report)) {
    const int pid = report.attempt().pid();
    if (IsPacked(record.resources()) && pid != 0 && watched_.insert(report.key()).second) {
      seed_watch_.Watch(record, pid);
    }
    return;
  }
  watched_.erase(report.key());
  if (on_gpus_.erase(report.key()) == 0) return;
  turns_.OnEnd(SteadyMs(), record.gpus());
  gpu_watch_.SetPlaces(turns_.places());
  gpu_watch_.Poke(Demand());
  Pack(packer_.OnEnd(SteadyMs(), report));
}

bool GpuSteward::MayBeToBlame(const pb::AttemptReport& report) const {
  if (host_.core.machine().gpus().empty()) return false;
  return report.phase() == pb::AttemptReport::PHASE_REFUSED ||
         (IsFinal(report) && report.attempt().outcome() == pb::OUTCOME_FAILED &&
          on_gpus_.contains(report.key()) && !host_.core.leaving());
}

void GpuSteward::Refresh(std::function<void()> done) {
  gpu_watch_.Refresh([this, done = std::move(done)] {
    const std::lock_guard lock(host_.mutex);
    done();
  });
}

void GpuSteward::OnMachine(pb::Machine machine) {
  packer_.Publish(&machine);
  host_.apply(host_.core.OnMachine(std::move(machine)));
}

void GpuSteward::OnUse(const GpuReading& use) {
  const WorkerCore& core = host_.core;
  for (const pb::AttemptKey& key : on_gpus_) {
    pb::KeeperOrder order;
    *order.mutable_sample() = SampleFor(use, core.Find(key)->gpus(), core.machine());
    host_.keepers.Offer(key, order);
  }
  Pack(packer_.OnGpuReading(SteadyMs(), use, core.machine(), core.Free().Total()));
}

void GpuSteward::Pack(const Packer::Effects& effects) {
  if (effects.publish) OnMachine(host_.core.machine());
  for (const auto& [key, notes] : effects.notes) {
    host_.apply(host_.core.OnPackings(key, notes));
    for (const pb::Packing& packing : notes.packings()) {
      if (!embedded_) host_.say(absl::StrCat("run ", key.run_id(), ": ", DescribePacking(packing)));
    }
  }
  if (!effects.evictions.empty()) host_.apply({.hand_back = effects.evictions});
  if (effects.wants_reading) gpu_watch_.Refresh([] {});
}

GpuWatch::Demand GpuSteward::Demand() const {
  if (!on_gpus_.empty()) return GpuWatch::Demand::kRunning;
  // An embedded worker lives only while its run has work.
  return embedded_ ? GpuWatch::Demand::kWaiting : GpuWatch::Demand::kIdle;
}

}  // namespace seedbed
