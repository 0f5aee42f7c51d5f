#include "worker/daemon/software_watch.h"

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/base/executor.h"
#include "common/base/units.h"
#include "worker/core/worker_core.h"
#include "worker/daemon/software_probe.h"
#include "worker/trainer/inheritance.h"

namespace seedbed {
namespace {

// After this, a run's next seed pays for a whole look again.
constexpr int64_t kRememberRunMs = 600'000;

// Never destroyed, since a job may be hanging.
KeyedExecutor& LookExecutor() {
  static auto* const executor = new KeyedExecutor();
  return *executor;
}

// Enough of the seed's to find its Python, and that its packages.
Environment EnvironmentOf(const pb::Launch& launch, Lifetime lifetime) {
  Environment environment = InheritedEnvironment(launch, lifetime);
  for (const std::string& entry : launch.command().env()) {
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    SetEnv(&environment, setting.first, setting.second);
  }
  return environment;
}

}  // namespace

struct SoftwareWatch::Shared {
  struct Run {
    explicit Run(const pb::Launch& launch) : probe(launch) {}

    SoftwareProbe probe;                        // Only for the run's own key of the executor.
    std::map<std::string, pb::Attempt> latest;  // By variant.
    int64_t stands_until_ms = 0;
    int64_t asked_at_ms = 0;
  };

  const Lifetime lifetime;
  std::mutex runs_mutex;
  std::map<std::string, std::shared_ptr<Run>> runs;
  // Held during a call, and never with the other.
  std::mutex callback_mutex;
  OnFound on_found;
};

SoftwareWatch::SoftwareWatch(Lifetime lifetime, OnFound on_found)
    : shared_(new Shared{.lifetime = lifetime, .on_found = std::move(on_found)}) {}

std::optional<pb::Attempt> SoftwareWatch::Ask(const pb::Launch& launch) {
  const std::string name = absl::StrCat(launch.key().run_id(), ".", launch.key().generation());
  const int64_t now_ms = SteadyMs();
  const std::lock_guard lock(shared_->runs_mutex);
  std::erase_if(shared_->runs,
                [&](const auto& run) { return now_ms - run.second->asked_at_ms > kRememberRunMs; });
  std::shared_ptr<Shared::Run>& run = shared_->runs[name];
  const bool is_first = run == nullptr;
  if (is_first) run = std::make_shared<Shared::Run>(launch);
  run->asked_at_ms = now_ms;
  const auto latest = run->latest.find(launch.variant());
  if (latest != run->latest.end() && now_ms < run->stands_until_ms) return latest->second;

  const auto look = [shared = shared_, run, launch, is_first, started_at_ms = NowMs()] {
    if (is_first) std::this_thread::sleep_for(std::chrono::milliseconds(kSeedsHeadStartMs));
    const pb::Attempt notes =
        run->probe.Look(launch, EnvironmentOf(launch, shared->lifetime), started_at_ms);
    {
      const std::lock_guard runs_lock(shared->runs_mutex);
      run->latest[launch.variant()] = notes;
      run->stands_until_ms = run->probe.stands_until_ms();
    }
    const std::lock_guard callback_lock(shared->callback_mutex);
    if (shared->on_found) shared->on_found(launch.key(), notes);
  };
  if (LookExecutor().Post(name, look)) return std::nullopt;
  return pb::Attempt();
}

void SoftwareWatch::Close() {
  const std::lock_guard lock(shared_->callback_mutex);
  shared_->on_found = nullptr;
}

}  // namespace seedbed
