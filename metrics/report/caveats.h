#pragma once

#include <string>
#include <vector>

#include "metrics/report/report.h"

namespace seedbed::metrics {

// The chance that a seed of `own` beats one of `base` in `own`'s direction, where lost seeds lose
// to all others and tie among themselves. Both must have a value.
double ImprovementWithLostLast(const MetricSummary& own, const MetricSummary& base);

// Whether one side trained for longer than the other.
bool StepsDiffer(const MetricSummary& own, const MetricSummary& base);

// What weakens a finding. It belongs in the finding's own sentence, which is quoted without the
// report's warnings.
class Caveats {
 public:
  // Lost seeds, unequal training and different code. Both must have a value.
  void CheckScores(const MetricSummary& own, const MetricSummary& base);
  void CheckReduction(const Reduction& reduction, const std::string& key);
  // For a finding of a difference.
  void CheckDirection(Direction direction);
  void AddSeedsAdded();
  void Add(std::string caveat);

  // To follow the finding: "; but ...". Empty if there is nothing to say.
  std::string Clause() const;

 private:
  std::vector<std::string> caveats_;
  bool lacks_direction_ = false;
};

}  // namespace seedbed::metrics
