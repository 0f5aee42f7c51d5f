#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "common/base/clock.h"

namespace seedbed::core {

class Attempts;
class Placer;
class Run;

// Decides when one run's monitors start and finish, so that their number follows what runs. All
// that it holds can be lost in a restart.
//
// A monitor usually starts with its variant's first seed. In a run with too many variants for that,
// it starts with the last, or takes its turn for a last pass once the variant is over.
class Monitors {
 public:
  // Looks only at the variants that have changed.
  void Update(int64_t now_ms, Run& run, const Placer& placer, Attempts attempts);

  // Whether a monitor waits for a worker that will soon be asked again. For any other the run does
  // not wait.
  bool awaits_worker() const { return awaits_worker_; }
  int64_t next_wake_ms() const { return next_wake_ms_; }

 private:
  // How many of the run's monitors may run at once.
  int Room(const Run& run) const;
  bool IsCrowded(const Run& run) const;
  void Review(int64_t now_ms, Run& run, int variant, Attempts& attempts);
  void StartDue(const Run& run, const Placer& placer, Attempts& attempts);

  int most_running_seeds_ = 0;
  // The ids of the monitors that may start.
  std::set<int> due_;
  // By variant, for running monitors: the time before which it is not asked to finish.
  std::map<int, int64_t> spared_until_ms_;
  bool awaits_worker_ = false;
  int64_t next_wake_ms_ = kNever;
};

}  // namespace seedbed::core
