#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/text.h"
#include "metrics/report/analysis.h"
#include "metrics/report/caveats.h"

namespace seedbed::metrics {
namespace {

// Twentieths of a unit, from 0 to 1.5 and as far as the scores go, within -2 to 8. Scores that were
// not scaled get a power of ten for their unit.
std::vector<double> ProfileThresholds(const std::vector<SuiteScores>& methods, bool scaled) {
  constexpr double kStepsInUnit = 20;
  double least = 0;
  double most = 0;
  for (const SuiteScores& scores : methods) {
    for (const std::vector<double>& own : scores) {
      least = std::min(least, std::ranges::min(own));
      most = std::max(most, std::ranges::max(own));
    }
  }
  const double unit =
      scaled ? 1 : std::pow(10, std::ceil(std::log10(std::max({1.0, most / 8, -least / 2}))));
  const auto first = static_cast<int>(std::floor(std::max(least / unit, -2.0) * kStepsInUnit));
  const auto last = static_cast<int>(std::ceil(std::clamp(most / unit, 1.5, 8.0) * kStepsInUnit));
  std::vector<double> thresholds;
  for (int step = first; step <= last; ++step) thresholds.push_back(step * unit / kStepsInUnit);
  return thresholds;
}

std::string EstimateInWords(const Estimate& estimate, bool with_sign) {
  std::string value = with_sign ? absl::StrFormat("%+.3g", estimate.value)
                                : absl::StrFormat("%.2f", estimate.value);
  if (!estimate.HasWidth()) return value;
  const auto [low, high] = *estimate.expanded;
  return with_sign ? absl::StrFormat("%s (95%% interval %.3g to %.3g)", value, low, high)
                   : absl::StrFormat("%s (95%% interval %.2f to %.2f)", value, low, high);
}

class SuiteBuilder {
 public:
  SuiteBuilder(const SuiteRequest& request, const Report& report)
      : request_(request), report_(report), suite_{.key = report.main_keys[0]} {
    for (const VariantSummary& variant : report.variants) {
      const MetricSummary* metric = variant.FindScored(suite_.key);
      if (metric == nullptr || variant.problem.empty()) continue;
      cells_[variant.method][variant.problem] = metric;
      method_of_[variant.name] = variant.method;
    }
  }

  Suite Build(std::vector<std::string>& warnings) && {
    ChooseProblems(warnings);
    if (suite_.problems.empty()) return std::move(suite_);
    CheckSeeds(warnings);
    const std::string& first = suite_.problems[0];
    suite_.direction = Metric(0, first).direction;
    if (request_.scale) {
      suite_.scale = request_.scale->InWords();
      suite_.is_scaled = request_.scale->Knows(first);
      if (request_.scale->Falls(first)) suite_.direction = Direction::kHigher;
      if (suite_.direction == Direction::kLower && suite_.is_scaled) {
        warnings.push_back(absl::StrCat(
            "lower is better for '", suite_.key,
            "', also once scaled, so there is no optimality gap; "
            "for one, give each problem's poor score as its low and its good score as its high"));
      }
    }
    for (size_t method = 0; method < suite_.methods.size(); ++method)
      scores_.push_back(ScoresOf(method));
    if (request_.scale) AggregateMethods();
    const size_t baseline =
        std::ranges::find(suite_.methods, request_.baseline, &SuiteMethod::name) -
        suite_.methods.begin();
    for (size_t method = 0; method < suite_.methods.size() && baseline < suite_.methods.size();
         ++method) {
      if (method != baseline) suite_.comparisons.push_back(CompareMethods(method, baseline));
    }
    return std::move(suite_);
  }

 private:
  const MetricSummary& Metric(size_t method, const std::string& problem) const {
    return *cells_.at(suite_.methods[method].name).at(problem);
  }

