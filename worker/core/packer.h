// Finds how many seeds of a run under --num-gpus auto each of a worker's cards should hold. It has
// no clock, thread, file or socket. A lower count takes effect as seeds end, unless the newest seed
// only slows the others, and is evicted. docs/packing.md has the rules. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "worker/core/pace.h"
#include "worker/core/worker_core.h"

namespace seedbed {

struct SeedReading {
  SeedLook look;
  int64_t resident_bytes = 0;
  std::vector<int> pids;
  // How many seeds and monitors its run has in all; 0 where that is not known.
  int64_t run_seeds = 0;
  int64_t run_monitors = 0;
};

struct GpuReading {
  std::map<std::string, int64_t> free_bytes_by_uuid;
  // Lacks the seeds' processes in most containers.
  std::map<int, int64_t> bytes_by_pid;
  std::map<std::string, int64_t> busy_percent_by_uuid;
};

class Packer {
 public:
  struct Options {
    // The least time over which seeds' speeds are measured.
    int64_t window_ms = 30'000;
    // False where others have a claim on the same cards.
    bool may_share = true;
    // The Unix time at which the events' clock read 0.
    int64_t epoch_ms = 0;
  };

  struct Effects {
    // Send the coordinator the machine as Publish leaves it, ahead of any report.
    bool publish = false;
    // For attempts' records: their `shared_gpu`, and each decision once.
    std::vector<std::pair<pb::AttemptKey, pb::Attempt>> notes;
    // Hand these attempts back, after `publish`. A card evicts at most one seed of a run, and never
    // its oldest.
    std::vector<pb::Stop> evictions;
    // A decision waits only for a GpuReading.
    bool wants_reading = false;
  };

  explicit Packer(const Options& options) : options_(options) {}

  const Options& options() const { return options_; }

  // Attempts that are not packed are ignored. Times must not go back.
  [[nodiscard]] Effects OnStart(int64_t now_ms, const pb::Launch& launch,
                                const pb::Machine& machine);
  [[nodiscard]] Effects OnEnd(int64_t now_ms, const pb::AttemptReport& report);
  [[nodiscard]] Effects OnSeedReading(const pb::AttemptKey& key, const SeedReading& reading);
  // `unheld` is what all the machine's seeds, packed or not, leave of it by what they asked for.
  [[nodiscard]] Effects OnGpuReading(int64_t now_ms, const GpuReading& reading,
                                     const pb::Machine& machine, const pb::Resources& unheld);

  // Sets the `packing` of each of its GPUs.
  void Publish(pb::Machine* machine) const;

 private:
  // Steps a second, by variant.
  using Speeds = std::map<std::string, double>;

  struct Seed {
    pb::AttemptKey key;
    std::string variant;
    pb::Resources asked;
    Pace pace;
    std::vector<int> pids;
  };

  // One run's use of one card.
  struct Card {
    int count() const { return packing.seeds(); }
    // Whether it holds its count, and every seed's speed is known.
    bool IsMeasured(int64_t window_ms) const;
    Speeds MeanSpeeds() const;

    pb::Packing packing;
    // Oldest first.
    std::vector<Seed> seeds;
    // The count never rises again.
    bool capped = false;
    // The speeds with one seed fewer, while the last rise is on trial.
    Speeds before;
    // The trial looked bad, and is measured for longer.
    bool in_doubt = false;
    // Each seed that succeeds during the trial makes the measurement start over.
    int ends_in_trial = 0;
    // What the last trial changed the card's progress by, and all of them together.
    std::optional<double> gain;
    double total_gain = 1;
    // What one seed uses: of the CPUs lately, and at most of the card's memory.
    int64_t cpu_millis = 0;
    int64_t peak_gpu_bytes = 0;
    // What other programs leave of the card's memory; 0 until that has been read.
    int64_t room_gpu_bytes = 0;
    // When a seed last came or went, and whether a reading has been asked for since.
    int64_t changed_at_ms = 0;
    bool asked = false;
    // Of the readings since then.
    int64_t busy_percent_sum = 0;
    int busy_readings = 0;
  };

  // What is known of one run's seeds.
  struct Group {
    // Seeds start in order, so this many are yet to, or fewer if other workers have taken some.
    int64_t seeds_left() const { return tasks - 1 - last_task_started; }
    double PerCard(int64_t count) const {
      return static_cast<double>(count) / static_cast<double>(cards.size());
    }

    int generation = 0;
    std::map<std::string, Card> cards;
    // The most that one seed is known to need.
    int64_t peak_gpu_bytes = 0;
    int64_t peak_resident_bytes = 0;
    // A seed has been seen to its end, or --gpu-memory says what one needs.
    bool knows_gpu_peak = false;
    // Of the whole run.
    int64_t seeds = 0;
    int64_t tasks = 0;
    int last_task_started = 0;
  };

  // In bytes: what a card has for processes, and what those that are no seeds of ours use of it.
  struct CardMemory {
    int64_t capacity = 0;
    int64_t foreign = 0;
  };

  struct Place {
    Group* group = nullptr;
    Card* card = nullptr;
    Seed* seed = nullptr;
  };

  Place Find(const pb::AttemptKey& key);
  void ForgetIdleGroups(int64_t now_ms, const std::string& except);
  static void Disturb(int64_t now_ms, Card* card);
  std::optional<CardMemory> Absorb(int64_t now_ms, const GpuReading& reading, const pb::Gpu& gpu,
                                   Group* group, Card* card) const;
  // What the machine's seeds would use, if every card held its count.
  pb::Resources Committed(const pb::Machine& machine, const pb::Resources& unheld) const;

  // Each of these returns what the card should hold, or nothing to leave it as it is.
  static std::optional<pb::Packing> Shrink(const CardMemory& memory, const Card& card);
  std::optional<pb::Packing> JudgeTrial(Card* card, Effects* effects) const;
  static pb::Packing Grow(const Group& group, const Card& card, const CardMemory& memory,
                          const pb::Resources& committed, const pb::Machine& machine);

  bool ShouldEvict(const Card& card, double gain) const;
  static bool RisksTooMuch(const Group& group, const Card& card);
  static bool LastSeedsAllFit(const Group& group, const Card& card, const CardMemory& memory);
  static bool LastSeedsAreFew(const Group& group, const Card& card);
  static bool LastSeedsAreDueElsewhere(const Group& group, const Card& card);

  void AbandonEndlessTrial(int64_t now_ms, Card* card, Effects* effects);
  void ExplainLackOfMeasurements(int64_t now_ms, Card* card, Effects* effects);
  void Decide(int64_t now_ms, pb::Packing packing, Card* card, Effects* effects);

  const Options options_;
  std::map<std::string, Group> groups_;
  // By card, the group that last started a seed there.
  std::map<std::string, std::string> tenants_;
};

}  // namespace seedbed
