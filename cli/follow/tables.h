// The tables of a run's seeds, and of a pool's runs and workers.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/follow/errand.h"
#include "cli/follow/run_mirror.h"
#include "cli/terminal/console.h"
#include "cli/terminal/style.h"
#include "common/run/roster.h"
#include "metrics/read/progress.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed::follow {

// A row for each seed: its state, place, time, progress bar and latest metric. The last two are
// read from its files, and only while it is on show.
class SeedTable {
 public:
  explicit SeedTable(const Style& style);

  // A heading and at most `room.rows` seeds, with a line for those left out. Progress bars are
  // given the width that remains of `room.columns`. What the files do not say within `patience_ms`
  // is shown as it was last read; if that is negative, they are not asked.
  std::vector<std::string> Render(const RunMirror& run, ScreenSize room,
                                  int64_t patience_ms = kHungAfterMs);

 private:
  class Gauges;
  struct Reading {
    pb::State state = {};
    std::optional<Progress> progress;
    std::string value;
  };
  struct Readings {
    // The metric whose values are shown.
    std::string key;
    std::map<int, Reading> seeds;
  };

  void StartReading(const RunMirror& run, const std::vector<int>& ids);
  void Read(const RunMirror& run, const std::vector<int>& ids, int64_t deadline_ms);

  const Style style_;
  // By task id. Only the errand uses them.
  std::shared_ptr<std::map<int, Gauges>> gauges_;
  Errand<Readings> errand_;
  Readings readings_;
};

// Runs under way, with why they wait, then the latest that ended; at most `limit` in all.
std::vector<std::string> RunTable(const pb::PoolStatus& pool, size_t limit, const Style& style);

// At most `limit` workers, those in trouble first, with what is in use on each.
std::vector<std::string> WorkerTable(const pb::PoolStatus& pool, size_t limit, const Style& style);

}  // namespace seedbed::follow
