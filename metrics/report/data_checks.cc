#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/text.h"
#include "common/run/eviction.h"
#include "metrics/read/keys.h"
#include "metrics/report/seed_summary.h"
#include "metrics/stats/statistics.h"

namespace seedbed::metrics {
namespace {

using Seeds = std::vector<SeedSummary>;
using Caution = std::optional<std::string>;

// A resume shifts Diffusion Policy's steps by less than this share.
constexpr double kStepTolerance = 0.01;

std::string IdenticalCurves(const std::vector<std::string>& labels, const std::string& key) {
  return absl::StrCat(ListSome(labels), " have identical curves for '", key,
                      "': the seed may not be reaching the trainer");
}

// Seeds whose curves agree for all `keys`, of which one varies enough for that to be no accident.
Caution FindIdenticalCurves(const Seeds& seeds, const std::vector<std::string>& keys) {
  std::map<std::vector<size_t>, std::vector<const SeedSummary*>> by_hashes;
  for (const SeedSummary& seed : seeds) {
    std::vector<size_t> hashes;
    for (const std::string& key : keys) {
      const SeriesSummary* series = seed.Find(key);
      hashes.push_back(series != nullptr ? series->hash : 0);
    }
    by_hashes[hashes].push_back(&seed);
  }
  Caution caution;
  for (const auto& [hashes, alike] : by_hashes) {
    const SeedSummary& first = *alike.front();
    const auto varied = std::ranges::find_if(keys, [&](const std::string& key) {
      return first.Find(key) != nullptr && first.Find(key)->varied;
    });
    if (alike.size() == 1 || varied == keys.end()) continue;
    std::vector<std::string> labels;
    for (const SeedSummary* seed : alike) labels.push_back(SeedLabel(*seed->task));
    const std::string text = IdenticalCurves(labels, *varied);
    if (!caution || text < *caution) caution = text;
  }
  return caution;
}

// Short or flat curves may agree by chance, but hardly for every seed and key.
Caution FindNoDifference(const Seeds& seeds, const std::vector<std::string>& keys) {
  if (seeds.size() < 2 || keys.empty()) return std::nullopt;
  std::vector<std::string> labels;
  for (const SeedSummary& seed : seeds) {
    for (const std::string& key : keys) {
      const SeriesSummary* own = seed.Find(key);
      const SeriesSummary* first = seeds.front().Find(key);
      if (own == nullptr || own->hash != first->hash) return std::nullopt;
    }
    labels.push_back(SeedLabel(*seed.task));
  }
  return IdenticalCurves(labels, keys.front());
}

Caution FindNotFinite(const Seeds& seeds, const std::string& key) {
  std::vector<std::string> found;
  for (const SeedSummary& seed : seeds) {
    const SeriesSummary* series = seed.Find(key);
    if (series == nullptr) continue;
    if (series->score && !std::isfinite(series->score->value)) {
      found.push_back(absl::StrCat(SeedLabel(*seed.task), ", which is left out for it"));
    } else if (series->first_step_not_finite) {
      found.push_back(
          absl::StrCat(SeedLabel(*seed.task), " at step ", *series->first_step_not_finite));
    }
  }
  if (found.empty()) return std::nullopt;
  return absl::StrCat("'", key, "' was NaN or infinite in ", ListSome(found));
}

Caution FindMissing(const Seeds& seeds, const std::string& key) {
  std::vector<std::string> labels;
  for (const SeedSummary& seed : seeds) {
    if (seed.Find(key) == nullptr) labels.push_back(SeedLabel(*seed.task));
  }
  if (labels.empty()) return std::nullopt;
  return absl::StrCat("left out for having no '", key, "': ", ListSome(labels));
}

Caution FindUnscored(const Seeds& seeds, const std::string& key, const Reduction& reduction) {
  std::vector<std::string> labels;
  for (const SeedSummary& seed : seeds) {
    const SeriesSummary* series = seed.Find(key);
    if (series != nullptr && !series->score) labels.push_back(SeedLabel(*seed.task));
  }
  if (labels.empty()) return std::nullopt;
  return absl::StrCat(
      "left out, as '", key, "' has no ", reduction.InWords(), ": ", ListSome(labels),
      reduction.selector.empty() ? "" : "; both keys must be logged, at the same steps");
}

Caution FindUnequalEnds(const Seeds& seeds, const std::string& key) {
  std::vector<std::pair<int64_t, const SeedSummary*>> ends;
  double slack = 0;
  for (const SeedSummary& seed : seeds) {
    const SeriesSummary* series = seed.Find(key);
    if (series != nullptr) slack = std::max(slack, series->end_slack);
    if (series != nullptr && series->score) ends.emplace_back(series->score->step, &seed);
  }
  if (ends.empty()) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(ends);
  if (static_cast<double>(last.first - first.first) <=
      std::max(slack, kStepTolerance * std::abs(static_cast<double>(last.first)))) {
    return std::nullopt;
  }
  return absl::StrCat("seeds ended at different steps for '", key,
                      "': ", SeedLabel(*first.second->task), " at ", first.first, ", ",
                      SeedLabel(*last.second->task), " at ", last.first);
}

Caution FindFlattery(const Seeds& seeds, const std::string& key, const Reduction& reduction) {
  std::vector<double> best;
  std::vector<double> last;
  for (const SeedSummary& seed : seeds) {
    const SeriesSummary* series = seed.Find(key);
    if (series == nullptr || !series->score || !std::isfinite(series->score->value) ||
        !std::isfinite(series->last))
      continue;
    best.push_back(series->score->value);
    last.push_back(series->last);
  }
  if (best.empty()) return std::nullopt;
  const SampleStatistics of_best = Describe(best);
  const double at_end = Describe(last).mean;
  const double matters = std::min(0.01 * std::abs(at_end), of_best.sem.value_or(HUGE_VAL));
  if (std::abs(of_best.mean - at_end) <= matters) return std::nullopt;
  return absl::StrFormat(
      "%s picks the extreme of many noisy evaluations, which biases '%s': %.4g, against %.4g at "
      "the end; prefer --reduce last or mean-last:N",
      reduction.Name(), key, of_best.mean, at_end);
}

Caution FindRedone(const Seeds& seeds) {
  std::vector<std::string> labels;
  for (const SeedSummary& seed : seeds) {
    if (WasRedoneOnRequest(*seed.task)) labels.push_back(SeedLabel(*seed.task));
  }
  if (labels.empty()) return std::nullopt;
  return absl::StrCat("redone: ", ListSome(labels),
                      "; if a seed was redone for its score, the statistics flatter the variant");
}

Caution FindResumed(const Seeds& seeds) {
  std::vector<std::string> labels;
  for (const SeedSummary& seed : seeds) {
    const auto& attempts = seed.task->attempts();
    const int standing = CountStandingAttempts(*seed.task);
    const bool resumed =
        standing > 1 || (standing == 1 && !attempts.rbegin()->checkpoint().empty());
    if (resumed || seed.rewound) labels.push_back(SeedLabel(*seed.task));
  }
  if (labels.empty()) return std::nullopt;
  return absl::StrCat("resumed or restarted, so perhaps unlike an unbroken run: ", ListSome(labels),
                      "; where the step went back, the later values count");
}

}  // namespace

std::vector<std::string> CheckData(const Seeds& seeds, const std::vector<std::string>& keys,
                                   const Reduction& reduction) {
  std::vector<std::string> cautions;
  const auto add = [&](const Caution& caution) {
    if (caution) cautions.push_back(*caution);
    return caution.has_value();
  };
  // One cause tends to show in every key, so a few examples say it all.
  const auto add_for_first = [&](int most, const std::vector<std::string>& among,
                                 const auto& find) {
    for (const std::string& key : among) {
      if (add(find(seeds, key)) && --most == 0) return true;
    }
    return false;
  };

  // A counter or a schedule is rightly the same for every seed, whatever it is called. So scores
  // and losses decide, where there are any.
  std::vector<std::string> outcomes = keys;
  std::erase_if(outcomes,
                [](const std::string& key) { return IsBookkeeping(key) || AsCounter(key); });
  if (std::ranges::any_of(outcomes, IsOutcome)) std::erase_if(outcomes, std::not_fn(IsOutcome));
  if (!add(FindIdenticalCurves(seeds, outcomes))) add(FindNoDifference(seeds, outcomes));
  add_for_first(3, keys, FindNotFinite);
  add_for_first(3, keys, FindMissing);
  add_for_first(1, keys, [&](const Seeds& all, const std::string& key) {
    return FindUnscored(all, key, reduction);
  });
  add_for_first(1, keys, FindUnequalEnds);
  if (reduction.kind == Reduction::Kind::kMax || reduction.kind == Reduction::Kind::kMin) {
    add_for_first(1, keys, [&](const Seeds& all, const std::string& key) {
      return FindFlattery(all, key, reduction);
    });
  }
  add(FindResumed(seeds));
  add(FindRedone(seeds));
  return cautions;
}

}  // namespace seedbed::metrics
