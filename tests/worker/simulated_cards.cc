#include "tests/worker/simulated_cards.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <list>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "common/run/packing.h"
#include "common/run/slots.h"
#include "tests/coordinator/core/specs.h"
#include "worker/core/packer.h"

namespace seedbed {
namespace {

constexpr int kPlayedSeeds = 24;
constexpr int kPlayedCards = 2;
constexpr double kCardGib = 24;
constexpr int64_t kTickS = 2;
constexpr int64_t kStartUpS = 20;
constexpr int64_t kGraceS = 30;
constexpr double kWorkS = 3600;
constexpr int64_t kWaverEveryS = 20;
// Between the readings that nobody asked for.
constexpr int64_t kSampleEveryS = 100;

int64_t BytesOfGib(double gib) { return std::llround(gib * (1 << 30)); }

// The speed of each of that many seeds, where a lone one has 1. They alternate between the host and
// the card, so this is the queue with a finite source, whose idle time is Erlang's B.
double SpeedAmong(int seeds, const Workload& workload) {
  const double away = (1 - workload.gpu_share) / workload.gpu_share;
  double idle = 1;
  for (int n = 1; n <= seeds; ++n) idle = away * idle / (n + away * idle);
  return (1 - idle) / workload.gpu_share / seeds / (1 + workload.switching_cost * (seeds - 1));
}

class Player {
 public:
  Player(const Workload& workload, int seeds_a_card, uint32_t noise)
      : workload_(workload), fixed_(seeds_a_card), random_(noise) {
    machine_ = MakeMachine("a", workload.machine_cpus, kPlayedCards);
    machine_.set_memory_bytes(BytesOfGib(256));
    for (pb::Gpu& gpu : *machine_.mutable_gpus()) {
      gpu.set_uuid(gpu.name());
      if (workload.tells_memory) gpu.set_memory_bytes(BytesOfGib(kCardGib));
    }
    // A fixed packing may overbook the CPUs, as with a small --num-cpus.
    need_.set_cpu_millis(fixed_ > 0 ? 0 : kWholeCpu);
    need_.set_gpu_millis(kWholeGpu / std::max(fixed_, 1));
    if (fixed_ == 0) need_.set_packing_group("r");
    for (int task = 0; task < kPlayedSeeds; ++task) queue_.insert(task);
  }

  Playthrough Run() {
    for (; !failed_ && !(queue_.empty() && running_.empty()); now_s_ += kTickS) {
      if (std::exchange(changed_, false)) Place();
      Train();
      if (fixed_ == 0) Read();
    }
    result_.seconds = failed_ ? INFINITY : static_cast<double>(now_s_);
    return result_;
  }

 private:
  struct Trainer {
    pb::Launch launch;
    int card = 0;
    int64_t trains_from_s = 0;
    int64_t stops_at_s = INT64_MAX;
    double done_s = 0;
    double cpu_time_s = 0;
    double waver = 1;
    double gpu_gib = 0;
    pb::Attempt notes;
  };

  Slots Free() const {
    Slots free(machine_);
    for (const Trainer& trainer : running_) free.Take(need_, trainer.launch.gpus());
    return free;
  }

  void Place() {
    while (!queue_.empty() && Free().Fits(need_)) {
      pb::Launch launch;
      launch.mutable_key()->set_task(queue_.extract(queue_.begin()).value());
      launch.mutable_key()->set_placement(++placements_);
      *launch.mutable_resources() = need_;
      *launch.mutable_gpus() = Free().ChooseGpus(need_, /*spread=*/true);
      const int card = std::stoi(launch.gpus(0));
      running_.push_back({launch, card, now_s_ + kStartUpS});
      const auto there = static_cast<int>(std::ranges::count(running_, card, &Trainer::card));
      result_.most_on_a_card = std::max(result_.most_on_a_card, there);
      Apply(packer_.OnStart(now_s_ * 1000, launch, machine_));
    }
  }

  void Train() {
    std::array<int, kPlayedCards> training = {};
    for (const Trainer& trainer : running_)
      training[trainer.card] += now_s_ >= trainer.trains_from_s;
    std::array<double, kPlayedCards> speeds = {};
    double cpus = 0;
    for (int card = 0; card < kPlayedCards; ++card) {
      if (training[card] > 0) speeds[card] = SpeedAmong(training[card], workload_);
      busy_percent_[card] = std::llround(100 * training[card] * speeds[card] * workload_.gpu_share);
      cpus += training[card] * speeds[card] * workload_.cpus;
    }
    const double starved = cpus > workload_.machine_cpus ? workload_.machine_cpus / cpus : 1;
    running_.remove_if([&](Trainer& trainer) {
      return now_s_ >= trainer.trains_from_s && !Advance(speeds[trainer.card] * starved, &trainer);
    });
  }

