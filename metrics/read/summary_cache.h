#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "common/rundir/cache_folder.h"
#include "metrics/read/file_witness.h"

namespace seedbed::metrics {

// The summaries of one run's seeds, kept between processes. One counts only for the program that
// made it, and while every path that went into it is unchanged. Trouble with the cache's own files
// is no error: the seeds are read instead.
class SummaryCache {
 public:
  // `topic` is all that the summaries depend on, but for files and what `seed` says below.
  SummaryCache(const std::string& run_dir, FileSystem& fs, std::string topic);

  // Null unless it is current. Thread-safe.
  const std::string* Find(const std::string& seed) const;

  // `summary` came from `files`, which were read after SteadyMs() was `started_ms`. Thread-safe.
  void Offer(std::string seed, std::string summary, const FileWitness& files, int64_t started_ms);

  // Saves what was offered, if that is safe to trust and slow to make again.
  void Save();

 private:
  struct Entry {
    FileStamps stamps;
    std::string summary;
  };
  struct Offered {
    std::string seed;
    Entry entry;
    int64_t started_ms = 0;
  };

  FileSystem& fs_;
  const CacheFolder folder_;
  const std::string topic_;
  std::map<std::string, Entry> entries_;  // By seed.

  std::mutex mutex_;
  std::vector<Offered> offered_;
};

}  // namespace seedbed::metrics
