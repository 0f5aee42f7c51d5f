// The tables of a run's seeds, and of a pool's runs and workers.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/follow/run_mirror.h"
#include "cli/terminal/console.h"
#include "cli/terminal/style.h"
#include "common/run/roster.h"
#include "seedbed/v1/runs.pb.h"

namespace seedbed::follow {

// A row for each seed: its state, place, time, progress bar and latest metric. The last two are
// read from its files, and only while it is on show.
class SeedTable {
 public:
  explicit SeedTable(const Style& style);
  ~SeedTable();

  // A heading and at most `room.rows` seeds, with a line for those left out. Progress bars are
  // given the width that remains of `room.columns`.
  std::vector<std::string> Render(const RunMirror& run, ScreenSize room);

 private:
  class Gauges;

  const Style style_;
  std::map<int, std::unique_ptr<Gauges>> gauges_;
};

// Runs under way, with why they wait, then the latest that ended; at most `limit` in all.
std::vector<std::string> RunTable(const pb::PoolStatus& pool, size_t limit, const Style& style);

// At most `limit` workers, those in trouble first, with what is in use on each.
std::vector<std::string> WorkerTable(const pb::PoolStatus& pool, size_t limit, const Style& style);

}  // namespace seedbed::follow
