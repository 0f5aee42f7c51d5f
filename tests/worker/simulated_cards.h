// A machine whose cards exist only as a model, on which a run of 24 seeds is played through.
#pragma once

#include <cstdint>
#include <vector>

#include "common/run/roster.h"

namespace seedbed {

// One kind of seed, on 2 cards of 24 GiB. Alone, it starts up for 20 s and then trains for an hour,
// at a speed that wavers by 10%. If it is evicted, it trains on for 30 s and its work is lost.
struct Workload {
  // The part of its time that a lone seed keeps its card busy. Seeds queue for the card.
  double gpu_share = 0.15;
  // Each further seed slows all on the card by this much.
  double switching_cost = 0.01;
  // What it uses at full speed, and what the machine has.
  double cpus = 1;
  int machine_cpus = 32;
  double gpu_gib = 1;
  // What it uses instead once that part of its work is done; 0 for the same. If the card lacks
  // that, it fails, and its work is lost.
  double late_gpu_gib = 0;
  double grows_at = 0.6;
  int log_every_s = 5;
  // What the worker gets to see.
  bool lists_processes = true;
  bool tells_memory = true;
  bool tells_use = true;
  bool logs_steps = true;
};

struct Playthrough {
  // Infinite if a seed failed for good.
  double seconds = 0;
  int most_on_a_card = 0;
  int crowded_out = 0;
  int evicted = 0;
  std::vector<pb::Packing> decisions;
};

// With that many seeds a card; with 0, as the real Packer and Slots decide. `noise` seeds the
// wavering.
Playthrough Play(const Workload& workload, int seeds_a_card, uint32_t noise);

}  // namespace seedbed
