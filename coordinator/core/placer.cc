#include "coordinator/core/placer.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "common/run/hold.h"

namespace seedbed::core {
namespace {

// More seeds than any machine runs at once.
constexpr int kLargestWave = 4096;

// How many more seeds --max-parallel allows.
int Headroom(const Run& run) {
  const int limit = run.spec().placement().max_parallel();
  return limit > 0 ? limit - run.row().counts().running() : kLargestWave;
}

bool NeedsWave(const Run& run) {
  return run.spec().placement().single_node() && run.row().pinned_worker().empty();
}

bool Avoids(const Run& run, const Worker& worker) {
  return run.row().avoided_workers().contains(worker.name());
}

// Whether the worker could take `need` once idle.
bool IsAble(const Worker& worker, const Run& run, const pb::Resources& need) {
  return worker.ready() && worker.idle().Fits(need) && TakesSeedsOf(worker.machine(), run.spec());
}

// Drops the workers that have lately refused a task, if `count` others remain.
void PreferWilling(std::vector<const Worker*>* workers, int count) {
  const auto refused = [](const Worker* worker) { return !worker->refusal().empty(); };
  if (std::ssize(*workers) - std::ranges::count_if(*workers, refused) >= count) {
    std::erase_if(*workers, refused);
  }
}

// Puts the fullest `count` workers first, or the emptiest; among equals, by name.
void KeepBest(std::vector<const Worker*>* workers, int count, bool emptiest) {
  std::partial_sort(workers->begin(), workers->begin() + count, workers->end(),
                    [&](const Worker* a, const Worker* b) {
                      if (a->free().room() == b->free().room()) return a->name() < b->name();
                      return (a->free().room() > b->free().room()) == emptiest;
                    });
  workers->resize(count);
}

// The worker's cards on which the seed's last few attempts failed, once for each. A card that has
// fallen off the bus looks the idlest of all until its worker has noticed.
Slots::Gpus CardsTried(const Run& run, int seed, const Worker& worker) {
  Slots::Gpus tried;
  const pb::TaskRow* task = run.FindTask(seed);
  if (task == nullptr) return tried;
  for (const pb::Attempt& attempt : task->attempts()) {
    const bool failed =
        attempt.outcome() == pb::OUTCOME_FAILED || attempt.outcome() == pb::OUTCOME_TIMED_OUT;
    if (failed && attempt.worker() == worker.name()) tried.MergeFrom(attempt.gpus());
  }
  return tried;
}

// Places as many of `seeds`, from the first, as fit together in those slots of that worker.
std::vector<Placer::Choice> Pack(const Worker& worker, Slots slots, const Run& run,
                                 std::span<const int> seeds) {
  std::vector<Placer::Choice> choices;
  for (const int seed : seeds) {
    const pb::Resources& need = run.NeedOf(seed);
    if (!slots.Fits(need)) break;
    choices.push_back(
        {seed, {{worker.name(), slots.ChooseGpus(need, run.spec().placement().spread())}}});
    slots.Take(need, choices.back().destinations[0].gpus);
  }
  return choices;
}

// The most of the run's next seeds that one of the workers could hold at once.
struct Wave {
  Wave(const Run& run, const std::vector<const Worker*>& candidates)
      : seeds(run.NextSeeds(std::min(Headroom(run), kLargestWave))) {
    size_t most = 0;
    for (const Worker* worker : candidates) {
      const size_t count = Pack(*worker, worker->idle(), run, seeds).size();
      if (count > most) workers.clear();
      most = std::max(most, count);
      if (count == most) workers.push_back(worker);
    }
    seeds.resize(most);
    for (const int seed : seeds) AddResources(run.NeedOf(seed), &total);
  }

