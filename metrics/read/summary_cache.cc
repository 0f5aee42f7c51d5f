#include "metrics/read/summary_cache.h"

#include <optional>
#include <utility>

#include "common/base/clock.h"
#include "common/base/version.h"
#include "metrics/read/packing.h"
#include "metrics/read/read_options.h"

namespace seedbed::metrics {
namespace {

// Less is read about as quickly as it is checked, so a small run gets no cache.
constexpr int64_t kLeastBytesCached = 64 << 10;
constexpr int64_t kNsPerMs = 1'000'000;

// Differs between builds, and so whenever a reader, a summary or its layout might.
std::string ProgramIdentity() {
  const FileStamp program = FileSystem::Real().StampOf("/proc/self/exe");
  return Pack(kReadingRulesVersion, Version(), program.bytes, program.modified_ns);
}

}  // namespace

SummaryCache::SummaryCache(const std::string& run_dir, FileSystem& fs, std::string topic)
    : fs_(fs), folder_(run_dir, fs), topic_(Pack(ProgramIdentity()) + std::move(topic)) {
  if (!Unpack(folder_.Load(topic_).value_or(""), entries_)) entries_.clear();
}

const std::string* SummaryCache::Find(const std::string& seed) const {
  const auto found = entries_.find(seed);
  const bool current = found != entries_.end() && AreCurrent(found->second.stamps, fs_);
  return current ? &found->second.summary : nullptr;
}

void SummaryCache::Offer(std::string seed, std::string summary, const FileWitness& files,
                         int64_t started_ms) {
  if (!files.is_sure() || files.bytes() < kLeastBytesCached) return;
  const std::lock_guard lock(mutex_);
  offered_.push_back({std::move(seed), {files.stamps(), std::move(summary)}, started_ms});
}

void SummaryCache::Save() {
  if (offered_.empty()) return;
  const absl::StatusOr<int64_t> now_ns = folder_.PrepareToStore();
  if (!now_ns.ok()) return;
  const int64_t now_ms = SteadyMs();
  for (Offered& offer : std::exchange(offered_, {})) {
    const int64_t started_ns = *now_ns - ((now_ms - offer.started_ms) * kNsPerMs);
    if (HadSettled(offer.entry.stamps, started_ns)) entries_[offer.seed] = std::move(offer.entry);
  }
  folder_.Store(topic_, Pack(entries_)).IgnoreError();
}

}  // namespace seedbed::metrics
