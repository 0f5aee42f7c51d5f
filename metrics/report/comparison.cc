#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "metrics/report/report.h"
#include "metrics/stats/statistics.h"

namespace seedbed::metrics {
namespace {

constexpr double kFalseFindingRate = 0.05;

// Requires that Welch's test is defined.
std::optional<int> SeedsToFind(double diff, Sample a, Sample b, double alpha) {
  const double std_a = Describe(a).std.value_or(0);
  const double std_b = Describe(b).std.value_or(0);
  return SeedsNeeded({.d = diff / (std::hypot(std_a, std_b) / std::sqrt(2.0)),
                      .std_ratio = std::min(std_a, std_b) / std::max(std_a, std_b),
                      .alpha = alpha});
}

std::string Finding(const Comparison& result, const std::vector<double>& own,
                    const std::vector<double>& base) {
  if (own.size() < 2 || base.size() < 2) {
    return "cannot be compared, as a side has only one seed; run at least 3 each";
  }
  if (!result.welch) return "cannot be tested, as neither side's seeds differ among themselves";
  if (own == base) return "identical, seed for seed; check that the setting reaches the trainer";
  const std::string seeds = own.size() == base.size()
                                ? absl::StrCat(own.size(), " seeds")
                                : absl::StrCat(own.size(), " and ", base.size(), " seeds");
  if (result.significant) {
    return absl::StrFormat("%s by %.3g at %s (p = %.2g), which is %s",
                           result.diff > 0 ? "higher" : "lower", std::abs(result.diff), seeds,
                           result.p_adjusted.value_or(1),
                           (result.diff < 0) == result.minimize ? "better" : "worse");
  }
  const std::string start = absl::StrCat("not distinguishable at ", seeds);
  if (!result.seeds_needed) return start + "; a difference this small would need over 100,000 each";
  return absl::StrCat(start, "; a difference this size needs about ", *result.seeds_needed,
                      " each");
}

}  // namespace

std::string Comparison::Sentence(absl::string_view finding) const {
  return absl::StrCat(variant, " against ", baseline, " on ", key, ": ", finding, ".");
}

std::vector<Comparison> CompareVariants(const std::vector<VariantSummary>& variants,
                                        const VariantSummary& baseline, const std::string& key,
                                        bool minimize) {
  const MetricSummary* base = baseline.Find(key);
  if (base == nullptr || base->values.empty()) return {};
  std::vector<Comparison> comparisons;
  std::vector<const MetricSummary*> compared;
  std::vector<double> p_values;
  for (const VariantSummary& variant : variants) {
    const MetricSummary* own = variant.Find(key);
    if (&variant == &baseline || own == nullptr || own->values.empty()) continue;
    Comparison result = {.key = key,
                         .variant = variant.name,
                         .baseline = baseline.name,
                         .minimize = minimize,
                         .diff = Describe(own->values).mean - Describe(base->values).mean,
                         .welch = WelchTest(own->values, base->values),
                         .permutation = PermutationTest(own->values, base->values)};
    if (!own->seed_numbers.empty() && own->seed_numbers == base->seed_numbers) {
      result.paired = PairedTest(own->values, base->values);
    }
    result.probability_of_improvement = minimize
                                            ? ProbabilityOfImprovement(base->values, own->values)
                                            : ProbabilityOfImprovement(own->values, base->values);
    if (result.welch) p_values.push_back(result.welch->p);
    comparisons.push_back(std::move(result));
    compared.push_back(own);
  }

  const std::vector<double> adjusted = HolmAdjust(p_values);
  size_t tested = 0;
  for (size_t i = 0; i < comparisons.size(); ++i) {
    Comparison& result = comparisons[i];
    const std::vector<double>& values = compared[i]->values;
    if (result.welch) {
      result.ci95 = result.welch->ci95;
      result.p_adjusted = adjusted[tested++];
      result.significant = result.p_adjusted < kFalseFindingRate;
      // Holm's strictest threshold, so that the advice holds whatever the other variants do.
      result.seeds_needed = SeedsToFind(result.diff, values, base->values,
                                        kFalseFindingRate / static_cast<double>(adjusted.size()));
    }
    result.verdict = result.Sentence(Finding(result, values, base->values));
  }
  return comparisons;
}

void ApplySequentialVerdict(const pb::Verdict& verdict, Comparison& comparison) {
  comparison.sequential_result = verdict.result();
  // The baseline may have gone on to more seeds than the verdict rests on.
  if (verdict.has_diff()) comparison.diff = verdict.diff();
  comparison.ci95.reset();
  if (verdict.has_diff_low() && verdict.has_diff_high()) {
    comparison.ci95 = {.low = verdict.diff_low(), .high = verdict.diff_high()};
  }
  comparison.welch.reset();
  comparison.p_adjusted.reset();
  comparison.paired.reset();
  comparison.permutation.reset();
  comparison.seeds_needed.reset();
  comparison.significant = verdict.result() == "better" || verdict.result() == "worse";
  comparison.verdict = verdict.explanation().empty()
                           ? comparison.Sentence(verdict.result() + ", by a sequential test")
                           : verdict.explanation();
}

}  // namespace seedbed::metrics
