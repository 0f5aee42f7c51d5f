#include "metrics/stats/reduction.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iterator>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace seedbed::metrics {
namespace {

using Kind = Reduction::Kind;

// Steps are often written as 1e6.
std::optional<int64_t> ParseStepNumber(absl::string_view text) {
  double number = 0;
  const bool whole = absl::SimpleAtod(text, &number) && number == std::trunc(number);
  if (!whole || number < 0 || number > 0x1p53) return std::nullopt;
  return static_cast<int64_t>(number);
}

double MeanOfLast(std::span<const Point> points, size_t count) {
  points = points.last(std::min(count, points.size()));
  double sum = 0;
  for (const Point& point : points) sum += point.value;
  return sum / static_cast<double>(points.size());
}

// Passes over NaN. Two values at a time, since each comparison waits for the one before.
double Extreme(std::span<const Point> points, double best, auto beats) {
  for (size_t i = 0; i < points.size() && std::isnan(best); ++i) best = points[i].value;
  double other = best;
  for (size_t i = 0; 2 * i < points.size(); ++i) {
    const double early = points[i].value;
    const double late = points[points.size() - 1 - i].value;
    best = beats(early, best) ? early : best;
    other = beats(late, other) ? late : other;
  }
  return beats(other, best) ? other : best;
}

double TrapezoidMean(std::span<const Point> points) {
  if (points.size() == 1) return points[0].value;
  const auto step = [&](size_t i) { return static_cast<double>(points[i].step); };
  double area = 0;
  for (size_t i = 1; i < points.size(); ++i) {
    area += (step(i) - step(i - 1)) * (points[i].value + points[i - 1].value) / 2;
  }
  return area / (step(points.size() - 1) - step(0));
}

std::optional<double> ValueWhereBest(const Series& series, const Series& selector, bool lowest) {
  if (series.step_key != selector.step_key) return std::nullopt;
  const Point* best = nullptr;
  for (const Point& point : selector.points) {
    if (!std::isfinite(point.value)) continue;
    if (best == nullptr || (lowest ? point.value < best->value : point.value > best->value)) {
      best = &point;
    }
  }
  if (best == nullptr) return std::nan("");
  return series.At(best->step);
}

}  // namespace

absl::StatusOr<Reduction> Reduction::Parse(absl::string_view text) {
  if (text == "last") return Reduction{.kind = Kind::kLast};
  if (text == "max") return Reduction{.kind = Kind::kMax};
  if (text == "min") return Reduction{.kind = Kind::kMin};
  if (text == "auc") return Reduction{.kind = Kind::kArea};
  const size_t colon = text.find(':');
  if (colon != absl::string_view::npos && colon + 1 < text.size()) {
    const absl::string_view how = text.substr(0, colon);
    const std::string rest(text.substr(colon + 1));
    const std::optional<int64_t> number = ParseStepNumber(rest);
    if (how == "at-max") return Reduction{.kind = Kind::kAtMax, .selector = rest};
    if (how == "at-min") return Reduction{.kind = Kind::kAtMin, .selector = rest};
    if (how == "at" && number) return Reduction{.kind = Kind::kAtStep, .number = *number};
    if (how == "mean-last" && number > 0) {
      return Reduction{.kind = Kind::kMeanLast, .number = *number};
    }
  }
  return Invalid("'", text,
                 "' is not a way to reduce a curve; use last, max, min or mean-last:N with N from "
                 "1, at-max:KEY, at-min:KEY, at:STEP or auc");
}

std::string Reduction::Name() const {
  switch (kind) {
    case Kind::kLast:
      return "last";
    case Kind::kMax:
      return "max";
    case Kind::kMin:
      return "min";
    case Kind::kMeanLast:
      return absl::StrCat("mean-last:", number);
    case Kind::kAtMax:
      return "at-max:" + selector;
    case Kind::kAtMin:
      return "at-min:" + selector;
    case Kind::kAtStep:
      return absl::StrCat("at:", number);
    case Kind::kArea:
      break;
  }
  return "auc";
}

std::string Reduction::InWords() const {
  switch (kind) {
    case Kind::kLast:
      return "last value";
    case Kind::kMax:
      return "highest value";
    case Kind::kMin:
      return "lowest value";
    case Kind::kMeanLast:
      return "mean of its last " + Count(number, "value");
    case Kind::kAtMax:
      return "value at its highest " + selector;
    case Kind::kAtMin:
      return "value at its lowest " + selector;
    case Kind::kAtStep:
      return absl::StrCat("value at step ", number);
    case Kind::kArea:
      break;
  }
  return "mean over its steps";
}

std::vector<std::string> Reduction::KeysToRead(std::vector<std::string> keys) const {
  if (!keys.empty() && !selector.empty() && std::ranges::count(keys, selector) == 0) {
    keys.push_back(selector);
  }
  return keys;
}

bool Reduction::PicksBestOf(absl::string_view key) const {
  return kind == Kind::kMax || kind == Kind::kMin || (!selector.empty() && selector == key);
}

std::optional<Point> Reduce(const Series& series, const Reduction& reduction,
                            const SeriesMap& seed) {
  const std::vector<Point>& points = series.points;
  Point score = {.step = points.back().step, .value = series.Latest()};
  switch (reduction.kind) {
    case Kind::kLast:
      break;
    case Kind::kMax:
      score.value = Extreme(series.values(), score.value, std::greater());
      break;
    case Kind::kMin:
      score.value = Extreme(series.values(), score.value, std::less());
      break;
    case Kind::kMeanLast:
      score.value = MeanOfLast(series.values(), reduction.number);
      break;
    case Kind::kArea:
      score.value = TrapezoidMean(points);
      break;
    case Kind::kAtStep: {
      const auto after = std::ranges::upper_bound(points, reduction.number, {}, &Point::step);
      if (after == points.begin()) return std::nullopt;
      return *std::prev(after);
    }
    case Kind::kAtMax:
    case Kind::kAtMin: {
      const auto selector = seed.find(reduction.selector);
      if (selector == seed.end()) return std::nullopt;
      const std::optional<double> value =
          ValueWhereBest(series, *selector->second, reduction.kind == Kind::kAtMin);
      if (!value) return std::nullopt;
      score.value = *value;
      break;
    }
  }
  return score;
}

}  // namespace seedbed::metrics
