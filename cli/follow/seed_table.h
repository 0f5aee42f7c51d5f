#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/follow/run_mirror.h"
#include "cli/terminal/console.h"
#include "cli/terminal/style.h"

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
  Gauges& ReadGauges(const pb::Run& header, const pb::Task& task);

  const Style style_;
  std::map<int, std::unique_ptr<Gauges>> gauges_;
};

}  // namespace seedbed::follow