  // Aggregates over different problems could not be compared, so only those that all share count.
  void ChooseProblems(std::vector<std::string>& warnings) {
    const std::vector<std::string> methods = report_.Methods();
    for (const std::string& method : methods) {
      if (cells_.contains(method)) suite_.methods.push_back({.name = method});
    }
    std::map<std::string, std::vector<std::string>> lacking;
    std::vector<std::string> unscored;
    for (const std::string& problem : report_.Problems()) {
      const auto has_it = [&](const auto& method) { return method.second.contains(problem); };
      const auto having = std::ranges::count_if(cells_, has_it);
      problems_scored_ += having > 0 ? 1 : 0;
      if (having == 0) {
        unscored.push_back(problem);
      } else if (having == std::ssize(cells_)) {
        suite_.problems.push_back(problem);
      }
      for (const std::string& method : methods) {
        if (cells_.contains(method) && cells_.at(method).contains(problem)) continue;
        suite_.missing.push_back({.method = method, .problem = problem});
        if (having > 0) lacking[method].push_back(problem);
      }
    }
    if (!unscored.empty()) {
      warnings.push_back(absl::StrCat("no method has a value of '", suite_.key, "' on ",
                                      ListSome(unscored), OtherKeyOn(unscored[0])));
    }
    for (const auto& [method, problems] : lacking) {
      warnings.push_back(absl::StrCat(
          method, " has no value of '", suite_.key, "' on ", ListSome(problems), ", so ",
          !cells_.contains(method)
              ? "it has no results across problems"
              : absl::StrCat("results across problems cover only the ", suite_.problems.size(),
                             " that all methods share")));
    }
  }

  // A suite may score some problems by reward and others by success.
  std::string OtherKeyOn(const std::string& problem) const {
    for (const std::string& key : report_.main_keys) {
      for (const VariantSummary& variant : report_.variants) {
        if (variant.problem == problem && variant.FindScored(key) != nullptr)
          return absl::StrCat("; for ", problem, ", pass --key ", ShellQuote(key), " alone");
      }
    }
    return "";
  }

  void CheckSeeds(std::vector<std::string>& warnings) const {
    constexpr size_t kFewSeeds = 3;
    constexpr size_t kEnoughProblems = 10;
    std::vector<std::string> single;
    bool few = false;
    for (size_t method = 0; method < suite_.methods.size(); ++method) {
      size_t fewest = SIZE_MAX;
      int lost = 0;
      for (const std::string& problem : suite_.problems) {
        fewest = std::min(fewest, Metric(method, problem).values.size());
        lost += Metric(method, problem).n_lost;
      }
      const std::string& name = suite_.methods[method].name;
      if (fewest == 1) single.push_back(name);
      few |= fewest > 1 && fewest <= kFewSeeds;
      if (lost > 0) {
        warnings.push_back(absl::StrCat(name, ": its results across problems leave out ",
                                        Count(lost, "seed"),
                                        " that failed or diverged, which may flatter it"));
      }
    }
    if (!single.empty()) {
      warnings.push_back("no intervals across problems, for having a single seed on some: " +
                         ListSome(single));
    }
    if (few && suite_.problems.size() < kEnoughProblems &&
        (request_.scale || suite_.methods.size() > 1)) {
      warnings.push_back(absl::StrCat("with ", kFewSeeds, " seeds or fewer on under ",
                                      kEnoughProblems,
                                      " problems, intervals across problems can be too narrow"));
    }
  }

  SuiteScores ScoresOf(size_t method) const {
    SuiteScores scores;
    for (const std::string& problem : suite_.problems) {
      scores.push_back(Metric(method, problem).values);
      if (!request_.scale) continue;
      for (double& score : scores.back()) score = request_.scale->Apply(problem, score);
    }
    return scores;
  }

  void AggregateMethods() {
    suite_.thresholds = ProfileThresholds(scores_, suite_.is_scaled);
    for (size_t i = 0; i < scores_.size(); ++i) {
      Aggregates all = Aggregate(scores_[i], suite_.thresholds, {.seed = i});
      SuiteMethod& method = suite_.methods[i];
      method.iqm = EstimateFrom(all.iqm);
      method.mean = EstimateFrom(std::move(all.mean));
      method.median = EstimateFrom(std::move(all.median));
      // The gap takes 1 for the score to reach, from below.
      if (suite_.direction != Direction::kLower)
        method.optimality_gap = EstimateFrom(std::move(all.optimality_gap));
      for (Resampled& share : all.profile) method.profile.push_back(EstimateFrom(std::move(share)));
      iqms_.push_back(std::move(all.iqm));
    }
  }

