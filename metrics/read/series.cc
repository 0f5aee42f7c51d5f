#include "metrics/read/series.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"

namespace seedbed::metrics {

std::optional<double> Series::At(int64_t step) const {
  const auto found = std::ranges::lower_bound(points, step, {}, &Point::step);
  if (found == points.end() || found->step != step) return std::nullopt;
  return found->value;
}

absl::StatusOr<Reduction> Reduction::Parse(absl::string_view text) {
  if (text == "last") return Reduction{.kind = Kind::kLast};
  if (text == "max") return Reduction{.kind = Kind::kMax};
  if (text == "min") return Reduction{.kind = Kind::kMin};
  absl::string_view rest = text;
  int count = 0;
  if (absl::ConsumePrefix(&rest, "mean-last:") && absl::SimpleAtoi(rest, &count) && count > 0) {
    return Reduction{.kind = Kind::kMeanLast, .count = count};
  }
  return Invalid(
      "'", text,
      "' is not a way to reduce a curve; use last, max, min or mean-last:N with N from 1");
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
      break;
  }
  return absl::StrCat("mean-last:", count);
}

double Reduce(const Series& series, Reduction reduction) {
  const std::vector<Point>& points = series.points;
  double result = series.Latest();
  switch (reduction.kind) {
    case Reduction::Kind::kLast:
      break;
    case Reduction::Kind::kMax:
      for (const Point& point : points) result = std::fmax(result, point.value);
      break;
    case Reduction::Kind::kMin:
      for (const Point& point : points) result = std::fmin(result, point.value);
      break;
    case Reduction::Kind::kMeanLast: {
      const size_t count = std::min<size_t>(reduction.count, points.size());
      double sum = 0;
      for (size_t i = points.size() - count; i < points.size(); ++i) sum += points[i].value;
      result = sum / static_cast<double>(count);
      break;
    }
  }
  return result;
}

std::vector<Point> Thin(std::span<const Point> points, size_t limit) {
  if (points.size() <= limit) return {points.begin(), points.end()};
  const std::span<const Point> inner = points.subspan(1, points.size() - 2);
  const size_t stretches = (limit - 2) / 2;
  std::vector<Point> kept = {points.front()};
  for (size_t i = 0; i < stretches; ++i) {
    const size_t end = (i + 1) * inner.size() / stretches;
    size_t low = i * inner.size() / stretches;
    size_t high = low;
    for (size_t j = low + 1; j < end; ++j) {
      if (inner[j].value < inner[low].value || std::isnan(inner[low].value)) low = j;
      if (inner[j].value > inner[high].value || std::isnan(inner[high].value)) high = j;
    }
    kept.push_back(inner[std::min(low, high)]);
    if (low != high) kept.push_back(inner[std::max(low, high)]);
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace seedbed::metrics
