// The statistics of --until-best. docs/error-rates.md gives the method and its error rates.
#pragma once

#include <vector>

#include "common/run/roster.h"
#include "metrics/stats/boundary.h"
#include "metrics/stats/finding.h"

namespace seedbed::sequential {

// The values that a variant needs before it can lead a race, or be dropped for trailing.
inline constexpr int kFewestRacedSeeds = 3;

struct RaceRules {
  const pb::StoppingRule& rule;
  int batch_size = 0;
  bool paired = false;
  // For one variant against the leader.
  Boundary& boundary;
};

// Runs the race among `variants` from its start, as far as `scores` go, and returns a finding for
// each of them.
std::vector<Finding> RunRace(const RaceRules& rules, const std::vector<int>& variants,
                             const Scores& scores);

}  // namespace seedbed::sequential
