#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "coordinator/http/source.h"
#include "metrics/read/seed_metrics.h"
#include "metrics/report/seed_summary.h"

namespace seedbed::http {

// One run's curves and progress bars. Each call reads only what was written since the last, and of
// a seed that has ended it keeps only what is drawn. Not thread-safe.
class SeriesReader {
 public:
  // The curves of `keys`, or of the most interesting few. A first call on a large run may stop
  // early, and say so: the next goes on from there.
  Json Read(const RunSnapshot& run, std::vector<std::string> keys);

 private:
  struct Seed {
    pb::Task task;
    metrics::SeedSummary digest;
    // Absent once it has been read to its end.
    std::optional<metrics::SeedMetrics> files;
    // How many attempts it had then.
    int attempts = 0;
  };

  // Returns whether there was time for all.
  bool Refresh(const pb::Run& header, const std::vector<pb::Task>& tasks, size_t points);
  void Refresh(const pb::Run& header, const pb::Task& task, size_t points);
  std::vector<std::string> KeysByInterest(const pb::Run& header) const;

  // By task id.
  std::map<int, Seed> seeds_;
  size_t next_ = 0;
};

}  // namespace seedbed::http
