#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coordinator/core/contested_gpus.h"
#include "coordinator/core/fleet.h"
#include "coordinator/core/run.h"

namespace seedbed::core {

// Where one part of an attempt goes.
struct Destination {
  std::string worker;
  Slots::Gpus gpus;
};

// Chooses workers, by best fit, for one pass over the runs in the order of their turns. It changes
// neither runs nor workers.
//
// The first request that has to wait gets a reservation for the rest of the pass: others may use
// only what it can spare. Since it keeps its place in line, small tasks cannot starve it.
class Placer {
 public:
  explicit Placer(const Fleet& fleet) : fleet_(fleet) {}

  struct Choice {
    int seed = 0;
    // By node rank.
    std::vector<Destination> destinations;
  };
  // What `run` can start now: one seed at most, or the first wave of a --single-node run.
  std::vector<Choice> Choose(const Run& run);
  // Why the seeds of that queue were not chosen.
  pb::Wait Explain(const Run& run, const SeedQueue& queue) const;

  // The GPUs on which Choose would have started a seed, but for other pools.
  const GpusByWorker& wanted_gpus() const { return wanted_gpus_; }

  // The worker is paused if all that would do are, and null if none would.
  const Worker* ChooseForMonitor(const Run& run) const;
  // Whether enough workers that `run` does not avoid could take a seed of that size.
  bool HasAlternative(const Run& run, const pb::Resources& need) const;
  // Whether some worker has the free slots for a seed of that size now.
  bool HasRoomFor(const Run& run, const pb::Resources& need) const;

 private:
  auto CandidateTest(const Run& run, const pb::Resources& need) const;
  std::vector<Choice> ChooseWithinLimit(const Run& run);
  // The first run of a higher priority than `run` that has seeds queued which `worker` could take.
  const Run* FindRival(const Run& run, const Worker& worker) const;
  std::vector<const Worker*> Candidates(const Run& run, const pb::Resources& need) const;
  std::optional<Choice> ChooseSeed(const Run& run, const SeedQueue& queue);
  std::vector<Choice> ChooseWave(const Run& run);
  // Those seeds must start together, and found no room.
  void NoteWantedGpus(const Run& run, std::span<const int> seeds);
  bool IsReserved(const Worker& worker) const;
  // The worker's free slots, less any reservation.
  Slots FreeOn(const Worker& worker) const;
  void Reserve(const Run& run, std::vector<const Worker*> workers, int count,
               const pb::Resources& need);
  void ExplainBusy(const Run& run, std::vector<const Worker*> candidates, pb::Wait* wait) const;
  pb::Wait::Cause ExplainNoCandidate(const Run& run, pb::Wait* wait) const;

  const Fleet& fleet_;
  // The runs that have seeds queued for want of room or of a turn, by falling priority.
  std::vector<const Run*> waiting_;
  const Run* reserved_for_ = nullptr;
  std::vector<const Worker*> reserved_workers_;
  pb::Resources reserved_;
  std::optional<std::vector<const Worker*>> contested_;
  GpusByWorker wanted_gpus_;
};

}  // namespace seedbed::core
