#include "metrics/report/reproduction.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

// The closing result counts as one more value of the last step.
std::vector<Point> AllValues(const SeriesMap& seed, const std::string& key) {
  const auto found = seed.find(key);
  if (found == seed.end()) return {};
  const Series& series = *found->second;
  std::vector<Point> values = series.values();
  if (series.final_value) values.push_back({series.points.back().step, *series.final_value});
  return values;
}

std::optional<Divergence> FirstDivergence(const std::string& key,
                                          const std::vector<Point>& original,
                                          const std::vector<Point>& repeated) {
  const auto [a, b] = std::ranges::mismatch(original, repeated, [](const Point& x, const Point& y) {
    return x.step == y.step && (x.value == y.value || (std::isnan(x.value) && std::isnan(y.value)));
  });
  const bool has_a = a != original.end();
  const bool has_b = b != repeated.end();
  if (!has_a && !has_b) return std::nullopt;
  Divergence found = {key, has_a && (!has_b || a->step <= b->step) ? a->step : b->step};
  if (has_a && a->step == found.step) found.original = a->value;
  if (has_b && b->step == found.step) found.repeated = b->value;
  return found;
}

}  // namespace

Agreement CompareSeeds(const SeriesMap& original, const SeriesMap& repeated,
                       const std::vector<std::string>& named) {
  std::set<std::string> keys;
  for (const SeriesMap* seed : {&original, &repeated}) {
    for (const auto& [key, series] : *seed) keys.insert(key);
  }
  Agreement agreement;
  for (const std::string& key : keys) {
    const bool ignored = DependsOnMachine(key) && std::ranges::count(named, key) == 0;
    (ignored ? agreement.ignored_keys : agreement.keys).push_back(key);
  }
  SortByInterest(agreement.keys);
  for (const std::string& key : agreement.keys) {
    const std::vector<Point> values = AllValues(original, key);
    agreement.values += std::ssize(values);
    const std::optional<Divergence> found = FirstDivergence(key, values, AllValues(repeated, key));
    if (found && (!agreement.divergence || found->step < agreement.divergence->step)) {
      agreement.divergence = found;
    }
  }
  return agreement;
}

bool HasResultToCompare(const SeriesMap& seed, const std::vector<std::string>& named) {
  return std::ranges::any_of(seed, [&](const auto& entry) {
    const auto& [key, series] = entry;
    if (std::ranges::count(named, key) > 0 || IsOutcome(key)) return true;
    return !DependsOnMachine(key) && !IsBookkeeping(key) && !IsSetting(key);
  });
}

}  // namespace seedbed::metrics
