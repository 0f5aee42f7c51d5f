#include "worker/core/packer.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "common/run/eviction.h"
#include "common/run/packing.h"
#include "common/run/resources.h"

namespace seedbed {
namespace {

using Packing = pb::Packing;

// How much of a card's memory, and of the machine's, seeds may be planned to fill. The machine's
// margin is wider, since the kernel's remedy for running out is a failure like any other.
constexpr int64_t kFullGpuPercent = 95;
constexpr int64_t kFullMemoryPercent = 85;
// Below this factor, a card's progress has fallen.
constexpr double kLeastHarmless = 0.92;
// Sharing must beat one seed a card by this factor, which noise seldom does; by the second, it is
// believed at once.
constexpr double kLeastTotalGain = 1.1;
constexpr double kClearTotalGain = 1.3;
// The part of a run's time at one seed a card that may be staked on its seeds' memory not growing.
constexpr double kMostAtRisk = 0.05;
// Processes take turns on a card, so a second gains nothing where one keeps it this busy.
constexpr int64_t kBusyPercent = 90;
// In windows: a trial in doubt, and a measurement that counts as slow, or as lacking.
constexpr int kDoubtWindows = 3;
constexpr int kPatienceWindows = 20;
constexpr int64_t kRememberGroupMs = 600'000;

Packing Hold(int64_t seeds, Packing::Cause cause, int64_t needed = 0, int64_t available = 0) {
  Packing packing;
  packing.set_seeds(static_cast<int>(std::max<int64_t>(seeds, 1)));
  packing.set_cause(cause);
  packing.set_needed(needed);
  packing.set_available(available);
  return packing;
}

Packing::Cause FirstCause(const pb::Gpu* gpu, bool may_share) {
  if (gpu == nullptr || gpu->memory_bytes() == 0) return Packing::CAUSE_NO_GPU_READINGS;
  return gpu->exclusive() || !may_share ? Packing::CAUSE_EXCLUSIVE : Packing::CAUSE_START;
}

bool LeavesGpuMargin(int64_t bytes, int64_t capacity) {
  return bytes <= capacity / 100 * kFullGpuPercent;
}

bool IsSameKey(const pb::AttemptKey& a, const pb::AttemptKey& b) {
  return !KeyOrder()(a, b) && !KeyOrder()(b, a);
}

}  // namespace

bool Packer::Card::IsMeasured(int64_t window_ms) const {
  const int64_t span_ms = in_doubt ? window_ms * kDoubtWindows : window_ms;
  return std::ssize(seeds) == count() &&
         std::ranges::all_of(seeds, [&](const Seed& seed) { return seed.pace.Spans(span_ms); });
}

Packer::Speeds Packer::Card::MeanSpeeds() const {
  Speeds speeds;
  for (const Seed& seed : seeds) {
    const auto alike = std::ranges::count(seeds, seed.variant, &Seed::variant);
    speeds[seed.variant] += seed.pace.steps_per_s() / static_cast<double>(alike);
  }
  return speeds;
}

Packer::Effects Packer::OnStart(int64_t now_ms, const pb::Launch& launch,
                                const pb::Machine& machine) {
  Effects effects;
  if (!IsPacked(launch.resources()) || launch.gpus_size() != 1) return effects;
  const std::string& name = launch.resources().packing_group();
  const std::string& gpu = launch.gpus(0);
  ForgetIdleGroups(now_ms, /*except=*/name);
  Group& group = groups_[name];
  // A resume may have changed the trainer, or what it asks for.
  if (launch.key().generation() > group.generation) group = {launch.key().generation()};
  group.last_task_started = std::max(group.last_task_started, launch.key().task());
  group.peak_gpu_bytes = std::max(group.peak_gpu_bytes, launch.resources().gpu_memory_bytes());
  group.knows_gpu_peak |= launch.resources().gpu_memory_bytes() > 0;

  Card& card = group.cards[gpu];
  card.seeds.push_back({launch.key(), launch.variant(), launch.resources()});
  Disturb(now_ms, &card);
  effects.publish = std::exchange(tenants_[gpu], name) != name;
  if (card.count() == 0) {
    card.packing.set_group(name);
    card.packing.set_gpu(gpu);
    const Packing::Cause cause = FirstCause(FindGpu(machine, gpu), options_.may_share);
    card.capped = cause == Packing::CAUSE_EXCLUSIVE;
    Decide(now_ms, Hold(1, cause), &card, &effects);
  }
  if (card.seeds.size() == 1) return effects;
  for (const Seed& seed : card.seeds) {
    effects.notes.emplace_back(seed.key, pb::Attempt()).second.set_shared_gpu(true);
  }
  return effects;
}

Packer::Effects Packer::OnEnd(int64_t now_ms, const pb::AttemptReport& report) {
  Effects effects;
  const auto [group, card, seed] = Find(report.key());
  if (seed == nullptr) return effects;
  const pb::Attempt& attempt = report.attempt();
  group->peak_gpu_bytes = std::max(group->peak_gpu_bytes, attempt.peak_gpu_memory_bytes());
  group->peak_resident_bytes = std::max(group->peak_resident_bytes, attempt.peak_rss_bytes());
  if (attempt.outcome() == pb::OUTCOME_SUCCEEDED) {
    group->knows_gpu_peak = true;
    AbandonEndlessTrial(now_ms, card, &effects);
    ExplainLackOfMeasurements(now_ms, card, &effects);
  }
  if (attempt.out_of_gpu_memory() && (card->seeds.size() > 1 || card->count() > 1)) {
    // Each such failure lowers the count for good, so a seed that fits nowhere comes to fail alone.
    card->capped = true;
    // Some seed needed more than an even part, which the run's other cards must allow for too.
    const int64_t sharers = std::ssize(card->seeds);
    group->peak_gpu_bytes = std::max(group->peak_gpu_bytes, card->room_gpu_bytes / sharers);
    const int64_t fewer = std::min<int64_t>(card->count(), sharers - 1);
    Decide(now_ms, Hold(fewer, Packing::CAUSE_OUT_OF_MEMORY), card, &effects);
  }
  card->seeds.erase(card->seeds.begin() + (seed - card->seeds.data()));
  Disturb(now_ms, card);
  return effects;
}

Packer::Effects Packer::OnSeedReading(const pb::AttemptKey& key, const SeedReading& reading) {
  Effects effects;
  const auto [group, card, seed] = Find(key);
  if (seed == nullptr) return effects;
  group->peak_resident_bytes = std::max(group->peak_resident_bytes, reading.resident_bytes);
  group->seeds = std::max(group->seeds, reading.run_seeds);
  group->tasks = std::max(group->tasks, reading.run_seeds + reading.run_monitors);
  seed->pids = reading.pids;
  const bool was_starting = !seed->pace.training();
  seed->pace.Add(reading.look);
  if (was_starting && seed->pace.training()) {
    // Only now does it compete with the others.
    for (Seed& other : card->seeds) {
      if (&other != seed) other.pace.Restart();
    }
  }
  if (card->IsMeasured(options_.window_ms)) {
    effects.wants_reading = !card->capped && !std::exchange(card->asked, true);
  }
  if (reading.look.at_ms - card->changed_at_ms > options_.window_ms * kPatienceWindows) {
    ExplainLackOfMeasurements(reading.look.at_ms, card, &effects);
  }
  return effects;
}

Packer::Effects Packer::OnGpuReading(int64_t now_ms, const GpuReading& reading,
                                     const pb::Machine& machine, const pb::Resources& unheld) {
  Effects effects;
  std::vector<std::tuple<Group*, Card*, CardMemory>> seen;
  for (auto& [name, group] : groups_) {
    for (auto& [gpu_name, card] : group.cards) {
      const pb::Gpu* gpu = FindGpu(machine, gpu_name);
      if (gpu == nullptr || card.seeds.empty()) continue;
      if (const auto memory = Absorb(now_ms, reading, *gpu, &group, &card)) {
        seen.emplace_back(&group, &card, *memory);
      }
      if (!card.IsMeasured(options_.window_ms)) continue;
      int64_t sum = 0;
      for (const Seed& seed : card.seeds) sum += seed.pace.cpu_millis();
      card.cpu_millis = sum / card.count();
    }
  }
  for (const auto& [group, card, memory] : seen) {
    card->peak_gpu_bytes = std::max(card->peak_gpu_bytes, group->peak_gpu_bytes);
    std::optional<Packing> next = Shrink(memory, *card);
    if (!next && !card->capped && card->IsMeasured(options_.window_ms)) {
      if (!card->before.empty()) next = JudgeTrial(card, &effects);
      if (!next && card->before.empty() && !LastSeedsAreDueElsewhere(*group, *card)) {
        next = Grow(*group, *card, memory, Committed(machine, unheld), machine);
      }
    }
    if (next) Decide(now_ms, *std::move(next), card, &effects);
  }
  return effects;
}

void Packer::Publish(pb::Machine* machine) const {
  for (pb::Gpu& gpu : *machine->mutable_gpus()) {
    gpu.clear_packing();
    const auto tenant = tenants_.find(gpu.name());
    if (tenant == tenants_.end()) continue;
    const std::map<std::string, Card>& cards = groups_.at(tenant->second).cards;
    if (cards.contains(gpu.name())) *gpu.mutable_packing() = cards.at(gpu.name()).packing;
  }
}

Packer::Place Packer::Find(const pb::AttemptKey& key) {
  for (auto& [name, group] : groups_) {
    for (auto& [gpu, card] : group.cards) {
      for (Seed& seed : card.seeds) {
        if (IsSameKey(seed.key, key)) return {&group, &card, &seed};
      }
    }
  }
  return {};
}

void Packer::ForgetIdleGroups(int64_t now_ms, const std::string& except) {
  const auto is_idle = [&](const auto& card) {
    return card.second.seeds.empty() && now_ms - card.second.changed_at_ms > kRememberGroupMs;
  };
  std::erase_if(groups_, [&](const auto& group) {
    return group.first != except && std::ranges::all_of(group.second.cards, is_idle);
  });
  std::erase_if(tenants_, [&](const auto& tenant) { return !groups_.contains(tenant.second); });
}

void Packer::Disturb(int64_t now_ms, Card* card) {
  card->changed_at_ms = now_ms;
  card->asked = false;
  card->busy_percent_sum = card->busy_readings = 0;
  for (Seed& seed : card->seeds) seed.pace.Restart();
}

// Takes in what concerns that card. Where the driver does not list the seeds, they are charged with
// all that the card holds.
std::optional<Packer::CardMemory> Packer::Absorb(int64_t now_ms, const GpuReading& reading,
                                                 const pb::Gpu& gpu, Group* group,
                                                 Card* card) const {
  const auto free = reading.free_bytes_by_uuid.find(gpu.uuid());
  if (gpu.memory_bytes() == 0 || free == reading.free_bytes_by_uuid.end()) return std::nullopt;
  const int64_t capacity = gpu.memory_bytes() - gpu.reserved_memory_bytes();
  const int64_t used = capacity - free->second;
  int64_t ours = 0;
  for (const Seed& seed : card->seeds) {
    int64_t bytes = 0;
    for (const int pid : seed.pids) {
      if (reading.bytes_by_pid.contains(pid)) bytes += reading.bytes_by_pid.at(pid);
    }
    group->peak_gpu_bytes = std::max(group->peak_gpu_bytes, bytes);
    ours += bytes;
  }
  // The reading may still count a seed that has just ended, or lack the pid of one that is new.
  const bool settled =
      now_ms - card->changed_at_ms >= options_.window_ms / 2 &&
      std::ranges::all_of(card->seeds, [](const Seed& seed) { return seed.pace.training(); });
  if (!settled) return CardMemory{capacity};
  if (reading.busy_percent_by_uuid.contains(gpu.uuid())) {
    card->busy_percent_sum += reading.busy_percent_by_uuid.at(gpu.uuid());
    ++card->busy_readings;
  }
  const int64_t foreign = ours > 0 ? std::max<int64_t>(used - ours, 0) : 0;
  card->room_gpu_bytes = capacity - foreign;
  if (ours == 0) {
    card->peak_gpu_bytes = std::max(card->peak_gpu_bytes, used / std::ssize(card->seeds));
  }
  return CardMemory{capacity, foreign};
}

pb::Resources Packer::Committed(const pb::Machine& machine, const pb::Resources& unheld) const {
  int64_t cpu_millis = machine.cpu_millis() - unheld.cpu_millis();
  int64_t memory_bytes = machine.memory_bytes() - unheld.memory_bytes();
  for (const auto& [name, group] : groups_) {
    for (const auto& [gpu, card] : group.cards) {
      const int running = static_cast<int>(card.seeds.size());
      for (int i = 0; running > 0 && i < std::max(running, card.count()); ++i) {
        const pb::Resources& asked = card.seeds[std::min(i, running - 1)].asked;
        cpu_millis += std::max(card.cpu_millis, asked.cpu_millis());
        memory_bytes += std::max(group.peak_resident_bytes, asked.memory_bytes());
        if (i >= running) continue;
        cpu_millis -= asked.cpu_millis();
        memory_bytes -= asked.memory_bytes();
      }
    }
  }
  pb::Resources committed;
  committed.set_cpu_millis(cpu_millis);
  committed.set_memory_bytes(memory_bytes);
  return committed;
}

// Seeds that have grown since the count was chosen may no longer fit it.
std::optional<Packing> Packer::Shrink(const CardMemory& memory, const Card& card) {
  const int64_t peak = card.peak_gpu_bytes;
  if (card.count() == 1 || card.count() * peak <= memory.capacity) return std::nullopt;
  const int64_t fit = std::max<int64_t>(memory.capacity / peak, 1);
  return Hold(fit, Packing::CAUSE_GPU_MEMORY, (fit + 1) * peak, memory.capacity);
}

// Ends the trial if it can. Seeds are compared only with their own variant's earlier speed.
std::optional<Packing> Packer::JudgeTrial(Card* card, Effects* effects) const {
  double sum = 0;
  int compared = 0;
  for (const auto& [variant, speed] : card->MeanSpeeds()) {
    const auto earlier = card->before.find(variant);
    if (earlier == card->before.end()) continue;
    sum += speed / earlier->second;
    ++compared;
  }
  // Every variant that was measured has left the card, so the trial starts over.
  if (compared == 0) return Hold(card->count() - 1, Packing::CAUSE_START);
  const double gain = sum / compared * card->count() / (card->count() - 1);
  // The last few seeds were let in with no gain in view.
  const bool gain_expected = card->packing.gain() >= kLeastGain || !card->packing.has_gain();
  const bool is_clear = gain >= (gain_expected ? kLeastGain : kLeastHarmless) &&
                        card->total_gain * gain >= kClearTotalGain;
  if (!is_clear && !std::exchange(card->in_doubt, true)) {
    card->asked = false;
    return std::nullopt;
  }
  card->before.clear();
  card->in_doubt = false;
  card->gain = gain;
  card->total_gain *= gain;
  if (gain >= kLeastHarmless && card->total_gain >= kLeastTotalGain) return std::nullopt;
  card->capped = true;
  if (ShouldEvict(*card, gain)) {
    pb::Stop& eviction = effects->evictions.emplace_back();
    *eviction.mutable_key() = card->seeds.back().key;
    eviction.set_reason(kEvicted);
  }
  Packing fewer = Hold(card->count() - 1, Packing::CAUSE_NO_GAIN);
  fewer.set_gain(gain);
  return fewer;
}

Packing Packer::Grow(const Group& group, const Card& card, const CardMemory& memory,
                     const pb::Resources& committed, const pb::Machine& machine) {
  const int count = card.count();
  const pb::Resources& asked = card.seeds.back().asked;
  const int64_t gpu_bytes = memory.foreign + (count + 1) * card.peak_gpu_bytes;
  // A seed that gets less CPU than it could use still adds to the progress.
  const int64_t cpu_millis = committed.cpu_millis() + asked.cpu_millis();
  const int64_t bytes =
      committed.memory_bytes() + std::max(group.peak_resident_bytes, asked.memory_bytes());
  const int64_t busy_percent = card.busy_percent_sum / std::max(card.busy_readings, 1);

  Packing next = Hold(count + 1, Packing::CAUSE_ROOM, gpu_bytes, memory.capacity);
  if (card.gain.value_or(kLeastGain) < kLeastGain && !LastSeedsAreFew(group, card)) {
    next = Hold(count, Packing::CAUSE_NO_GAIN);
  } else if (count == 1 && busy_percent >= kBusyPercent) {
    next = Hold(count, Packing::CAUSE_NO_GAIN, busy_percent, 100);
  } else if (count >= kMostSeedsOnCard) {
    next = Hold(count, Packing::CAUSE_MOST);
  } else if (card.peak_gpu_bytes == 0) {
    next = Hold(count, Packing::CAUSE_NO_GPU_READINGS);
  } else if (!LeavesGpuMargin(gpu_bytes, memory.capacity)) {
    next = Hold(count, Packing::CAUSE_GPU_MEMORY, gpu_bytes, memory.capacity);
  } else if (cpu_millis > machine.cpu_millis()) {
    next = Hold(count, Packing::CAUSE_CPUS, cpu_millis, machine.cpu_millis());
  } else if (bytes > machine.memory_bytes() / 100 * kFullMemoryPercent) {
    next = Hold(count, Packing::CAUSE_MEMORY, bytes, machine.memory_bytes());
  } else if (RisksTooMuch(group, card) && !LastSeedsAllFit(group, card, memory)) {
    next = Hold(count, Packing::CAUSE_UNKNOWN_PEAK);
  }
  if (card.gain) next.set_gain(*card.gain);
  return next;
}

// Whether the newest seed, whose trial has failed with that gain, should be stopped and restarted.
bool Packer::ShouldEvict(const Card& card, double gain) const {
  // Each of these is a multiple of a lone seed's time.
  const double together = card.count() / card.total_gain;
  const double others_then_it = (card.count() - 1) / (card.total_gain / gain) + 1;
  if (gain < kLeastHarmless && others_then_it < together) return true;
  // Sharing that gains nothing puts work at risk, and keeps the seed from a card that falls idle.
  // That is not worth the work of a seed that took long to measure.
  return card.total_gain < kLeastTotalGain &&
         !card.seeds.back().pace.Spans(options_.window_ms * kPatienceWindows);
}

// Whether one more would stake too much on the seeds' GPU memory not growing. Seeds that grow run
// out of it until those that remain fit, and the time by which the others slowed those is lost.
bool Packer::RisksTooMuch(const Group& group, const Card& card) {
  if (group.knows_gpu_peak) return false;
  // A second seed may add a whole seed's progress, and each later one half of what the last did.
  const double last_added = card.total_gain - card.total_gain / card.gain.value_or(1);
  const double added = card.gain ? std::clamp(last_added, 0.0, 1.0) / 2 : 1;
  const double slowdown = (card.count() + 1) / (card.total_gain + added);
  return slowdown - 1 > kMostAtRisk * group.PerCard(group.seeds);
}

// Whether the seeds that are yet to start are few, and the cards have memory for them all. To hold
// them back is then sure to cost a further round.
bool Packer::LastSeedsAllFit(const Group& group, const Card& card, const CardMemory& memory) {
  const int64_t left = std::llround(std::ceil(group.PerCard(group.seeds_left())));
  const int64_t gpu_bytes = memory.foreign + (card.count() + left) * card.peak_gpu_bytes;
  return static_cast<double>(left) < card.total_gain + 1 &&
         LeavesGpuMargin(gpu_bytes, memory.capacity);
}

// Whether the seeds that are yet to start are too few to keep the card busy afterwards. They then
// end sooner by joining the others, though the card gets no faster.
bool Packer::LastSeedsAreFew(const Group& group, const Card& card) {
  const int64_t left = group.seeds_left();
  return left > 0 && std::max(group.PerCard(left), 1.0) < 0.8 * card.total_gain;
}

// Whether the cards that are still filling up, and are behind this one, have use for all of them.
bool Packer::LastSeedsAreDueElsewhere(const Group& group, const Card& card) {
  int64_t behind = 0;
  for (const auto& [gpu, other] : group.cards) {
    if (other.packing.cause() != Packing::CAUSE_ROOM || other.seeds.empty()) continue;
    behind += std::max<int64_t>(card.count() - std::ssize(other.seeds), 0);
  }
  return group.seeds_left() > 0 && group.seeds_left() <= behind;
}

// Where seeds end faster than they can be measured, a harmful trial would last for the whole run.
void Packer::AbandonEndlessTrial(int64_t now_ms, Card* card, Effects* effects) {
  if (card->before.empty() || std::ssize(card->seeds) < card->count()) return;
  if (++card->ends_in_trial < card->count()) return;
  card->capped = true;
  Decide(now_ms, Hold(card->count() - 1, Packing::CAUSE_NO_PROGRESS), card, effects);
}

void Packer::ExplainLackOfMeasurements(int64_t now_ms, Card* card, Effects* effects) {
  const bool is_lone = card->count() == 1 && card->seeds.size() == 1;
  if (card->packing.cause() != Packing::CAUSE_START || !is_lone) return;
  const bool measured = card->IsMeasured(options_.window_ms);
  Decide(now_ms, Hold(1, measured ? Packing::CAUSE_NO_GPU_READINGS : Packing::CAUSE_NO_PROGRESS),
         card, effects);
}

void Packer::Decide(int64_t now_ms, Packing packing, Card* card, Effects* effects) {
  if (packing.seeds() == card->count() && packing.cause() == card->packing.cause()) return;
  if (packing.seeds() != card->count()) {
    const bool is_trial = packing.cause() == Packing::CAUSE_ROOM;
    card->before = is_trial ? card->MeanSpeeds() : Speeds();
    card->in_doubt = false;
    card->ends_in_trial = 0;
    card->gain.reset();
    card->total_gain = std::min<double>(card->total_gain, packing.seeds());
  }
  packing.set_group(card->packing.group());
  packing.set_gpu(card->packing.gpu());
  packing.set_decided_at_ms(now_ms + options_.epoch_ms);
  card->packing = std::move(packing);
  effects->publish = true;
  pb::Attempt& notes = effects->notes.emplace_back(card->seeds.front().key, pb::Attempt()).second;
  *notes.add_packings() = card->packing;
}

}  // namespace seedbed
