#include "metrics/read/counter.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace seedbed::metrics {
namespace {

// A counter falls only at a resume; the length of an episode falls about as often as it rises.
constexpr int kRisesForEachFall = 4;

}  // namespace

bool Counter::Observe(double value, const Period& period, bool weigh) {
  is_fractional_ |= static_cast<double>(static_cast<int64_t>(value)) != value;
  if (weigh) Weigh(value, period);
  const bool counts = IsProven();
  return std::exchange(counts_, counts) != counts;
}

void Counter::Weigh(double value, const Period& period) {
  const std::optional<double> before = std::exchange(last_value_, value);
  const Period earlier = std::exchange(period_of_value_, period);
  if (!before || name_.period != CounterName::Period::kNone) return;
  const bool same_period = period.kind != earlier.kind || period.number == earlier.number;
  if (value > *before) {
    ++rises_;
    rose_within_period_ |= same_period;
  } else if (same_period) {
    falls_ += value < *before ? 1 : 0;
  } else if (period.number > earlier.number) {
    // A `step` beside an `episode` may be its length, but equal steps are those of a vector
    // environment.
    const bool is_length = value < *before && period.kind == CounterName::Period::kEpisode;
    failed_to_rise_with_period_ |= is_length || (!name_.is_sure && !name_.is_total);
  }
}

bool Counter::IsProven() const {
  if (is_fractional_) return false;
  if (name_.rank < 0) return true;
  if (failed_to_rise_with_period_ && !rose_within_period_) return false;
  return name_.is_sure || (rises_ > 0 && (name_.is_total || rises_ >= kRisesForEachFall * falls_));
}

int64_t Counter::StepOf(double value, const Period& period) const {
  const auto later = first_step_of_period_.upper_bound(period.number);
  const int64_t first = later == first_step_of_period_.begin() ? 0 : std::prev(later)->second;
  return std::clamp(first + static_cast<int64_t>(value), -kMaxStep, kMaxStep);
}

bool Counter::StartsAgain(int64_t step, const Period& period) const {
  if (period.kind == CounterName::Period::kNone || period.number <= period_of_last_) return false;
  if (name_.period == period.kind) return false;
  return period.kind == CounterName::Period::kEpoch || step < *last_;
}

int64_t Counter::CountOn(double value, const Period& period) {
  first_step_of_period_[period.number] = *last_ + (value == 0 ? 1 : 0);
  return StepOf(value, period);
}

}  // namespace seedbed::metrics
