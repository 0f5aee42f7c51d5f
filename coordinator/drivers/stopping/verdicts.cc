#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/text.h"
#include "common/run/coordinates.h"
#include "coordinator/drivers/stopping/readings.h"
#include "metrics/report/caveats.h"

namespace seedbed::sequential {
namespace {

std::string ResultWord(Result result) {
  switch (result) {
    case Result::kBetter:
      return "better";
    case Result::kWorse:
      return "worse";
    case Result::kEquivalent:
      return "equivalent";
    case Result::kPrecise:
      return "precise";
    default:
      return "undecided";
  }
}

bool IsDifference(const Finding& finding) {
  return finding.result == Result::kBetter || finding.result == Result::kWorse;
}

std::string DescribeDifference(const Finding& finding, const pb::StoppingRule& rule) {
  std::string text = ResultWord(finding.result);
  if (IsDifference(finding) && rule.direction_assumed()) {
    text = *finding.estimate > 0 ? "higher" : "lower";
  }
  if (finding.result == Result::kOpen) text += " so far";
  if (finding.result == Result::kEquivalent) absl::StrAppend(&text, " to within ", rule.margin());
  if (!finding.estimate) return text + ", for lack of values";
  absl::StrAppendFormat(&text, ", with a difference of %+.3g", *finding.estimate);
  if (!finding.interval) return text + " (too few values to test)";
  return text + absl::StrFormat(" (%g%% interval %.3g to %.3g)", 100 * (1 - rule.alpha()),
                                finding.interval->low, finding.interval->high);
}

std::string DescribeMean(const Finding& finding, const pb::StoppingRule& rule) {
  if (!finding.estimate) return "unknown, for lack of values";
  const std::string mean = absl::StrFormat("a mean of %.5g", *finding.estimate);
  if (!finding.interval) return mean + " (too few values for an interval)";
  return absl::StrFormat("%s, with a 95%% interval %.3g wide, %s the %g asked for", mean,
                         finding.interval->high - finding.interval->low,
                         finding.result == Result::kPrecise ? "within" : "still above",
                         rule.ci_width());
}

void AppendGaps(const Readings& readings, int variant, int seeds, std::vector<std::string>& gaps) {
  for (const auto& [index, gap] : readings.gaps[variant]) {
    if (index < seeds) gaps.push_back(gap);
  }
}

// The variant's first `seeds`, as a report would have them.
metrics::MetricSummary ScoresOf(const Readings& readings, int variant, int seeds) {
  metrics::MetricSummary metric;
  for (int index = 0; index < seeds; ++index) {
    if (readings.lost[variant].contains(index)) ++metric.n_lost;
    if (std::isnan(readings.scores[variant][index])) continue;
    metric.values.push_back(readings.scores[variant][index]);
    const auto step = readings.steps[variant].find(index);
    if (step != readings.steps[variant].end()) metric.steps.push_back(step->second);
  }
  return metric;
}

std::string CaveatsOf(const Finding& finding, const pb::StoppingRule& rule,
                      const Readings& readings) {
  if (!finding.baseline || !finding.estimate) return "";
  metrics::MetricSummary own = ScoresOf(readings, finding.variant, finding.seeds);
  if (!rule.direction_assumed()) {
    own.direction = rule.minimize() ? metrics::Direction::kLower : metrics::Direction::kHigher;
  }
  metrics::Caveats caveats;
  caveats.CheckScores(own, ScoresOf(readings, *finding.baseline, finding.seeds));
  caveats.CheckReduction(metrics::Reduction::Parse(rule.reduce()).value_or(metrics::Reduction()),
                         rule.key());
  if (IsDifference(finding)) caveats.CheckDirection(own.direction);
  return caveats.Clause();
}

}  // namespace

pb::Verdict ToVerdict(const Finding& finding, const pb::RunSpec& spec, const Readings& readings) {
  const pb::StoppingRule& rule = spec.stopping_rule();
  const std::string& name = spec.variants(finding.variant).name();
  pb::Verdict verdict;
  verdict.set_variant(name);
  verdict.set_result(ResultWord(finding.result));
  verdict.set_seeds(finding.values);
  std::vector<std::string> gaps;
  AppendGaps(readings, finding.variant, finding.seeds, gaps);

  std::string text;
  if (finding.baseline) {
    verdict.set_baseline(spec.variants(*finding.baseline).name());
    const Coordinates coordinates = CoordinatesOf(spec.variants(finding.variant));
    if (const std::string* problem = ValueOn(coordinates, spec.by())) verdict.set_within(*problem);
    if (finding.estimate && std::isfinite(*finding.estimate)) verdict.set_diff(*finding.estimate);
    if (finding.interval) {
      verdict.set_diff_low(finding.interval->low);
      verdict.set_diff_high(finding.interval->high);
    }
    AppendGaps(readings, *finding.baseline, finding.seeds, gaps);
    text = absl::StrCat(name, " against ", verdict.baseline(), " on ", rule.key(), ": ",
                        DescribeDifference(finding, rule));
  } else {
    text = absl::StrCat(name, name.empty() ? "" : " on ", rule.key(), ": ",
                        DescribeMean(finding, rule));
  }
  absl::StrAppend(&text, ", after ", finding.seeds, " of at most ", rule.max_seeds(),
                  finding.baseline && spec.paired() ? " paired seeds" : " seeds",
                  CaveatsOf(finding, rule, readings), ".");
  if (finding.interval && finding.interval->low == finding.interval->high) {
    text +=
        " The seeds all gave the same score, so the interval means little: check that the seed "
        "reaches the trainer.";
  }
  if (!gaps.empty()) absl::StrAppend(&text, " Left out: ", ListSome(gaps), ".");
  verdict.set_explanation(ValidUtf8(text));
  return verdict;
}

std::optional<std::string> ReasonToGiveUp(const Decision& decision, const pb::RunSpec& spec,
                                          const Readings& readings) {
  const auto has_none = [](const Finding& finding) { return finding.result == Result::kNoValues; };
  if (!std::ranges::all_of(decision.findings, has_none)) return std::nullopt;
  std::vector<std::string> gaps;
  for (int variant = 0; variant < spec.variants_size(); ++variant) {
    AppendGaps(readings, variant, spec.stopping_rule().max_seeds(), gaps);
  }
  const std::string& key = spec.stopping_rule().key();
  std::string text =
      absl::StrCat("there are no values of '", key, "' to decide by: ", ListSome(gaps, 3));
  const std::vector<std::string> seen(readings.other_keys.begin(), readings.other_keys.end());
  if (!seen.empty()) {
    absl::StrAppend(&text, "; the keys seen are ", ListSome(seen, 10), DidYouMean(key, seen));
  }
  return ValidUtf8(text);
}

}  // namespace seedbed::sequential
