#include "common/run/roster.h"

#include <numeric>

namespace seedbed {

Roster::Roster(const pb::RunSpec& spec) : monitors_(spec.variants_size()) {
  for (int variant = 0; variant < spec.variants_size(); ++variant) {
    if (!spec.variants(variant).has_monitor()) continue;
    monitors_[variant] = first_seed_++;
    entries_.push_back({.variant = variant});
  }
  std::vector<int> next_index(spec.variants_size());
  for (const pb::Batch& batch : spec.batches()) {
    std::vector<int> variants(batch.variants().begin(), batch.variants().end());
    if (variants.empty()) {
      variants.resize(spec.variants_size());
      std::iota(variants.begin(), variants.end(), 0);
    }
    for (const int64_t seed : batch.seeds()) {
      for (const int variant : variants) entries_.push_back({seed, variant, next_index[variant]++});
    }
  }
}

int64_t CountSeeds(const pb::RunSpec& spec) {
  int64_t seeds = 0;
  for (const pb::Batch& batch : spec.batches()) {
    const int variants = batch.variants().empty() ? spec.variants_size() : batch.variants_size();
    seeds += int64_t{variants} * batch.seeds_size();
  }
  return seeds;
}

}  // namespace seedbed
