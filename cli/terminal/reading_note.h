#pragma once

#include <cstdint>

#include "common/base/executor.h"
#include "metrics/read/read_seeds.h"

namespace seedbed {

// Says on standard error how many seeds have been read, once that has taken two seconds, and now
// and then until it is destroyed. It has a thread of its own, so it speaks even if every file
// hangs.
class ReadingNote {
 public:
  ReadingNote();

  // For the reader to update.
  metrics::SeedsRead* progress() { return &progress_; }
  // Says no more.
  void Stop();

 private:
  void SayAfter(int64_t delay_ms);

  metrics::SeedsRead progress_;
  KeyedExecutor timer_;
};

}  // namespace seedbed
