// What an attempt's processes use, all together.
#pragma once

#include <cstdint>

#include "common/base/clock.h"
#include "common/run/roster.h"
#include "seedbed/v1/keeper.pb.h"

namespace seedbed {

// Keeps the peaks and means in an Attempt up to date, for this process's descendants.
class UsageMeter {
 public:
  explicit UsageMeter(pb::Attempt* attempt) : attempt_(attempt) {}

  // Samples memory if that is due, and returns when it next is. Samples thin out as the attempt
  // ages, and further where they are dear.
  int64_t Poll();
  void Add(const pb::GpuSample& sample);

 private:
  pb::Attempt* const attempt_;
  int64_t interval_ms_ = 250;
  int64_t due_at_ms_ = SteadyMs() + interval_ms_;
  int utilization_samples_ = 0;
};

}  // namespace seedbed
