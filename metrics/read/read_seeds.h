// Reading many seeds: side by side, and not again if an earlier process has done it.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "common/base/check.h"
#include "metrics/read/packing.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::metrics {

// Enough threads to hide the delay of a network file system.
inline constexpr size_t kOverlappedSeeds = 32;

struct SeedToRead {
  TaskFiles files;
  ReadOptions options;
  Writer writer = Writer::kGone;
  std::string run_dir;  // Where its summary may be cached.
};

// ReadSeeds for summaries that are bytes. `recipe` tells `summarize` from every other function.
std::vector<std::string> ReadPackedSeeds(std::span<const SeedToRead> seeds,
                                         absl::string_view recipe,
                                         absl::FunctionRef<std::string(SeedMetrics&)> summarize);

// Each seed's summary, in order. `summarize` is called on several threads, and not at all for a
// seed whose summary is cached. So its result must follow from its arguments alone, in any process,
// and no other function may have its type. Both structs are such as Pack() takes.
template <typename Summary, typename Options>
std::vector<Summary> ReadSeeds(std::span<const SeedToRead> seeds,
                               Summary (*summarize)(SeedMetrics&, const Options&),
                               const Options& options) {
  std::vector<std::string> packed =
      ReadPackedSeeds(seeds, Pack(std::string(typeid(summarize).name()), options),
                      [&](SeedMetrics& seed) { return Pack(summarize(seed, options)); });
  std::vector<Summary> summaries(seeds.size());
  for (size_t i = 0; i < seeds.size(); ++i) {
    const bool whole = Unpack(std::exchange(packed[i], {}), summaries[i]);
    CHECK(whole);
  }
  return summaries;
}

// Gives `visit` each seed's index and whole curves, in order and one at a time, until it returns
// false. The next few seeds are read meanwhile. It may be called on any thread.
void VisitSeeds(std::span<const SeedToRead> seeds,
                absl::FunctionRef<bool(size_t, SeedMetrics&)> visit);

}  // namespace seedbed::metrics
