// Reading many seeds side by side.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "common/base/parallel.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::metrics {

struct SeedToRead {
  TaskFiles files;
  ReadOptions options;
  Writer writer = Writer::kGone;
  std::string run_dir;  // Where its summary may be cached.
};

// For another thread to watch.
struct SeedsRead {
  std::atomic<size_t> done = 0;
  std::atomic<size_t> total = 0;
};

// Each seed's summary, in order. `summarize` is called on several threads. So that its result can
// be cached, it must follow from its arguments alone, and both structs hold only plain values.
template <typename Summary, typename Options>
std::vector<Summary> ReadSeeds(std::span<const SeedToRead> seeds,
                               Summary (*summarize)(SeedMetrics&, const Options&),
                               const Options& options, SeedsRead* progress = nullptr) {
  if (progress != nullptr) progress->total += seeds.size();
  std::vector<Summary> summaries(seeds.size());
  ParallelFor(seeds.size(), /*threads=*/4, [&](size_t i) {
    SeedMetrics metrics(seeds[i].files, seeds[i].options);
    metrics.Poll(seeds[i].writer);
    summaries[i] = summarize(metrics, options);
    if (progress != nullptr) ++progress->done;
  });
  return summaries;
}

}  // namespace seedbed::metrics