  SuiteComparison CompareMethods(size_t own, size_t base) const {
    SuiteComparison result = {.method = suite_.methods[own].name,
                              .baseline = suite_.methods[base].name};
    const bool lower = suite_.direction == Direction::kLower;
    result.probability_of_improvement = EstimateFrom(
        ImprovementAcross(scores_[lower ? base : own], scores_[lower ? own : base], {.seed = own}));
    if (!iqms_.empty()) result.iqm_difference = EstimateFrom(Difference(iqms_[own], iqms_[base]));
    bool tested = false;
    for (const Comparison& within : report_.comparisons) {
      if (within.key != suite_.key || within.within.empty() ||
          method_of_.at(within.variant) != result.method ||
          std::ranges::count(suite_.problems, within.within) == 0) {
        continue;
      }
      tested |= within.p() ||
                (!within.sequential_result.empty() && within.sequential_result != "untested");
      if (within.significant) ++(within.Wins() ? result.wins : result.losses);
    }

    const bool known = suite_.direction != Direction::kUnknown;
    const char* better = known ? "better" : "higher";
    result.verdict = absl::StrCat(result.method, " against ", result.baseline, " on ", suite_.key,
                                  ", across ", ProblemsInWords(), ": ");
    if (result.iqm_difference)
      absl::StrAppend(&result.verdict, "IQM ", EstimateInWords(*result.iqm_difference, true), ", ");
    absl::StrAppend(
        &result.verdict, "P(", better, ") ",
        EstimateInWords(result.probability_of_improvement, false),
        tested ? absl::StrCat("; tested one by one, it is shown ", better, " on ", result.wins,
                              " and ", known ? "worse" : "lower", " on ", result.losses)
               : "; no problem could be tested alone",
        CaveatsAcross(own, base).Clause(), ".");
    return result;
  }

  std::string ProblemsInWords() const {
    const int64_t shared = std::ssize(suite_.problems);
    if (shared == problems_scored_) return Count(shared, "problem");
    return absl::StrCat(shared, " of ", problems_scored_, " problems");
  }

  Caveats CaveatsAcross(size_t own, size_t base) const {
    int lost = 0;
    int unequal = 0;
    int single = 0;
    double with_lost_last = 0;
    for (const std::string& problem : suite_.problems) {
      const MetricSummary& a = Metric(own, problem);
      const MetricSummary& b = Metric(base, problem);
      lost += a.n_lost + b.n_lost;
      single += a.values.size() == 1 || b.values.size() == 1 ? 1 : 0;
      unequal += StepsDiffer(a, b) ? 1 : 0;
      with_lost_last += ImprovementWithLostLast(a, b) / static_cast<double>(suite_.problems.size());
    }
    Caveats caveats;
    if (lost > 0) {
      caveats.Add(
          absl::StrFormat("only among the seeds that finished, and that probability is %.2f with "
                          "the other %d ranked last",
                          with_lost_last, lost));
    }
    if (single > 0) {
      caveats.Add(absl::StrCat("a side has a single score on ", Count(single, "problem"),
                               ", so this may be luck"));
    }
    if (unequal > 0) {
      caveats.Add(absl::StrCat("they trained for different numbers of steps on ",
                               Count(unequal, "problem"), " (--reduce at:STEP takes one step)"));
    }
    caveats.CheckReduction(report_.reduction, suite_.key);
    if (request_.seeds_were_added)
      caveats.Add("seeds were added after a look at the first, which these intervals ignore");
    caveats.CheckDirection(suite_.direction);
    return caveats;
  }

  const SuiteRequest& request_;
  const Report& report_;
  Suite suite_;
  // Those that have a value, by method and problem.
  std::map<std::string, std::map<std::string, const MetricSummary*>> cells_;
  std::map<std::string, std::string> method_of_;  // By variant.
  int64_t problems_scored_ = 0;                   // By any method.
  // For each of the suite's methods.
  std::vector<SuiteScores> scores_;
  std::vector<Resampled> iqms_;
};

}  // namespace

std::vector<std::string> AddSuite(const SuiteRequest& request, Report& report) {
  std::vector<std::string> warnings;
  report.suite = SuiteBuilder(request, report).Build(warnings);
  return warnings;
}

}  // namespace seedbed::metrics
