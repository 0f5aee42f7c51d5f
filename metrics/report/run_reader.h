#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "metrics/report/seed_summary.h"
#include "metrics/stats/reduction.h"

namespace seedbed::metrics {

// Summarizes one run's seeds for somebody who keeps asking, as a dashboard does. One reading of a
// seed serves all its keys under the usual reductions, until one of its files changes. Of a running
// seed only what is new is read. Not thread-safe.
class RunReader {
 public:
  // Only so many of a run's started seeds, the first, have curves.
  static constexpr size_t kMostSeedsDrawn = 1000;

  struct Question {
    std::vector<std::string> keys;  // No globs. Empty for all.
    Reduction reduction;
    bool curves = false;  // Asks for curves, and so only for the seeds that have them.
  };
  struct Answer {
    bool complete() const { return seeds_read == seeds; }

    // By task id, as a report would have them. A seed that is still to be read is missing.
    std::map<int, SeedContent> contents;
    // By task id and key, the first step at which a score or loss was NaN or infinite, asked or
    // not.
    std::map<int, std::map<std::string, int64_t>> not_finite;
    size_t seeds_read = 0;
    size_t seeds = 0;
  };

  RunReader();
  ~RunReader();

  // Reads what has changed in the seeds of `run`, which is such as LoadRuns gives. This and Ask
  // start on no seed after SteadyMs() is `deadline_ms`, and a later call goes on from there.
  void Refresh(const pb::Run& run, int64_t deadline_ms);
  // Those that a report finds unasked, in the seeds read so far.
  std::set<std::string> Keys() const;
  // `run` is that of the last Refresh. What the usual reading lacks is read now, such as a key that
  // is only printed, or one that had to be thinned among so many.
  Answer Ask(const pb::Run& run, const Question& question, int64_t deadline_ms);

  // The most points in one curve of `run`: the more seeds, the fewer.
  static size_t CurvePoints(const pb::Run& run);

 private:
  class Reading;
  Reading& SpecialReading(const pb::Run& run, const std::vector<std::string>& keys,
                          const std::vector<Reduction>& reductions);

  std::unique_ptr<Reading> usual_;
  // Those for certain keys or another reduction. The last was used most recently.
  std::vector<std::unique_ptr<Reading>> special_;
};

}  // namespace seedbed::metrics
