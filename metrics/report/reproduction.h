// Whether two seeds logged the very same numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "metrics/read/series.h"

namespace seedbed::metrics {

struct Divergence {
  std::string key;
  int64_t step = 0;
  // Absent for a seed that has no such value.
  std::optional<double> original;
  std::optional<double> repeated;
};

struct Agreement {
  std::vector<std::string> keys;
  std::vector<std::string> ignored_keys;  // They depend on the clock or the machine.
  int64_t values = 0;                     // The original's, under `keys`.
  std::optional<Divergence> divergence;   // The one at the earliest step.
};

// Compares exactly; NaN equals NaN. A key among `named` is compared whatever it is called.
Agreement CompareSeeds(const SeriesMap& original, const SeriesMap& repeated,
                       const std::vector<std::string>& named);

// Whether an agreement would show anything, as one of only epochs and learning rates would not.
bool HasResultToCompare(const SeriesMap& seed, const std::vector<std::string>& named);

}  // namespace seedbed::metrics
