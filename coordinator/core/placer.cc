#include "coordinator/core/placer.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/resources.h"

namespace seedbed::core {
namespace {

// More seeds than any machine runs at once.
constexpr int kLargestWave = 4096;

int NodesOf(const Run& run) { return std::max(run.spec().placement().nodes(), 1); }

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

// Whether it could take `need` once idle.
bool IsAble(const Worker& worker, const Run& run, const pb::Resources& need) {
  return worker.ready() && worker.idle().Fits(need) &&
         HasLabels(worker.machine(), run.spec().placement());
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
    for (const int seed : seeds) {
      const pb::Resources& need = run.NeedOf(seed);
      total.set_cpu_millis(total.cpu_millis() + need.cpu_millis());
      total.set_gpu_millis(total.gpu_millis() + need.gpu_millis());
      total.set_memory_bytes(total.memory_bytes() + need.memory_bytes());
    }
  }

  std::vector<int> seeds;
  std::vector<const Worker*> workers;
  pb::Resources total;
};

// "node1 has 2 of 8 CPUs and 0 of 2 GPUs free", in the terms of `need`.
std::string DescribeFree(const Worker& worker, const pb::Resources& need) {
  const pb::Resources all = Capacity(worker.machine());
  std::vector<std::string> parts;
  const auto add = [&](int64_t wanted, int64_t free, int64_t total, auto format, const char* noun) {
    if (wanted == 0) return;
    parts.push_back(absl::StrCat(format(std::max<int64_t>(free, 0)), " of ", format(total), noun));
  };
  add(need.cpu_millis(), worker.free().cpu_millis(), all.cpu_millis(), FormatMillis, " CPUs");
  add(need.gpu_millis(), worker.free().gpu_millis(), all.gpu_millis(), FormatMillis, " GPUs");
  add(need.memory_bytes(), worker.free().memory_bytes(), all.memory_bytes(), FormatBytes, "");
  std::string text = absl::StrCat(worker.name(), " has ", absl::StrJoin(parts, " and "), " free");
  if (need.gpu_millis() == 0) return text;
  pb::Resources cards;
  cards.set_gpu_millis(need.gpu_millis());
  if (worker.free().gpu_millis() >= need.gpu_millis() && !worker.free().Fits(cards)) {
    absl::StrAppend(&text, ", but in pieces on several cards");
  }
  for (const pb::Gpu& gpu : worker.machine().gpus()) {
    if (!gpu.locked_by().empty()) {
      absl::StrAppend(&text, "; GPU ", gpu.name(), " is held by ", gpu.locked_by());
    } else if (gpu.memory_bytes() > 0 && gpu.free_memory_bytes() < need.gpu_memory_bytes()) {
      absl::StrAppend(&text, "; GPU ", gpu.name(), " has only ",
                      FormatBytes(gpu.free_memory_bytes()));
    }
  }
  return text;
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
  if (Headroom(run) <= 0 || run.row().counts().pending() == 0) return {};
  if (NeedsWave(run)) return ChooseWave(run);
  for (const SeedQueue* queue : run.Queues()) {
    if (std::optional<Choice> choice = ChooseSeed(run, *queue)) return {*std::move(choice)};
  }
  return {};
}

std::optional<Placer::Choice> Placer::ChooseSeed(const Run& run, const SeedQueue& queue) {
  const int nodes = NodesOf(run);
  const auto is_candidate = CandidateTest(run, queue.need);
  const bool spread = run.spec().placement().spread();
  Choice choice{.seed = *queue.seeds.begin()};
  const auto take_from = [&](auto it, const auto& end) {
    for (; it != end && std::ssize(choice.destinations) < nodes; ++it) {
      const Worker& worker = *it->second;
      if (!worker.refusal().empty() || !worker.free().Fits(queue.need) || !is_candidate(worker))
        continue;
      if (const Slots free = FreeOn(worker); free.Fits(queue.need)) {
        choice.destinations.push_back({worker.name(), free.ChooseGpus(queue.need, spread)});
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
  if (std::ssize(choice.destinations) == nodes) return choice;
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
  Wave wave(run, candidates);
  KeepBest(&wave.workers, static_cast<int>(wave.workers.size()), /*emptiest=*/false);
  for (const Worker* worker : wave.workers) {
    std::vector<Choice> choices = Pack(*worker, FreeOn(*worker), run, wave.seeds);
    if (worker->refusal().empty() && choices.size() == wave.seeds.size()) return choices;
  }
  Reserve(run, std::move(wave.workers), 1, wave.total);
  return {};
}

bool Placer::IsReserved(const Worker& worker) const {
  return std::count(reserved_workers_.begin(), reserved_workers_.end(), &worker) > 0;
}

Slots Placer::FreeOn(const Worker& worker) const {
  return IsReserved(worker) ? worker.free().Without(reserved_) : worker.free();
}

void Placer::Reserve(const Run& run, std::vector<const Worker*> workers, int count,
                     const pb::Resources& need) {
  // Where only other programs are in the way, holding back our own tasks would not help.
  std::erase_if(workers, [&](const Worker* worker) {
    return !worker->has_seeds() && !worker->free().Fits(need);
  });
  if (reserved_for_ != nullptr || std::ssize(workers) < count) return;
  KeepBest(&workers, count, /*emptiest=*/true);
  reserved_for_ = &run;
  reserved_workers_ = std::move(workers);
  reserved_ = need;
}

const Worker* Placer::ChooseForMonitor(const Run& run) const {
  const std::vector<const Worker*> candidates = Candidates(run, pb::Resources::default_instance());
  // A worker that is busy anyway is not kept from going idle.
  const auto busy = std::find_if(candidates.begin(), candidates.end(),
                                 [](const Worker* worker) { return worker->has_seeds(); });
  const Worker* chosen = busy != candidates.end() ? *busy
                         : candidates.empty()     ? nullptr
                                                  : candidates[0];
  return chosen != nullptr && chosen->refusal().empty() ? chosen : nullptr;
}

bool Placer::HasAlternative(const Run& run, const pb::Resources& need) const {
  int count = 0;
  for (const auto& [name, worker] : fleet_.workers()) {
    if (!Avoids(run, worker) && IsAble(worker, run, need) && ++count == NodesOf(run)) return true;
  }
  return false;
}

std::string Placer::Explain(const Run& run, const SeedQueue& queue) const {
  if (Headroom(run) <= 0) {
    return absl::StrCat("a turn: --max-parallel is ", run.spec().placement().max_parallel());
  }
  std::vector<const Worker*> candidates = Candidates(run, queue.need);
  const int nodes = NodesOf(run);
  if (std::ssize(candidates) < nodes) return ExplainNoCandidate(run, queue.need);
  pb::Resources need = queue.need;
  std::string where = nodes > 1 ? absl::StrCat(" on each of ", nodes, " workers") : "";
  if (NeedsWave(run)) {
    const Wave wave(run, candidates);
    if (!wave.seeds.empty()) {
      candidates = wave.workers;
      need = wave.total;
      where =
          absl::StrCat(" on one worker, for ", Count(std::ssize(wave.seeds), "seed"), " at once");
    }
  }
  KeepBest(&candidates, nodes, /*emptiest=*/true);
  const Worker& worker = *candidates.back();
  std::string text = absl::StrCat(DescribeResources(need), where, ": ", DescribeFree(worker, need));
  if (!worker.refusal().empty()) absl::StrAppend(&text, "; it refused: ", worker.refusal());
  if (reserved_for_ != &run && IsReserved(worker)) {
    absl::StrAppend(&text, "; run ", reserved_for_->spec().id(), " is first in line");
  }
  return text;
}

std::string Placer::ExplainNoCandidate(const Run& run, const pb::Resources& need) const {
  const pb::Placement& placement = run.spec().placement();
  if (!run.row().pinned_worker().empty()) {
    return absl::StrCat("worker ", run.row().pinned_worker(), ", to which --single-node ties it");
  }
  std::string wanted = NodesOf(run) > 1 ? Count(NodesOf(run), "worker") : "a worker";
  absl::StrAppend(&wanted, " with ", DescribeResources(need));
  for (const auto& [key, value] : std::map<std::string, std::string>(
           placement.required_labels().begin(), placement.required_labels().end())) {
    absl::StrAppend(&wanted, ", ", key, "=", value);
  }
  int connected = 0;
  int ready = 0;
  int able = 0;
  const Worker* largest = nullptr;
  std::vector<std::string> withheld;
  for (const auto& [name, worker] : fleet_.workers()) {
    connected += worker.connected();
    ready += worker.ready();
    if (!HasLabels(worker.machine(), placement)) continue;
    if (!worker.ready()) {
      if (worker.connected() && worker.idle().Fits(need)) withheld.push_back(name);
      continue;
    }
    able += worker.idle().Fits(need);
    if (largest == nullptr || worker.idle().room() > largest->idle().room()) largest = &worker;
  }
  if (connected == 0) return wanted + ": no worker is connected";
  if (ready == 0) return wanted + ": every worker is draining or set aside";
  if (!withheld.empty() && able + std::ssize(withheld) >= NodesOf(run)) {
    return absl::StrCat(wanted, ": ", withheld[0], " would do, but is draining or set aside");
  }
  if (largest == nullptr) return wanted + ": no ready worker has those labels";
  if (able > 0) return absl::StrCat(wanted, ": the pool has only ", able);
  return absl::StrCat(wanted, ": the largest, ", largest->name(), ", has ",
                      DescribeResources(Capacity(largest->machine())));
}

}  // namespace seedbed::core