  // Returns whether it goes on.
  bool Advance(double speed, Trainer* trainer) {
    if (now_s_ % kWaverEveryS == 0)
      trainer->waver = 0.9 + static_cast<double>(random_() % 201) / 1000;
    trainer->done_s += speed * trainer->waver * kTickS;
    trainer->cpu_time_s += speed * workload_.cpus * kTickS;
    const bool grown = workload_.late_gpu_gib > 0 && trainer->done_s > workload_.grows_at * kWorkS;
    const double gib = grown ? workload_.late_gpu_gib : workload_.gpu_gib;
    used_gib_[trainer->card] += gib - std::exchange(trainer->gpu_gib, gib);
    const bool fits = used_gib_[trainer->card] <= kCardGib;
    const bool evicted = now_s_ >= trainer->stops_at_s;
    if (fits && !evicted && trainer->done_s < kWorkS) return true;

    used_gib_[trainer->card] -= gib;
    changed_ = true;
    pb::AttemptReport report;
    *report.mutable_key() = trainer->launch.key();
    pb::Attempt& attempt = *report.mutable_attempt() = trainer->notes;
    if (evicted) {
      attempt.set_outcome(pb::OUTCOME_LOST);
    } else {
      attempt.set_outcome(fits ? pb::OUTCOME_SUCCEEDED : pb::OUTCOME_FAILED);
      attempt.set_out_of_gpu_memory(!fits);
    }
    Apply(packer_.OnEnd(now_s_ * 1000, report));
    if (evicted || WasCrowdedOut(attempt)) {
      ++(evicted ? result_.evicted : result_.crowded_out);
      queue_.insert(report.key().task());
    } else if (!fits) {
      failed_ = true;
    }
    return false;
  }

  void Read() {
    for (const Trainer& trainer : running_) {
      SeedReading reading = {.look = {.at_ms = now_s_ * 1000, .cpu_time_s = trainer.cpu_time_s},
                             .resident_bytes = BytesOfGib(2),
                             .pids = {trainer.launch.key().placement()},
                             .run_seeds = kPlayedSeeds};
      const auto step = static_cast<int64_t>(trainer.done_s / workload_.log_every_s);
      if (workload_.logs_steps && step > 0) reading.look.step = step;
      Apply(packer_.OnSeedReading(trainer.launch.key(), reading));
    }
    if (!std::exchange(wants_reading_, false) && now_s_ % kSampleEveryS != 0) return;
    GpuReading reading;
    for (int card = 0; card < kPlayedCards && workload_.tells_memory; ++card) {
      reading.free_bytes_by_uuid[std::to_string(card)] = BytesOfGib(kCardGib - used_gib_[card]);
      if (workload_.tells_use)
        reading.busy_percent_by_uuid[std::to_string(card)] = busy_percent_[card];
    }
    for (const Trainer& trainer : running_) {
      if (!workload_.lists_processes) break;
      reading.bytes_by_pid[trainer.launch.key().placement()] = BytesOfGib(trainer.gpu_gib);
    }
    Apply(packer_.OnGpuReading(now_s_ * 1000, reading, machine_, Free().Total()));
  }

  void Apply(const Packer::Effects& effects) {
    if (effects.publish) packer_.Publish(&machine_);
    changed_ |= effects.publish;
    wants_reading_ |= effects.wants_reading;
    for (const auto& [key, notes] : effects.notes) {
      for (const pb::Packing& packing : notes.packings()) result_.decisions.push_back(packing);
      KeepPackings(notes, &TrainerOf(key).notes);
    }
    for (const pb::Stop& eviction : effects.evictions) {
      TrainerOf(eviction.key()).stops_at_s = now_s_ + kGraceS;
    }
  }

  Trainer& TrainerOf(const pb::AttemptKey& key) {
    return *std::ranges::find(running_, key.placement(),
                              [](const Trainer& it) { return it.launch.key().placement(); });
  }

  const Workload workload_;
  const int fixed_;
  std::mt19937 random_;
  pb::Machine machine_;
  pb::Resources need_;
  Packer packer_{Packer::Options()};
  std::set<int> queue_;
  std::list<Trainer> running_;
  std::array<double, kPlayedCards> used_gib_ = {};
  std::array<int64_t, kPlayedCards> busy_percent_ = {};
  int placements_ = 0;
  int64_t now_s_ = 0;
  bool changed_ = true;
  bool wants_reading_ = false;
  bool failed_ = false;
  Playthrough result_;
};

}  // namespace

Playthrough Play(const Workload& workload, int seeds_a_card, uint32_t noise) {
  return Player(workload, seeds_a_card, noise).Run();
}

}  // namespace seedbed
