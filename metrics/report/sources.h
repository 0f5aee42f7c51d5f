// `report --sources`: where each key's values came from.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/json.h"

namespace seedbed::metrics {

struct SeedSummary;

// The seeds that have one key from a file of one name, by one kind of step.
struct KeySource {
  std::string key;
  std::string file;
  std::string step_key;  // Empty where the steps only count records.
  int seeds = 0;
  // Over those seeds, as Series has them.
  int64_t read = 0;
  int64_t skipped = 0;
};

// In the order of `keys`. `variants` has each variant's seeds.
std::vector<KeySource> SourcesOf(const std::vector<std::vector<SeedSummary>>& variants,
                                 const std::vector<std::string>& keys);

Json SourcesJson(const std::vector<KeySource>& sources);

}  // namespace seedbed::metrics
