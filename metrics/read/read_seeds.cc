#include "metrics/read/read_seeds.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <thread>

#include "common/base/clock.h"
#include "common/base/parallel.h"
#include "common/base/waiting.h"
#include "metrics/read/file_witness.h"
#include "metrics/read/summary_cache.h"

namespace seedbed::metrics {
namespace {

// The size of the files that are being read at one time. Their curves take about three times that.
constexpr int64_t kBytesInFlight = 16 << 20;
// However large the files, this many cores are used, if there are so many.
constexpr size_t kMostCores = 6;
constexpr size_t kSeedsVisitedAhead = 4;
constexpr char kSeedsToBeRead[] = "the seeds' metrics to be read";

// Reads in two rounds. The first, on many threads since it mostly waits, settles the seeds that are
// cached or small, and measures the others. The second reads those on as many as memory allows.
class SeedBatch {
 public:
  SeedBatch(std::span<const SeedToRead> seeds, absl::string_view recipe,
            absl::FunctionRef<std::string(SeedMetrics&)> summarize)
      : seeds_(seeds), summarize_(summarize), summaries_(seeds.size()) {
    for (const SeedToRead& seed : seeds) {
      // Seeds that are read for the same keys share a file.
      const std::string topic = Pack(std::string(recipe), seed.options.keys);
      cache_of_.push_back(
          &caches_.try_emplace({seed.run_dir, topic}, seed.run_dir, *seed.files.fs, topic)
               .first->second);
    }
  }

  std::vector<std::string> Read() && {
    std::vector<int64_t> bytes_left(seeds_.size());
    ParallelFor(seeds_.size(), kOverlappedSeeds, [&](size_t i) {
      if (!TakeFromCache(i)) bytes_left[i] = ReadSeed(i, kBytesInFlight / kOverlappedSeeds);
    });

    std::vector<size_t> large;
    for (size_t i = 0; i < seeds_.size(); ++i) {
      if (bytes_left[i] > 0) large.push_back(i);
    }
    if (!large.empty()) {
      const size_t cores = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kMostCores);
      const size_t fit = kBytesInFlight / std::ranges::max(bytes_left);
      ParallelFor(large.size(), std::max(cores, fit),
                  [&](size_t i) { ReadSeed(large[i], std::numeric_limits<int64_t>::max()); });
    }
    for (auto& [key, cache] : caches_) cache.Save();
    return std::move(summaries_);
  }

 private:
  static std::string CacheKey(const SeedToRead& seed) {
    return Pack(seed.files.dir, seed.files.stdout_path, seed.files.stderr_path, seed.options,
                seed.writer);
  }

  bool TakeFromCache(size_t index) {
    const std::string* summary = cache_of_[index]->Find(CacheKey(seeds_[index]));
    if (summary == nullptr) return false;
    summaries_[index] = *summary;
    waiting_.Advance(std::ssize(seeds_));
    return true;
  }

  // Returns 0; or gives up and returns the size of the seed's files, if that is over `max_bytes`.
  int64_t ReadSeed(size_t index, int64_t max_bytes) {
    const SeedToRead& seed = seeds_[index];
    const int64_t started_ms = SteadyMs();
    FileWitness witness(*seed.files.fs, max_bytes);
    TaskFiles files = seed.files;
    files.fs = &witness;
    SeedMetrics metrics(std::move(files), seed.options);
    metrics.Poll(seed.writer);
    if (witness.over_limit()) return witness.bytes();
    summaries_[index] = summarize_(metrics);
    cache_of_[index]->Offer(CacheKey(seed), summaries_[index], witness, started_ms);
    waiting_.Advance(std::ssize(seeds_));
    return 0;
  }

  const std::span<const SeedToRead> seeds_;
  const absl::FunctionRef<std::string(SeedMetrics&)> summarize_;
  Waiting waiting_{kSeedsToBeRead};
  std::map<std::pair<std::string, std::string>, SummaryCache> caches_;  // By run and topic.
  // These have an element for each seed.
  std::vector<SummaryCache*> cache_of_;
  std::vector<std::string> summaries_;
};

}  // namespace

std::vector<std::string> ReadPackedSeeds(std::span<const SeedToRead> seeds,
                                         absl::string_view recipe,
                                         absl::FunctionRef<std::string(SeedMetrics&)> summarize) {
  return SeedBatch(seeds, recipe, summarize).Read();
}

void VisitSeeds(std::span<const SeedToRead> seeds,
                absl::FunctionRef<bool(size_t, SeedMetrics&)> visit) {
  std::mutex mutex;
  std::condition_variable turn_passed;
  size_t turn = 0;
  std::atomic<bool> wanted = true;
  ParallelFor(seeds.size(), kSeedsVisitedAhead, [&](size_t index) {
    SeedMetrics metrics(seeds[index].files, seeds[index].options);
    if (wanted) {
      // Not around the visits, which may wait for a pager.
      const Waiting waiting(kSeedsToBeRead);
      metrics.Poll(seeds[index].writer);
    }
    std::unique_lock lock(mutex);
    turn_passed.wait(lock, [&] { return turn == index; });
    wanted = wanted && visit(index, metrics);
    ++turn;
    turn_passed.notify_all();
  });
}

}  // namespace seedbed::metrics
