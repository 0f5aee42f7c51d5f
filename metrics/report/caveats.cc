#include "metrics/report/caveats.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace seedbed::metrics {
namespace {

double MeanStep(const MetricSummary& metric) {
  return std::accumulate(metric.steps.begin(), metric.steps.end(), 0.0) /
         static_cast<double>(metric.steps.size());
}

std::string StepsInWords(const MetricSummary& metric) {
  const auto [least, most] = std::ranges::minmax(metric.steps);
  return least == most ? absl::StrCat(least) : absl::StrCat(least, " to ", most);
}

std::string AmongFinished(const MetricSummary& own, const MetricSummary& base) {
  const auto among = [](const MetricSummary& side, const char* whose) {
    return absl::StrCat("the ", side.values.size(), " that finished of ", whose,
                        side.values.size() + side.n_lost);
  };
  std::vector<std::string> sides;
  if (own.n_lost > 0) sides.push_back(among(own, "its "));
  if (base.n_lost > 0) sides.push_back(among(base, "the baseline's "));
  return absl::StrFormat("only among %s, and P(%s) is %.2f with the others ranked last",
                         absl::StrJoin(sides, " and "),
                         own.direction == Direction::kUnknown ? "higher" : "better",
                         ImprovementWithLostLast(own, base));
}

}  // namespace

double ImprovementWithLostLast(const MetricSummary& own, const MetricSummary& base) {
  const double finished = own.direction == Direction::kLower
                              ? ProbabilityOfImprovement(base.values, own.values)
                              : ProbabilityOfImprovement(own.values, base.values);
  const auto share_lost = [](const MetricSummary& side) {
    return side.n_lost / static_cast<double>(side.values.size() + side.n_lost);
  };
  const double own_lost = share_lost(own);
  const double base_lost = share_lost(base);
  return ((1 - own_lost) * (((1 - base_lost) * finished) + base_lost)) + (own_lost * base_lost / 2);
}

bool StepsDiffer(const MetricSummary& own, const MetricSummary& base) {
  // A resume shifts the last step by less than this share.
  constexpr double kTolerance = 0.01;
  if (own.steps.empty() || base.steps.empty()) return false;
  const double a = MeanStep(own);
  const double b = MeanStep(base);
  return std::abs(a - b) > std::max({kTolerance * std::abs(a), kTolerance * std::abs(b),
                                     own.step_slack, base.step_slack});
}

void Caveats::CheckScores(const MetricSummary& own, const MetricSummary& base) {
  if (own.n_lost > 0 || base.n_lost > 0) Add(AmongFinished(own, base));
  if (StepsDiffer(own, base)) {
    Add(absl::StrCat("it trained for ", StepsInWords(own), " steps and the baseline for ",
                     StepsInWords(base)));
  }
  std::set<std::string> code_ids = own.code_ids;
  code_ids.insert(base.code_ids.begin(), base.code_ids.end());
  if (code_ids.size() > 1) Add("the seeds ran different code");
}

void Caveats::CheckReduction(const Reduction& reduction, const std::string& key) {
  if (!reduction.PicksBestOf(key)) return;
  Add(absl::StrCat("--reduce ", reduction.Name(),
                   " picks each seed's extreme evaluation, which moves the noisier side further"));
}

void Caveats::CheckDirection(Direction direction) {
  lacks_direction_ = direction == Direction::kUnknown;
}

void Caveats::AddSeedsAdded() {
  Add("seeds were added after a look at the first, which makes false findings likelier "
      "(--until-decided allows for that)");
}

void Caveats::Add(std::string caveat) { caveats_.push_back(std::move(caveat)); }

std::string Caveats::Clause() const {
  return absl::StrCat(
      caveats_.empty() ? "" : "; but ", absl::StrJoin(caveats_, "; and "),
      lacks_direction_ ? "; --minimize or --maximize says which way is wanted" : "");
}

}  // namespace seedbed::metrics