  std::vector<int> seeds;
  std::vector<const Worker*> workers;
  pb::Resources total;
};

// Notes what keeps `need` off the worker's devices, besides the shares that are taken.
void NoteGpuTrouble(const Worker& worker, const pb::Resources& need, pb::Wait* wait) {
  pb::Resources cards;
  cards.set_gpu_millis(need.gpu_millis());
  wait->set_scattered(wait->free().gpu_millis() >= need.gpu_millis() && !worker.free().Fits(cards));
  for (const pb::Gpu& gpu : worker.machine().gpus()) {
    const bool full = gpu.memory_bytes() > 0 && gpu.free_memory_bytes() < need.gpu_memory_bytes();
    if (gpu.locked_by().empty() && !full) continue;
    // Not the whole device, since each new sample of it would then change the run's row.
    pb::Gpu& blocked = *wait->add_blocked_gpus();
    blocked.set_name(gpu.name());
    blocked.set_locked_by(gpu.locked_by());
    if (gpu.locked_by().empty()) blocked.set_free_memory_bytes(gpu.free_memory_bytes());
  }
}

}  // namespace

// Accepts the workers that may be given `need`. Avoided ones count only where others are too few.
auto Placer::CandidateTest(const Run& run, const pb::Resources& need) const {
  const std::string& pinned = run.row().pinned_worker();
  const bool picky =
      pinned.empty() && !run.row().avoided_workers().empty() && HasAlternative(run, need);
  return [&run, &need, &pinned, picky](const Worker& worker) {
    return (pinned.empty() || worker.name() == pinned) && IsAble(worker, run, need) &&
           !(picky && Avoids(run, worker));
  };
}

std::vector<const Worker*> Placer::Candidates(const Run& run, const pb::Resources& need) const {
  const auto is_candidate = CandidateTest(run, need);
  std::vector<const Worker*> all;
  for (const auto& [name, worker] : fleet_.workers()) {
    if (is_candidate(worker)) all.push_back(&worker);
  }
  return all;
}

std::vector<Placer::Choice> Placer::Choose(const Run& run) {
  if (run.row().counts().pending() == 0 || HoldOn(run.spec(), run.row())) return {};
  std::vector<Choice> choices = ChooseWithinLimit(run);
  if (choices.empty()) waiting_.push_back(&run);
  return choices;
}

std::vector<Placer::Choice> Placer::ChooseWithinLimit(const Run& run) {
  if (Headroom(run) <= 0) return {};
  if (NeedsWave(run)) return ChooseWave(run);
  for (const SeedQueue* queue : run.Queues()) {
    if (std::optional<Choice> choice = ChooseSeed(run, *queue)) return {*std::move(choice)};
  }
  return {};
}

std::optional<Placer::Choice> Placer::ChooseSeed(const Run& run, const SeedQueue& queue) {
  const int nodes = run.nodes();
  const auto is_candidate = CandidateTest(run, queue.need);
  const bool spread = run.spec().placement().spread();
  Choice choice{.seed = *queue.seeds.begin()};
  std::vector<Destination> last_resorts;
  const auto take_from = [&](auto it, const auto& end) {
    for (; it != end && std::ssize(choice.destinations) < nodes; ++it) {
      const Worker& worker = *it->second;
      if (worker.paused() || !worker.free().Fits(queue.need) || !is_candidate(worker)) continue;
      if (const Slots free = FreeOn(worker); free.Fits(queue.need)) {
        (worker.refusal().empty() ? choice.destinations : last_resorts)
            .push_back({worker.name(),
                        free.ChooseGpus(queue.need, spread, CardsTried(run, choice.seed, worker))});
      }
    }
  };
  const Fleet::Index& index = fleet_.ByRoom();
  const auto fullest = index.lower_bound({Slots::LeastRoomFor(queue.need), ""});
  if (spread) {
    take_from(index.rbegin(), std::make_reverse_iterator(fullest));
  } else {
    take_from(fullest, index.end());
  }
  for (Destination& destination : last_resorts) {
    if (std::ssize(choice.destinations) < nodes)
      choice.destinations.push_back(std::move(destination));
  }
  if (std::ssize(choice.destinations) == nodes) return choice;
  NoteWantedGpus(run, {&choice.seed, 1});
  if (reserved_for_ == nullptr) Reserve(run, Candidates(run, queue.need), nodes, queue.need);
  return std::nullopt;
}

std::vector<Placer::Choice> Placer::ChooseWave(const Run& run) {
  // The worker must do for every one of the run's seeds, not just those of the first wave.
  std::vector<const Worker*> candidates = Candidates(run, run.Queues().front()->need);
  for (const SeedQueue* queue : run.Queues()) {
    std::erase_if(candidates,
                  [&](const Worker* worker) { return !worker->idle().Fits(queue->need); });
  }
  PreferWilling(&candidates, 1);
  Wave wave(run, candidates);
  KeepBest(&wave.workers, static_cast<int>(wave.workers.size()), /*emptiest=*/false);
  for (const Worker* worker : wave.workers) {
    std::vector<Choice> choices = Pack(*worker, FreeOn(*worker), run, wave.seeds);
    if (!worker->paused() && choices.size() == wave.seeds.size()) return choices;
  }
  NoteWantedGpus(run, wave.seeds);
  Reserve(run, std::move(wave.workers), 1, wave.total);
  return {};
}

void Placer::NoteWantedGpus(const Run& run, std::span<const int> seeds) {
  // A seed that spans machines would keep a card idle on one for as long as it waits on another.
  if (seeds.empty() || run.nodes() > 1) return;
  if (!contested_) contested_ = ContestedWorkers(fleet_);
  for (const Worker* worker : *contested_) {
    if (worker->keeps_refusing() || !CandidateTest(run, run.NeedOf(seeds[0]))(*worker)) continue;
    Slots free = FreeButForOtherPools(*worker);
    if (IsReserved(*worker)) free = free.Without(reserved_);
    if (Pack(*worker, free, run, seeds).size() < seeds.size()) continue;
    for (const pb::Gpu& gpu : worker->machine().gpus()) {
      Slots::Gpus card;
      *card.Add() = gpu.name();
      const auto fits = [&](int seed) {
        return run.NeedOf(seed).gpu_millis() > 0 && free.Check(run.NeedOf(seed), card).ok();
      };
      if (std::ranges::any_of(seeds, fits)) wanted_gpus_[worker->name()].insert(gpu.name());
    }
  }
}

bool Placer::IsReserved(const Worker& worker) const {
  return std::count(reserved_workers_.begin(), reserved_workers_.end(), &worker) > 0;
}

Slots Placer::FreeOn(const Worker& worker) const {
  return IsReserved(worker) ? worker.free().Without(reserved_) : worker.free();
}

void Placer::Reserve(const Run& run, std::vector<const Worker*> workers, int count,
                     const pb::Resources& need) {
  // Reserving a worker does not help where only other programs are in the way.
  std::erase_if(workers, [&](const Worker* worker) {
    return !worker->has_seeds() && !worker->free().Fits(need);
  });
  if (reserved_for_ != nullptr || std::ssize(workers) < count) return;
  PreferWilling(&workers, count);
  KeepBest(&workers, count, /*emptiest=*/true);
  reserved_for_ = &run;
  reserved_workers_ = std::move(workers);
  reserved_ = need;
}

const Worker* Placer::ChooseForMonitor(const Run& run) const {
  std::vector<const Worker*> candidates = Candidates(run, pb::Resources::default_instance());
  const auto is_guest = [](const Worker* worker) { return worker->machine().guest(); };
  const bool had_guests = std::erase_if(candidates, is_guest) > 0;
  if (candidates.empty()) {
    // The seeds' workers may run no monitor, so one that gets none of the seeds has to.
    for (const auto& [name, worker] : fleet_.workers()) {
      const bool stands_in = worker.machine().monitors_only() || (had_guests && !is_guest(&worker));
      if (worker.ready() && stands_in) candidates.push_back(&worker);
    }
  }
  // Prefer a worker that has seeds, so that the monitor keeps no other from going idle and leaving.
  const auto best = std::ranges::min_element(candidates, {}, [](const Worker* worker) {
    return std::tuple(worker->paused(), worker->keeps_refusing(), !worker->refusal().empty(),
                      !worker->has_seeds(), worker->monitors());
  });
  return best == candidates.end() ? nullptr : *best;
}

bool Placer::HasAlternative(const Run& run, const pb::Resources& need) const {
  int count = 0;
  for (const auto& [name, worker] : fleet_.workers()) {
    if (!Avoids(run, worker) && IsAble(worker, run, need) && ++count == run.nodes()) return true;
  }
  return false;
}

bool Placer::HasRoomFor(const Run& run, const pb::Resources& need) const {
  return std::ranges::any_of(fleet_.workers(), [&](const auto& it) {
    return IsAble(it.second, run, need) && it.second.free().Fits(need);
  });
}

pb::Wait Placer::Explain(const Run& run, const SeedQueue& queue) const {
  pb::Wait wait;
  *wait.mutable_resources() = queue.need;
  wait.set_seeds(static_cast<int>(queue.seeds.size()));
  if (const std::optional<pb::Wait::Cause> hold = HoldOn(run.spec(), run.row())) {
    wait.set_cause(*hold);
  } else if (Headroom(run) <= 0) {
    wait.set_cause(pb::Wait::CAUSE_MAX_PARALLEL);
  } else if (auto candidates = Candidates(run, queue.need); std::ssize(candidates) < run.nodes()) {
    wait.set_cause(ExplainNoCandidate(run, &wait));
  } else {
    wait.set_cause(pb::Wait::CAUSE_BUSY);
    ExplainBusy(run, std::move(candidates), &wait);
  }
  return wait;
}

void Placer::ExplainBusy(const Run& run, std::vector<const Worker*> candidates,
                         pb::Wait* wait) const {
  if (NeedsWave(run)) {
    if (const Wave wave(run, candidates); !wave.seeds.empty()) {
      candidates = wave.workers;
      *wait->mutable_wave() = wave.total;
      wait->set_wave_seeds(static_cast<int>(wave.seeds.size()));
    }
  }
  KeepBest(&candidates, run.nodes(), /*emptiest=*/true);
  const Worker& worker = *candidates.back();
  wait->set_worker(worker.name());
  *wait->mutable_capacity() = Capacity(worker.machine());
  *wait->mutable_free() = worker.free().Total();
  const pb::Resources& need = wait->has_wave() ? wait->wave() : wait->resources();
  if (need.gpu_millis() > 0) NoteGpuTrouble(worker, need, wait);
  wait->set_refusal(worker.refusal());
  if (reserved_for_ != &run && IsReserved(worker))
    wait->set_reserved_for(reserved_for_->spec().id());
  if (const Run* rival = FindRival(run, worker)) {
    wait->set_outranked_by(rival->spec().id());
    wait->set_higher_priority(rival->spec().priority());
  }
}

const Run* Placer::FindRival(const Run& run, const Worker& worker) const {
  for (const Run* other : waiting_) {
    if (other->spec().priority() <= run.spec().priority()) break;
    for (const SeedQueue* queue : other->Queues()) {
      if (IsAble(worker, *other, queue->need)) return other;
    }
  }
  return nullptr;
}

pb::Wait::Cause Placer::ExplainNoCandidate(const Run& run, pb::Wait* wait) const {
  wait->set_worker(run.row().pinned_worker());
  if (!wait->worker().empty()) return pb::Wait::CAUSE_PINNED;
  int connected = 0;
  int ready = 0;
  int able = 0;
  const Worker* largest = nullptr;
  const Worker* unfit = nullptr;
  std::vector<std::string> withheld;
  for (const auto& [name, worker] : fleet_.workers()) {
    if (worker.machine().monitors_only()) continue;
    connected += worker.connected();
    ready += worker.ready();
    if (!HasLabels(worker.machine(), run.spec().placement())) continue;
    if (!TakesSeedsOf(worker.machine(), run.spec())) {
      if (worker.ready()) unfit = &worker;
      continue;
    }
    const bool fits = worker.idle().Fits(wait->resources());
    if (!worker.ready()) {
      if (worker.connected() && fits) withheld.push_back(name);
      continue;
    }
    able += fits;
    if (largest == nullptr || worker.idle().room() > largest->idle().room()) largest = &worker;
  }
  if (connected == 0) return pb::Wait::CAUSE_NONE_CONNECTED;
  if (ready == 0) return pb::Wait::CAUSE_NONE_READY;
  if (!withheld.empty() && able + std::ssize(withheld) >= run.nodes()) {
    wait->set_worker(withheld[0]);
    return pb::Wait::CAUSE_WITHHELD;
  }
  if (able == 0 && unfit != nullptr) {
    wait->set_worker(unfit->name());
    return unfit->machine().outdated() ? pb::Wait::CAUSE_OUTDATED : pb::Wait::CAUSE_NEEDS_HOME;
  }
  if (largest == nullptr) return pb::Wait::CAUSE_NONE_LABELLED;
  wait->set_able_workers(able);
  if (able > 0) return pb::Wait::CAUSE_TOO_FEW;
  wait->set_worker(largest->name());
  *wait->mutable_capacity() = Capacity(largest->machine());
  return pb::Wait::CAUSE_TOO_SMALL;
}

}  // namespace seedbed::core
