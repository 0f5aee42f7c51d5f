#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "metrics/read/keys.h"

namespace seedbed::metrics {

// A bound on steps: far beyond any run, and low enough that two add without overflow.
inline constexpr int64_t kMaxStep = int64_t{1} << 53;

// The epoch or episode that a file has reached.
struct Period {
  CounterName::Period kind = CounterName::Period::kNone;
  double number = 0;
};

// A field that may give records their step: the evidence on whether it truly counts, and where it
// stands.
class Counter {
 public:
  Counter(std::string key, CounterName name)
      : key_(std::move(key)), name_(name), counts_(name.is_sure) {}

  const std::string& key() const { return key_; }
  const CounterName& name() const { return name_; }
  bool counts() const { return counts_; }
  bool is_fractional() const { return is_fractional_; }
  bool IsFinerThan(const Counter& other) const { return name_.rank < other.name_.rank; }

  // Takes its next value. With `weigh`, how the values move is evidence; a fraction always is.
  // Returns whether counts() changed.
  bool Observe(double value, const Period& period, bool weigh);

  // The step for `value`, which is counted on if it starts again with each period.
  int64_t StepOf(double value, const Period& period) const;

  // Whether `step`, which is not beyond last(), is explained by a new period.
  bool StartsAgain(int64_t step, const Period& period) const;

  // Makes `value` the first of this period, and returns its step.
  int64_t CountOn(double value, const Period& period);

  // The step that training has reached.
  const std::optional<int64_t>& last() const { return last_; }
  void MoveTo(int64_t step, const Period& period) {
    last_ = step;
    period_of_last_ = period.number;
  }

  // Forgets where it stands, but not the evidence.
  void Restart() {
    last_.reset();
    first_step_of_period_.clear();
  }

 private:
  void Weigh(double value, const Period& period);
  bool IsProven() const;

  std::string key_;
  CounterName name_;
  bool counts_;

  std::optional<double> last_value_;
  Period period_of_value_;
  int rises_ = 0;
  int falls_ = 0;  // But for those that go with a change of period.
  bool is_fractional_ = false;
  bool rose_within_period_ = false;
  bool failed_to_rise_with_period_ = false;

  std::optional<int64_t> last_;
  double period_of_last_ = 0;
  std::map<double, int64_t> first_step_of_period_;
};

}  // namespace seedbed::metrics
