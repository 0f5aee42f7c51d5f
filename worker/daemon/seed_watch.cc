#include "worker/daemon/seed_watch.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "common/base/clock.h"
#include "common/base/executor.h"
#include "common/rundir/layout.h"
#include "metrics/read/seed_metrics.h"
#include "worker/keeper/procfs.h"

namespace seedbed {
namespace {

// Never destroyed, since a job may be hanging.
KeyedExecutor& ReadingExecutor() {
  static auto* const executor = new KeyedExecutor();
  return *executor;
}

// Only the latest step is wanted, so little is kept.
metrics::ReadOptions StepOptions(const pb::Launch& launch) {
  const pb::RunOutline& run = launch.outline();
  return {.patterns = {run.metrics_from().begin(), run.metrics_from().end()},
          .step_key = run.step_key(),
          .metric_patterns = {run.metric_patterns().begin(), run.metric_patterns().end()},
          .wandb = {.group = launch.group(), .dirs = {launch.run_dir(), launch.working_dir()}},
          .restarts = launch.number() - 1,
          .max_log_bytes = int64_t{64} << 10,
          .max_values = 10'000};
}

}  // namespace

struct SeedWatch::Shared {
  const int64_t pause_ms;
  // Held during a call.
  std::mutex mutex;
  OnReading on_reading;
};

class SeedWatch::Reader {
 public:
  Reader(pb::Launch launch, pid_t leader) : launch_(std::move(launch)), leader_(leader) {}

  const pb::AttemptKey& key() const { return launch_.key(); }

  SeedReading Read() {
    SeedReading reading;
    reading.look.step = LatestStep();
    reading.look.at_ms = SteadyMs();
    reading.run_seeds = launch_.outline().seeds();
    reading.run_monitors = launch_.outline().monitors();
    reading.pids = DescendantsOf(leader_);
    reading.pids.push_back(leader_);
    for (const pid_t pid : reading.pids) {
      reading.look.cpu_time_s += CpuSeconds(pid);
      reading.resident_bytes += ResidentBytes(pid);
    }
    return reading;
  }

 private:
  std::optional<int64_t> LatestStep() {
    if (!metrics_) metrics_.emplace(TaskPlace(launch_).Files(), StepOptions(launch_));
    metrics_->Poll();
    std::optional<int64_t> latest;
    for (const auto& [name, series] : metrics_->series()) {
      if (!series->points.empty()) {
        latest = std::max(latest.value_or(INT64_MIN), series->points.back().step);
      }
    }
    return latest;
  }

  const pb::Launch launch_;
  const pid_t leader_;
  std::optional<metrics::SeedMetrics> metrics_;
};

SeedWatch::SeedWatch(int64_t pause_ms, OnReading on_reading)
    : shared_(new Shared{.pause_ms = pause_ms, .on_reading = std::move(on_reading)}) {}

void SeedWatch::Watch(const pb::Launch& launch, pid_t leader) {
  Continue(shared_, std::make_shared<Reader>(launch, leader));
}

void SeedWatch::Continue(const std::shared_ptr<Shared>& shared,
                         const std::shared_ptr<Reader>& reader) {
  ReadingExecutor().Schedule(KeyName(reader->key()), shared->pause_ms, [shared, reader] {
    const SeedReading reading = reader->Read();
    const std::lock_guard lock(shared->mutex);
    if (shared->on_reading && shared->on_reading(reader->key(), reading)) Continue(shared, reader);
  });
}

void SeedWatch::Close() {
  const std::lock_guard lock(shared_->mutex);
  shared_->on_reading = nullptr;
}

}  // namespace seedbed
